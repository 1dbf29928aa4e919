"""From a teacher and unlabelled text to a saved student."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc
from spacy.util import load_model_from_config, registry

from ..corpus.documents import read_docs, write_docs
from ..corpus.files import ReadOptions
from ..corpus.split import hold_out
from ..text.vectors import load_vectors
from ..training.budget import TimeBudget
from ..training.driver import train
from ..training.output import require_free
from ..training.progress import can_resume
from ..training.recipe import Configs, build_config, config_files
from .augmentation import variants
from .comparison import Comparison, compare
from .labeller import Labeller
from .opinions import StudentTask, harden
from .teacher import load_teacher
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
    configs = [Path(__file__).with_name(f"{task}.cfg"), *config_files(config)]
    nlp = load_model_from_config(build_config(task, lang=lang, config=configs, overrides=overrides))
    # Labelling may take hours, so whatever can fail is tried before it.
    if not (resume and can_resume(output)):
        require_free(output, overwrite=overwrite, resume=resume)
    TimeBudget(minutes)
    registry.resolve(nlp.config.interpolate()["training"], schema=ConfigSchemaTraining)
    if vectors:
        load_vectors(str(vectors))
    texts = read_unlabelled(task, text, nlp, reading)
    gold_docs, dev_docs = (read_docs(task, own, nlp, reading) if own else [] for own in (gold, dev))
    folder = _cache_folder(cache, output.resolve())

    if gold_docs and not dev_docs:
        gold_docs, dev_docs = hold_out(gold_docs)
    held_out = dev_docs or hold_out(texts)[1]
    if not (texts := without(task, texts, held_out)):
        raise ValueError(f"{text} has no texts besides those for development.")
    labeller = Labeller(task, load_teacher(task, str(teacher)), folder / "teacher.sqlite")
    labeller.settle_names(gold_docs, dev_docs, label_map or {}, sample=texts)
    taught = labeller.label(texts, "Your text")
    if not any(doc.ents or any(doc.cats.values()) for doc in taught):
        raise ValueError(f"The teacher {teacher} found nothing to label in {text}.")
    varied = variants(taught, words=augment_to - sum(map(len, texts)), seed=seed or 0)
    taught += labeller.label(without(task, map(nlp.make_doc, varied), held_out), "Variants of it")
    judged = labeller.label(held_out, "Development text", skips=False)
    files = [folder / f"model-labelled-{output.name}-{part}.spacy" for part in ("train", "dev")]
    write_docs(taught + gold_docs * _copies(gold_docs, taught), files[0])
    exclusive = bool(labeller.exclusive)
    write_docs(dev_docs or (harden(doc, exclusive=exclusive) for doc in judged), files[1])
    print(f"The student gets {len(taught):,} model-labelled texts and {len(gold_docs):,} of yours.")
    del taught, texts

    options: dict[str, Any] = {"lang": lang, "vectors": vectors, "minutes": minutes, "seed": seed}
    options |= {"config": configs, "overrides": overrides, "overwrite": overwrite, "resume": resume}
    student = train(task, files[0], output, dev=files[1], **options)
    return student, compare(task, labeller.teacher, student, gold=dev_docs, judged=judged)


def _cache_folder(chosen: str | Path | None, output: Path) -> Path:
    """It holds the user's texts, so it stays out of the pipeline, which may be passed on."""
    folder = Path(chosen) if chosen else output.with_name(f"{output.name}-cache")
    if folder.resolve().is_relative_to(output):
        raise ValueError(f"The cache must lie outside the output folder {output}.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _copies(gold: list[Doc], taught: list[Doc]) -> int:
    """Gold data is better than the teacher's, so it shouldn't be drowned."""
    ratio = sum(map(len, taught)) / max(sum(map(len, gold)), 1)
    return max(1, min(round(ratio), _MOST_GOLD_COPIES))
