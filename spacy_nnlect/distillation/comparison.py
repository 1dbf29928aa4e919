"""The closing report: teacher and student side by side."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.documents import make_example
from ..corpus.files import files_in
from ..extensions import key
from .opinions import StudentTask, harden
from .teacher import Teacher

_TIMED_TOKENS = 2000


class Side(NamedTuple):
    score: float | None  # on the user's annotations, if there were any
    words_per_second: float
    megabytes: float


class Comparison(NamedTuple):
    measure: str
    agreement: float  # the student's score against the teacher's labels
    teacher: Side
    student: Side

    def __str__(self) -> str:
        rows = [("", "Teacher", "Student")]
        for title, own, other, factor, form in zip(
            (f"Development {self.measure}", "Words a second", "Megabytes"),
            *(self.teacher, self.student, (100, 1, 1), (".2f", ",.0f", ",.1f")),
            strict=True,
        ):
            if own is not None and other is not None:
                rows.append((title, format(factor * own, form), format(factor * other, form)))
        rows.insert(-2, (f"Agreement ({self.measure})", "", f"{100 * self.agreement:.2f}"))
        table = "\n".join(f"{title:<24}{own:>10}{other:>10}" for title, own, other in rows)
        return f"{table}\nAgreement is the score on development text that the teacher labelled."


def compare(
    task: StudentTask,
    teacher: Teacher,
    student: Language,
    *,
    gold: Sequence[Doc] | None,
    judged: Sequence[Doc],
) -> Comparison:
    """`judged` has the development texts with the teacher's labels, and `gold` with the user's."""
    pipe: Any = student.get_pipe(f"nnlect_{task}")
    exclusive = task == "textcat" and pipe.exclusive
    name, measure = ("cats_accuracy", "accuracy") if exclusive else ("cats_macro_f", "macro F")
    name, measure = ("ents_f", "F1") if task == "ner" else (name, measure)

    def score(predicted: Sequence[Doc], references: Sequence[Doc]) -> float:
        return pipe.score(list(map(Example, predicted, references)))[name] or 0.0

    count = 1 + sum(total < _TIMED_TOKENS for total in accumulate(map(len, judged)))
    texts = [doc.text for doc in judged]
    speeds = (
        _words_per_second(lambda own: teacher(list(map(student.make_doc, own))), texts[:count]),
        _words_per_second(lambda own: list(student.pipe(own)), texts),
    )
    predicted = list(student.pipe(make_example(student, doc).predicted for doc in judged))
    for doc in judged:
        chosen = [label for label, own in harden(doc, exclusive=exclusive).cats.items() if own]
        doc.user_data[key("categories")] = chosen
    size = sum(path.stat().st_size for path in files_in(Path(student.path or "")))
    return Comparison(
        measure,
        score(predicted, judged),
        Side(score(judged, gold) if gold else None, speeds[0], teacher.size / 1e6),
        Side(score(predicted, gold) if gold else None, speeds[1], size / 1e6),
    )


def _words_per_second(run: Callable[[list[str]], object], texts: list[str]) -> float:
    # The first call loads libraries.
    run(["A"])
    started = time.perf_counter()
    run(texts)
    return sum(len(text.split()) for text in texts) / (time.perf_counter() - started)
