"""From a teacher and unlabelled text to a saved student."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model_from_config

from ..components.textcat import adds_up_to_one
from ..corpus.documents import read_docs, write_docs
from ..corpus.files import ReadOptions
from ..corpus.labels import labels_of
from ..corpus.split import hold_out
from ..text.vectors import load_vectors
from ..training.driver import train
from ..training.output import require_free
from ..training.progress import can_resume
from ..training.recipe import Configs, build_config, config_files
from .augmentation import variants
from .cache import ask
from .comparison import Comparison, compare
from .label_names import match_labels
from .opinions import StudentTask, annotate, harden, rename
from .teacher import Teacher, load_teacher
from .unlabelled import read_unlabelled, without

AUGMENT_TO = 500_000
_MOST_GOLD_COPIES = 3


def distill(
    task: StudentTask,
    teacher: str | Path,
    text: str | Path,
    output: str | Path,
    *,
    gold: str | Path | None = None,
    dev: str | Path | None = None,
    augment_to: int = AUGMENT_TO,
    label_map: Mapping[str, str] | None = None,
    cache: str | Path | None = None,
    reading: ReadOptions | None = None,
    lang: str | None = None,
    vectors: str | Path | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    config: Configs = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> tuple[Language, Comparison]:
    """The student, saved in `output`, and how it compares with the teacher.

    The arguments are those of `python -m spacy_nnlect distill`.
    """
    if task not in get_args(StudentTask):
        raise ValueError(f"Only textcat and ner can be distilled, not {task!r}.")
    output, reading = Path(output), reading or ReadOptions()
    # Labelling may take hours, so whatever can fail is tried before it.
    if not (resume and can_resume(output)):
        require_free(output, overwrite=overwrite, resume=resume)
    configs = [Path(__file__).with_name(f"{task}.cfg"), *config_files(config)]
    nlp = load_model_from_config(build_config(task, lang=lang, config=configs, overrides=overrides))
    if vectors:
        load_vectors(str(vectors))
    texts = read_unlabelled(task, text, nlp, reading)
    gold_docs, dev_docs = (read_docs(task, own, nlp, reading) if own else [] for own in (gold, dev))
    # It holds the user's texts, so it stays out of the pipeline, which may be passed on.
    folder = Path(cache) if cache else output.resolve().with_name(f"{output.resolve().name}-cache")
    if folder.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"The cache must lie outside the output folder {output}.")
    folder.mkdir(parents=True, exist_ok=True)

    if not dev_docs:
        gold_docs, dev_docs = hold_out(gold_docs) if gold_docs else ([], [])
    held_out = dev_docs or hold_out(texts)[1]
    if not (texts := without(texts, held_out)):
        raise ValueError(f"{text} has no texts besides those for development.")
    labeller = _Labeller(task, load_teacher(task, str(teacher)), folder / "teacher.sqlite")
    labeller.settle_names(gold_docs, dev_docs, label_map or {}, sample=texts)
    taught = labeller.label(texts, "Your text")
    missing = augment_to - sum(map(len, texts))
    varied = map(
        nlp.make_doc, variants(taught, words=missing, seed=seed or 0) if missing > 0 else ()
    )
    taught += labeller.label(without(varied, held_out), "Variants of it")
    judged = labeller.label(held_out, "Development text")
    exclusive = labeller.exclusive
    files = folder / "train.spacy", folder / "dev.spacy"
    write_docs(taught + gold_docs * _copies(gold_docs, taught), files[0])
    write_docs(dev_docs or (harden(doc, exclusive=exclusive) for doc in judged), files[1])
    print(f"The student gets {len(taught):,} model-labelled texts and {len(gold_docs):,} of yours.")
    del taught, texts

    options: dict[str, Any] = {"lang": lang, "vectors": vectors, "minutes": minutes, "seed": seed}
    options |= {"config": configs, "overrides": overrides, "overwrite": overwrite, "resume": resume}
    student = train(task, files[0], output, dev=files[1], **options)
    return student, compare(task, labeller.teacher, student, gold=dev_docs, judged=judged)


@dataclass
class _Labeller:
    task: StudentTask
    teacher: Teacher
    cache: Path
    exclusive: bool = False
    names: dict[str, str] = field(default_factory=dict)
    keeps_other_labels: bool = True

    def label(self, docs: Sequence[Doc], title: str) -> list[Doc]:
        labelled = []
        for doc, opinion in zip(docs, ask(self.teacher, docs, self.cache, title), strict=True):
            own = {label: label for label in opinion if self.keeps_other_labels} | self.names
            names = {label: name for label, name in own.items() if name}
            labelled.append(
                annotate(self.task, doc, rename(opinion, names, exclusive=self.exclusive))
            )
        return labelled

    def settle_names(
        self, gold: list[Doc], dev: list[Doc], given: Mapping[str, str], *, sample: list[Doc]
    ) -> None:
        """With gold data, the student's labels are those of that data."""
        first = self.label(sample[:20], "A first look")
        taught = sorted(
            {*self.teacher.labels, *(own for doc in first for own in (*doc.cats, *labels_of(doc)))}
        )
        if not taught:
            raise ValueError(f"The teacher has no labels for {self.task}.")
        names = match_labels(
            taught, gold or dev, lambda docs: self.label(docs, "Matching labels"), given
        )
        self.names, self.keeps_other_labels = names, not gold
        self.exclusive = self.task == "textcat" and all(
            adds_up_to_one(doc.cats) for doc in first if any(doc.cats.values())
        )
        if lacking := sorted({own for doc in gold for own in labels_of(doc)} - {*names.values()}):
            raise ValueError(
                f"None of the teacher's labels, {taught}, matches {lacking} of the gold data, so "
                "its texts would teach that those never occur. Pair them with --label-map "
                "TEACHER=YOURS, or choose another teacher."
            )
        for label in taught:
            if (name := names.get(label, "" if gold else label)) != label:
                print(
                    f"The teacher's label {label} "
                    + (f"is your {name}." if name else "is left out.")
                )


def _copies(gold: list[Doc], taught: list[Doc]) -> int:
    """Gold data is better than the teacher's, so it shouldn't be drowned."""
    ratio = sum(map(len, taught)) / max(sum(map(len, gold)), 1)
    return max(1, min(round(ratio), _MOST_GOLD_COPIES))
