"""What the components store on a Doc, and the getters that read it.

Everything stored is plain data, so it survives `DocBin` and `n_process`. Token and span
scores are one array a Doc, by character offset, so they outlast retokenizing.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike
from spacy.attrs import IDX
from spacy.tokens import Doc, Span, Token
from torch import Tensor

# So that `render(doc)` can ask for explanations, which are too dear to store on every Doc.
LIVE_COMPONENTS: WeakSet[Any] = WeakSet()

_BY_OFFSET = "_by_offset"
_SOFT_TAGS = "nnlect_soft_tags"
_SOURCE_VECTORS = "nnlect_source_vectors"
_MAX_SOURCE_VECTORS = 2000
_DOC_OUTPUTS = (
    *("category", "categories", "log_prob", "perplexity", "bits_per_char"),
    *("translation", "translations", "translation_flags"),
)


def prefixed(prefix: str, name: str) -> str:
    return f"{prefix.removesuffix('_')}_{name}" if prefix else name


def key(name: str) -> Any:
    """The place in `doc.user_data` where spaCy keeps the Doc extension of this name."""
    # The type is Any because spaCy's stubs allow only strings as keys.
    return ("._.", name, None, None)


def text_length(doc: Doc) -> int:
    """`len(doc.text)`, without building the text."""
    if not len(doc):
        return 0
    last = doc[-1]
    return last.idx + len(last) + len(last.whitespace_)


def register_value(name: str) -> None:
    _register(Doc, name, _get_value, setter=partial(_set_value, name))


def register_log_prob(name: str) -> None:
    _register(Token, name, _token_log_prob)
    _register(Span, name, _span_log_prob)


def register_confidence(name: str) -> None:
    _register(Span, name, get_confidence)


def register_alignment(name: str) -> None:
    _register(Doc, name, _get_alignment)


def set_alignment(name: str, doc: Doc, links: np.ndarray) -> None:
    """links: (words, 3) of a character's offset in the text, and a translated word's extent."""
    doc.user_data[_offsets_key(name)] = (text_length(doc), links)


def set_log_prob_curve(name: str, doc: Doc, curve: np.ndarray | None) -> None:
    """curve: (2, points) of rising character offsets and the log-probability up to each."""
    doc.user_data[_offsets_key(name)] = None if curve is None else (text_length(doc), curve)


def add_confidences(name: str, doc: Doc, scored: Sequence[tuple[Span, float]]) -> None:
    """Those that an earlier tagger stored stay, unless it scored the very same span."""
    place, found = _offsets_key(name), {}
    if doc.user_data.get(place) and (earlier := _fresh(name, doc)):
        rows = zip(*earlier[0].tolist(), earlier[1], strict=True)
        found = {(start, end, label): score for start, end, score, label in rows}
    for span, score in scored:
        found[span.start_char, span.end_char, span.label_] = score
    doc.user_data[place] = None
    if found:
        ordered = sorted(found)
        starts, ends, labels = zip(*ordered, strict=True)
        table = np.array((starts, ends, list(map(found.get, ordered))), dtype=np.float64)
        doc.user_data[place] = (text_length(doc), table, list(labels))


def get_confidence(name: str, span: Span) -> float | None:
    stored = _fresh(name, span.doc)
    if stored is None:
        return None
    (starts, ends, scores), labels = stored
    for place in range(*starts.searchsorted([span.start_char, span.start_char + 0.5])):
        if ends[place] == span.end_char and labels[place] == span.label_:
            return float(scores[place])
    return None


def set_soft_tags(reference: Doc, probabilities: dict[str, np.ndarray]) -> None:
    """A teacher's doubts about the entities, in the form that `soft_tag_scores` takes."""
    reference.user_data[_SOFT_TAGS] = probabilities


def get_soft_tags(reference: Doc) -> dict[str, np.ndarray] | None:
    return reference.user_data.get(_SOFT_TAGS)


