"""Word, character and subword units that spell any text and give it back exactly.

Every inventory starts with the end mark and the 256 bytes, which spell what it lacks.
"""

import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal

import sentencepiece

UnitKind = Literal["word", "char", "subword"]

END = 0
BYTES = range(1, 257)
_RESERVED = [b"", *(bytes([value]) for value in range(256))]
_PATTERNS = {"word": re.compile(r" ?\w+| ?\S|\s"), "char": re.compile(r".", re.DOTALL)}
# sentencepiece writes spaces as this character, so it can't tell a real one from a space.
_SPACE_SIGN = "\u2581"
# sentencepiece skips long training lines, and aborts the process on a very long word.
_TRAINING_LINE_CHARS = 1000


class Units:
    """An inventory of byte strings. Subclasses decide how a text is cut into them."""

    def __init__(self, pieces: list[bytes], *, leading_space: bool) -> None:
        self._pieces = _RESERVED + pieces
        # With a space in front, the first word is spelled like any other.
        self.lead = " " if leading_space else ""
        self._chars_started = [sum(byte & 0xC0 != 0x80 for byte in own) for own in self._pieces]

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, text: str) -> list[int]:
        return self.cut(self.lead + text)

    def spell(self, ids: Sequence[int]) -> bytes:
        return b"".join(self._pieces[unit] for unit in ids)

    def character_ends(self, ids: Sequence[int]) -> list[int]:
        """Offset at which each unit ends. A byte ends where its character does."""
        counts = map(self._chars_started.__getitem__, ids)
        return list(accumulate(counts, initial=-len(self.lead)))[1:]

    def as_bytes(self, unit: int) -> list[int]:
        return [BYTES[byte] for byte in self._pieces[unit]]

    def cut(self, text: str) -> list[int]:
        """Like `encode`, with no space put in front."""
        raise NotImplementedError


class ListedUnits(Units):
    """Whole words, each with the space before it, or single characters."""

    def __init__(self, kind: UnitKind, pieces: list[str]) -> None:
        super().__init__([piece.encode() for piece in pieces], leading_space=kind == "word")
        self._pattern = _PATTERNS[kind]
        self._ids = {piece: [unit] for unit, piece in enumerate(pieces, len(_RESERVED))}

    def cut(self, text: str) -> list[int]:
        pieces = self._pattern.findall(text)
        return [unit for piece in pieces for unit in self._ids.get(piece) or _in_bytes(piece)]


class SubwordUnits(Units):
    """Byte-pair encoding (Sennrich et al. 2016), by sentencepiece."""

    def __init__(self, model: bytes) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces = self._processor.id_to_piece(list(range(len(_RESERVED), len(self._processor))))
        super().__init__(
            [piece.replace(_SPACE_SIGN, " ").encode() for piece in pieces], leading_space=True
        )

    def cut(self, text: str) -> list[int]:
        first, *others = text.split(_SPACE_SIGN)
        ids: list[int] = self._processor.encode(first)
        for part in others:
            ids += _in_bytes(_SPACE_SIGN) + self._processor.encode(part)
        return ids


def learn_units(kind: UnitKind, texts: Sequence[str], *, max_units: int) -> dict[str, Any]:
    """Choose an inventory for these texts, as plain data for `load_units`."""
    if kind == "subword":
        return {"kind": kind, "model": _learn_subwords(texts, max_units)}
    lead = " " if kind == "word" else ""
    counts = Counter(piece for text in texts for piece in _PATTERNS[kind].findall(lead + text))
    # A one-byte piece has its unit already.
    pieces = [piece for piece, _ in counts.most_common(max_units) if len(piece.encode()) > 1]
    return {"kind": kind, "pieces": pieces}


def load_units(saved: dict[str, Any]) -> Units:
    if saved["kind"] == "subword":
        return SubwordUnits(saved["model"])
    return ListedUnits(saved["kind"], saved["pieces"])


def _in_bytes(text: str) -> list[int]:
    return [BYTES[byte] for byte in text.encode()]


def _learn_subwords(texts: Sequence[str], max_units: int) -> bytes:
    whole = "".join(texts)
    # A small corpus gets few pieces, so that each is seen often enough to be learned.
    merges = min(max_units, round(2.5 * math.sqrt(len(whole))))
    lines = (
        " " + text[start : start + _TRAINING_LINE_CHARS]
        for text in texts
        for start in range(0, len(text), _TRAINING_LINE_CHARS)
    )
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines,
        model_writer=model,
        model_type="bpe",
        vocab_size=len(_RESERVED) + len(set(whole) | {" "}) + merges,
        hard_vocab_limit=False,
        byte_fallback=True,
        # With byte fallback the unknown piece is never emitted, so its id serves as END.
        unk_id=END,
        bos_id=-1,
        eos_id=-1,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=False,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()
