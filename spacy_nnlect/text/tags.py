"""Entity tag schemes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

OUTSIDE = "O"
_POSITIONS = "BILU"
# So that some well-formed path is always possible.
_LEAST_PROBABILITY = 1e-6


def biluo_tags(labels: Sequence[str]) -> list[str]:
    """O comes first and each label's four tags follow, so a new label renumbers nothing."""
    return [OUTSIDE, *(f"{position}-{label}" for label in labels for position in _POSITIONS)]


def legal_transitions(tags: Sequence[str]) -> np.ndarray:
    """(tags, tags): whether the column's tag may follow the row's."""

    def is_legal(tag: str, following: str) -> bool:
        if tag[0] in "BI":
            return following[0] in "IL" and following[1:] == tag[1:]
        return following[0] in "OBU"

    return np.array([[is_legal(tag, following) for following in tags] for tag in tags])


def biluo_edges(tag_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the first and of the last tokens of entities, for ids of `biluo_tags`."""
    position = np.where(tag_ids > 0, (tag_ids - 1) % len(_POSITIONS), 1)
    return (position == 0) | (position == 3), position >= 2


def tags_to_spans(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Start, end and label of each entity in IO, IOB1, IOB2, BIOES or BILUO tags."""
    start, label = 0, ""
    for index, tag in enumerate([*tags, OUTSIDE]):
        continues = tag[0] in "IEL" and tag[2:] == label and tags[index - 1][0] in "BI"
        if not continues:
            if label:
                yield start, index, label
            start, label = index, tag[2:]


def soft_tag_scores(
    probabilities: Mapping[str, np.ndarray], labels: Sequence[str], length: int
) -> np.ndarray:
    """(tokens, tags): log-probabilities for `biluo_tags(labels)`.

    probabilities: by label, (tokens, 2) that an entity starts at a token, and that one goes on.
    """
    table = np.zeros((length, len(labels), 2))
    for label, own in probabilities.items():
        table[:, labels.index(label)] = own
    outside = 1 - table.sum(axis=(1, 2))
    tags = np.c_[outside, table[:, :, [0, 1, 1, 0]].reshape(length, -1)]
    scores: np.ndarray = np.log(tags.clip(min=_LEAST_PROBABILITY))
    return scores