def set_source_vectors(doc: Doc, vectors: ArrayLike | Tensor) -> Doc:
    """Give the Doc what a translator from vectors reads: (positions, width), or one vector."""
    if isinstance(vectors, Tensor):
        vectors = vectors.float().numpy(force=True)
    array = np.atleast_2d(np.asarray(vectors).astype(np.float32))
    if array.ndim > 2 or not array.size or len(array) > _MAX_SOURCE_VECTORS:
        raise ValueError(
            f"Source vectors have the shape (positions, width), with 1 to {_MAX_SOURCE_VECTORS:,} "
            f"positions, not {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError("Source vectors must be finite numbers, but these have NaN or infinity.")
    doc.user_data[_SOURCE_VECTORS] = array
    return doc


def get_source_vectors(doc: Doc) -> np.ndarray | None:
    return doc.user_data.get(_SOURCE_VECTORS)


def share_source_vectors(source: Doc, target: Doc) -> None:
    """With no copy, since the vectors are most of a corpus's memory."""
    if _SOURCE_VECTORS in source.user_data:
        target.user_data[_SOURCE_VECTORS] = source.user_data[_SOURCE_VECTORS]


def is_caption(reference: Doc) -> bool:
    """Whether the Doc pairs vectors with a target, so that its own text doesn't count."""
    return _SOURCE_VECTORS in reference.user_data and bool(get_target(reference))


def set_target(reference: Doc, target: str) -> None:
    _set_value("translation", reference, target)


def get_target(reference: Doc, prefix: str = "") -> str:
    """The gold translation on a reference Doc, or "" if it has none."""
    target = _get_value(prefixed(prefix, "translation"), reference)
    target = target or _get_value("translation", reference)
    return target.strip() if isinstance(target, str) else ""


def require_target(reference: Doc, prefix: str = "") -> str:
    target = get_target(reference, prefix)
    if not target:
        raise ValueError(
            f"The source {reference.text[:60]!r} has no target translation. Build Examples with "
            "spacy_nnlect.translation_example(nlp, source, target), and .spacy files with "
            "`python -m spacy_nnlect convert` or DocBin(store_user_data=True)."
        )
    return target


def to_json(doc: Doc) -> dict[str, Any]:
    """The text and all that the components made of it, ready for `json.dumps`.

    This needs no pipeline, so it also reads Docs that were saved by another process.
    """
    stored = [place[1] for place in doc.user_data if isinstance(place, tuple) and len(place) == 4]
    by_offset = [name.removesuffix(_BY_OFFSET) for name in stored if name.endswith(_BY_OFFSET)]
    confidences = [name for name in by_offset if name.endswith("confidence")]
    log_probs = [name for name in by_offset if name.endswith("log_prob")]

    def describe(span: Span) -> dict[str, Any]:
        place = {"start": span.start_char, "end": span.end_char}
        scores = {name: get_confidence(name, span) for name in confidences}
        return {"text": span.text, **place, "label": span.label_, **scores}

    result: dict[str, Any] = {"text": doc.text}
    if doc.cats:
        result["cats"] = dict(doc.cats)
    for name in stored:
        is_foreign = Doc.has_extension(name) and _getter(Doc, name) is not _get_value
        if name.endswith(_DOC_OUTPUTS) and not is_foreign:
            result[name] = _get_value(name, doc)
    result |= {name: _get_alignment(name, doc) for name in by_offset if name.endswith("alignment")}
    if doc.ents or (confidences and not doc.spans):
        result["ents"] = list(map(describe, doc.ents))
    if doc.spans:
        result["spans"] = {group: list(map(describe, spans)) for group, spans in doc.spans.items()}
    if log_probs:
        result["tokens"] = [
            {"text": token.text, "start": token.idx}
            | {name: _token_log_prob(name, token) for name in log_probs}
            for token in doc
        ]
    return result


def _offsets_key(name: str) -> Any:
    return key(name + _BY_OFFSET)


def _getter(owner: Any, name: str) -> Callable[..., Any] | None:
    extension = owner.get_extension(name)
    return getattr(extension[2], "func", None) if extension else None


def _register(owner: Any, name: str, getter: Callable[..., Any], **options: Any) -> None:
    if not owner.has_extension(name):
        owner.set_extension(name, getter=partial(getter, name), **options)
    elif _getter(owner, name) is not getter:
        raise ValueError(
            f"The extension {owner.__name__}._.{name} is already registered by other code. "
            'Give this component a prefix, as in config={"prefix": "my"}.'
        )


def _get_value(name: str, doc: Doc) -> Any:
    value = doc.user_data.get(key(name))
    # Serializing turns lists into tuples or the reverse, depending on the route.
    if isinstance(value, list | tuple):
        return [tuple(item) if isinstance(item, list) else item for item in value]
    return value


def _set_value(name: str, doc: Doc, value: Any) -> None:
    doc.user_data[key(name)] = value


def _fresh(name: str, doc: Doc) -> Sequence[Any] | None:
    """Scores by offset, unless `Span.as_doc` copied them here from a longer text."""
    stored = doc.user_data.get(_offsets_key(name))
    return stored[1:] if stored and stored[0] == text_length(doc) else None


def _get_alignment(name: str, doc: Doc) -> list[tuple[int, int, int]] | None:
    stored = _fresh(name, doc)
    if stored is None:
        return None
    offsets, starts, ends = stored[0].T
    tokens = doc.to_array(IDX).astype(np.int64).searchsorted(offsets, side="right") - 1
    return list(zip(tokens.tolist(), starts.tolist(), ends.tolist(), strict=True))


def _token_log_prob(name: str, token: Token) -> float | None:
    return _log_prob_between(name, token.doc, token.i, token.i + 1)


def _span_log_prob(name: str, span: Span) -> float | None:
    return _log_prob_between(name, span.doc, span.start, span.end)


def _log_prob_between(name: str, doc: Doc, start: int, end: int) -> float | None:
    """A token is charged from the end of the token before it, so it pays for its space."""
    stored = _fresh(name, doc)
    if stored is None:
        return None
    offsets, totals = stored[0]

    def total_before(index: int) -> float:
        if index == 0:
            return 0.0
        offset = float(doc[index - 1].idx + len(doc[index - 1]))
        # np.interp would copy the whole of a read-only array, as it is after loading.
        place = int(offsets.searchsorted(offset))
        near = slice(max(place - 1, 0), place + 1)
        return float(np.interp(offset, offsets[near], totals[near]))

    return total_before(end) - total_before(start)
