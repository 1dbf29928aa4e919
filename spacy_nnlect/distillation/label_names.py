"""Matching the teacher's names for its labels with those of the user's annotated data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from spacy.tokens import Doc

from ..corpus.labels import labels_of

_SAMPLE, _SAMPLE_OF_A_LABEL = 300, 10
_LEAST_MATCHES = 3
_LEAST_SHARE = 2 / 3


def match_labels(
    taught: Collection[str],
    annotated: Sequence[Doc],
    judge: Callable[[Sequence[Doc]], list[Doc]],
    given: Mapping[str, str],
) -> dict[str, str]:
    """The user's name for each of the teacher's labels that has one.

    That is the `given` name, or the same name in another case, or else the label that the
    data has where the teacher, asked through `judge`, puts this one. "" stands for none.
    """
    if unknown := sorted(set(given).difference(taught)):
        raise ValueError(f"--label-map names {unknown}, but the teacher's labels are {taught}.")
    own = {label for doc in annotated for label in (*doc.cats, *labels_of(doc))}
    folded = {label.casefold(): label for label in own}
    names = {label: folded[label.casefold()] for label in taught if label.casefold() in folded}
    names |= {label: label for label in own.intersection(taught)} | dict(given)
    if annotated and len(names) < len(taught):
        sample = _sample(annotated)
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for gold, judged in zip(sample, judge(sample), strict=True):
            for label, others in _coincidences(judged, gold):
                counts[label].update(others or [""])
        for label in counts.keys() - names.keys():
            ((best, matches),) = counts[label].most_common(1)
            if best and matches >= max(_LEAST_MATCHES, _LEAST_SHARE * counts[label].total()):
                names[label] = best
    return names


def _sample(annotated: Sequence[Doc]) -> list[Doc]:
    """An even one, with more texts of each label that it has too few of."""
    step = -(-len(annotated) // _SAMPLE)
    sample = list(annotated[::step])
    counts = Counter(label for doc in sample for label in labels_of(doc))
    for index, doc in enumerate(annotated):
        if index % step and any(counts[label] < _SAMPLE_OF_A_LABEL for label in labels_of(doc)):
            sample.append(doc)
            counts.update(labels_of(doc))
    return sample


def _coincidences(judged: Doc, gold: Doc) -> Iterator[tuple[str, list[str]]]:
    for label, value in judged.cats.items():
        if value >= 0.5:
            yield label, labels_of(gold)
    for entity in judged.ents:
        overlapping = (e for e in gold.ents if e.start < entity.end and entity.start < e.end)
        yield entity.label_, [own.label_ for own in overlapping][:1]
