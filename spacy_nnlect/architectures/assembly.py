"""From the candidates for each part of a text to its translations, flags and alignment."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..text import alignment
from ..text.parts import Part
from ..text.placeholders import Encoded, Speller
from ..text.segmentation import gaps
from .search import Candidate

FLAGS = (
    *("truncated", "repetition", "lost_placeholder", "misnested_placeholder"),
    *("unattended_source", "unlike_training_data"),
)


class Attention(NamedTuple):
    source: list[str]
    target: list[str]
    weights: np.ndarray  # (target, source)


class Outcome(NamedTuple):
    """Of one part, wherever in whichever text it stands."""

    candidates: list[tuple[str, float]]
    flags: set[str]
    links: np.ndarray  # (words, 3): a source offset, and a target word's start and end
    attention: Attention


class Translation(NamedTuple):
    candidates: list[tuple[str, float]]  # text and score, best first
    flags: list[str]
    links: np.ndarray
    attention: list[Attention]


def describe(speller: Speller, source: Encoded, beam: Sequence[Candidate]) -> Outcome:
    whole = [_restore_lost(speller, source, candidate) for candidate in beam]
    written = [speller.pieces(candidate.units, source) for candidate in whole]
    texts = list(map("".join, written))
    _, units, weights, truncated = whole[0]
    found = {
        "truncated": truncated,
        "repetition": alignment.loops(source.text, texts[0]),
        "lost_placeholder": units != beam[0].units,
        "misnested_placeholder": bool(source.spans) and alignment.is_misnested(source, units),
        "unattended_source": alignment.skips_source(weights),
    }
    starts = [0, *(max(end, 0) for end in source.ends)]
    read = [source.text[start:end] for start, end in pairwise(starts)]
    return Outcome(
        [(text, candidate.score) for text, candidate in zip(texts, whole, strict=True)],
        {flag for flag, holds in found.items() if holds},
        alignment.align(source, units, written[0], weights),
        Attention(read[: weights.shape[1]], written[0], weights),
    )


def copy_of(source: Encoded) -> list[Candidate]:
    """For a part with nothing to translate."""
    return [Candidate(0.0, source.units, np.eye(len(source.units), dtype=np.float32), False)]


def join(text: str, parts: Sequence[Part], outcomes: Sequence[Outcome]) -> Translation:
    """Candidate k takes each part's k-th, and keeps what lies between the parts."""
    if not parts:
        return Translation([(text, 0.0)], [], np.zeros((0, 3), dtype=np.int64), [])
    extents = ((part.start, part.start + len(part.text)) for part in parts)
    between = [text[start:end] for start, end in gaps(text, extents)]
    candidates: dict[str, float] = {}
    for rank in range(max(len(outcome.candidates) for outcome in outcomes)):
        chosen = [own.candidates[min(rank, len(own.candidates) - 1)] for own in outcomes]
        joined = "".join(gap + piece for gap, (piece, _) in zip(between, chosen, strict=False))
        # A copied part has the score 0, which says nothing of the model.
        candidates.setdefault(
            joined + between[-1], fmean([own for _, own in chosen if own] or [0.0])
        )
    links, written = [], 0
    for gap, part, outcome in zip(between, parts, outcomes, strict=False):
        written += len(gap)
        links.append(outcome.links + np.array([part.start, written, written]))
        written += len(outcome.candidates[0][0])
    flags = set().union(*(outcome.flags for outcome in outcomes))
    return Translation(
        list(candidates.items()),
        [flag for flag in FLAGS if flag in flags],
        np.concatenate(links),
        [outcome.attention for outcome in outcomes],
    )


def _without_afterthoughts(speller: Speller, source: Encoded, units: list[int]) -> int:
    """How many units to keep. A search that owes placeholders may put them after the full stop."""
    if not source.spans or source.units[-1] in source.spans:
        return len(units)
    pieces, count = speller.pieces(units, source), len(units)
    while count and (units[count - 1] in source.spans or pieces[count - 1].isspace()):
        count -= 1
    return count if count and pieces[count - 1].endswith(tuple(".!?")) else len(units)


def _restore_lost(speller: Speller, source: Encoded, candidate: Candidate) -> Candidate:
    """Each placeholder that the search left out goes after the word that looked at it most."""
    count = _without_afterthoughts(speller, source, candidate.units)
    units, weights = candidate.units[:count], candidate.weights[:count]
    for unit, span in source.spans.items():
        if unit not in units:
            pieces, place = speller.pieces(units, source), len(units)
            if weights.size:
                place = int(weights[:, source.units.index(unit)].argmax()) + 1
            while place < len(units) and (
                pieces[place][:1].isalnum() or not pieces[place - 1].strip()
            ):
                place += 1
            added = [*(speller.units.cut(" ") if span.kind == "word" else []), unit]
            units[place:place] = added
            weights = np.insert(weights, [place] * len(added), 0.0, axis=0)
    return candidate._replace(units=units, weights=weights)
