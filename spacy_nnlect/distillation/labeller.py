"""A teacher's opinions as annotations, in the labels that the student is to have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spacy.tokens import Doc

from ..components.textcat import adds_up_to_one
from ..corpus.labels import labels_of
from .cache import ask
from .label_names import match_labels
from .opinions import Opinion, StudentTask, annotate, rename
from .teacher import Teacher

_FIRST_LOOK = 20


@dataclass
class Labeller:
    task: StudentTask
    teacher: Teacher
    cache: Path
    # Whether each text has exactly one category. None until the data or the teacher shows it.
    exclusive: bool | None = None
    _names: dict[str, str] = field(default_factory=dict)
    _keeps_other_labels: bool = True

    def settle_names(
        self, gold: list[Doc], dev: list[Doc], given: Mapping[str, str], *, sample: list[Doc]
    ) -> None:
        """With gold data, the student's labels are those of that data."""
        first = ask(self.teacher, sample[:_FIRST_LOOK], self.cache, "A first look")
        taught = sorted({*self.teacher.labels, *(label for own in first for label in own)})
        if not taught:
            raise ValueError(f"The teacher has no labels for {self.task}.")
        names = match_labels(
            taught, gold or dev, partial(self._unchanged, "Matching labels"), given
        )
        self._names, self._keeps_other_labels = names, not gold
        if gold:
            self.exclusive = _is_exclusive([doc.cats for doc in gold])
        for label in taught:
            if (name := names.get(label, "" if gold else label)) != label:
                print(f"The teacher's label {label} is {f'your {name}' if name else 'left out'}.")
        if lacking := sorted(
            {own for doc in gold or dev for own in labels_of(doc)} - {*names.values()}
        ):
            cause = f"None of the teacher's labels, {taught}, matches {lacking} of your data."
            if gold:
                raise ValueError(
                    f"{cause} Its texts would teach that those never occur. Pair them with "
                    "--label-map TEACHER=YOURS, or choose another teacher."
                )
            print(f"{cause} The student won't have them. --label-map TEACHER=YOURS pairs labels.")

    def label(self, docs: Sequence[Doc], title: str, *, skips: bool = True) -> list[Doc]:
        """With `skips`, not the texts that fit none of a set of exclusive labels."""
        opinions = ask(self.teacher, docs, self.cache, title)
        renamed = list(map(self._renamed, opinions))
        if self.exclusive is None:
            is_one_of = self.task == "textcat" and _is_exclusive(opinions)
            self.exclusive = is_one_of and len(set().union(*renamed)) > 1
        labelled = []
        for doc, opinion in zip(docs, renamed, strict=True):
            if self.exclusive:
                if (total := sum(opinion.values())) < 0.5 and skips:
                    continue
                opinion = {label: own / (total or 1) for label, own in opinion.items()}
            labelled.append(annotate(self.task, doc, opinion))
        if skipped := len(docs) - len(labelled):
            print(f"Left out {skipped:,} texts to which the teacher gives none of the labels.")
        return labelled

    def _unchanged(self, title: str, docs: Sequence[Doc]) -> list[Doc]:
        opinions = ask(self.teacher, docs, self.cache, title)
        return list(map(partial(annotate, self.task), docs, opinions))

    def _renamed(self, opinion: Opinion) -> Opinion:
        names = {label: label for label in opinion if self._keeps_other_labels} | self._names
        return rename(opinion, {label: name for label, name in names.items() if name})


def _is_exclusive(all_cats: list[dict[str, float]]) -> bool:
    """A text for which there are no values at all says nothing of this."""
    annotated = [cats for cats in all_cats if cats]
    return any(any(own.values()) for own in annotated) and all(map(adds_up_to_one, annotated))
