"""What a teacher says of a text, and how that becomes a Doc's annotation."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from spacy.tokens import Doc, Span

from ..decoding.viterbi import viterbi
from ..extensions import set_soft_tags
from ..text.tags import biluo_tags, legal_transitions, soft_tag_scores, tags_to_spans

StudentTask = Literal["textcat", "ner"]
# By label. For textcat, its probability. For ner, an array (tokens, 2) of the probabilities
# that an entity with this label starts at a token, and that one goes on there.
Opinion = dict[str, Any]


def entities_of(opinion: Opinion) -> list[tuple[int, int, str]]:
    """Start, end and label of the entities on the likeliest well-formed path."""
    if not opinion:
        return []
    labels = list(opinion)
    tags, length = biluo_tags(labels), len(opinion[labels[0]])
    transitions = np.where(legal_transitions(tags), 0.0, -np.inf)
    path = viterbi(soft_tag_scores(opinion, labels, length), np.array([0, length]), transitions)
    return list(tags_to_spans([tags[tag] for tag in path]))


def annotate(task: StudentTask, doc: Doc, opinion: Opinion) -> Doc:
    """A copy of the Doc's tokens, with the teacher's soft labels."""
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    copy = Doc(doc.vocab, words=words, spaces=None if doc.has_unknown_spaces else spaces)
    if task == "textcat":
        copy.cats = dict(opinion)
    else:
        # As for the student, whitespace is not there: it neither splits nor ends an entity.
        at = [token.i for token in doc if not token.is_space]
        found = entities_of({label: own[at] for label, own in opinion.items()})
        copy.set_ents(
            [Span(copy, at[start], at[end - 1] + 1, label) for start, end, label in found]
        )
        set_soft_tags(copy, opinion)
    return copy


def harden(doc: Doc, *, exclusive: bool) -> Doc:
    """Scores count a category only from 0.5, which the best of many may not reach."""
    least = max(doc.cats.values(), default=0.0) if exclusive else 0.5
    doc.cats = {label: float(own >= least) for label, own in doc.cats.items()}
    return doc


def rename(opinion: Opinion, names: Mapping[str, str]) -> Opinion:
    """Labels with no new name are left out, and labels with the same one are merged."""
    renamed: Opinion = {}
    for label, value in opinion.items():
        if label in names:
            total = renamed.get(names[label], 0.0) + value
            renamed[names[label]] = min(total, 1.0) if isinstance(total, float) else total
    return renamed
