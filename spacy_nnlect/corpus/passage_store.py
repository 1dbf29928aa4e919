"""The language model's training text, kept on disk so that any size of it can be shuffled."""

import copy
import random
import tempfile
import weakref
from array import array
from collections.abc import Iterator

from spacy.language import Language
from spacy.training import Example

# Below this, spaCy's loop may hold all the Examples, which spares tokenizing them again.
_LARGE_BYTES = 8_000_000


class PassageStore:
    """Memory holds eight bytes a passage."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as the store)
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @property
    def bytes(self) -> int:
        return self._offsets[-1]

    def append(self, passage: str) -> None:
        self._offsets.append(self.bytes + self._file.write(passage.encode()))

    def __getitem__(self, index: int) -> str:
        self._file.seek(self._offsets[index])
        return self._file.read(self._offsets[index + 1] - self._offsets[index]).decode()


class PassageExamples:
    """Examples in a new random order each time, tokenized as they are asked for."""

    def __init__(self, store: PassageStore, nlp: Language) -> None:
        self._store, self._nlp = store, nlp
        self.bytes = store.bytes
        self.is_large = store.bytes > _LARGE_BYTES

    def __len__(self) -> int:
        return len(self._store)

    def texts(self) -> Iterator[str]:
        return map(self._store.__getitem__, range(len(self)))

    def __iter__(self) -> Iterator[Example]:
        order = array("q", range(len(self)))
        random.shuffle(order)
        tokenizer, room = self._nlp.tokenizer, 0
        for index in order:
            # A vocab keeps every word that it meets, so a copy meets them and is then dropped.
            if self.is_large and room <= 0:
                tokenizer, room = copy.deepcopy(self._nlp.tokenizer), _LARGE_BYTES
            text = self._store[index]
            room -= len(text)
            doc = tokenizer(text)
            yield Example(doc, doc)
