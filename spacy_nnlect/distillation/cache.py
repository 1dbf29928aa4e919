"""The teacher's opinions, kept on disk so that it reads each text only once."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import srsly
from spacy.tokens import Doc

from ..operations.progress_bar import counted
from ..text.batching import group_by_length
from .opinions import Opinion
from .teacher import Teacher

# A stopped run loses at most this much work.
_TOKENS_PER_COMMIT = 4000


def ask(teacher: Teacher, docs: Sequence[Doc], cache: Path, title: str) -> list[Opinion]:
    try:
        with closing(sqlite3.connect(cache, timeout=60)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS opinions (key BLOB PRIMARY KEY, data BLOB)"
            )
            return _ask(teacher, docs, database, title)
    except sqlite3.Error as error:
        raise OSError(f"Can't use the cache {cache}: {error}.") from error


def _ask(
    teacher: Teacher, docs: Sequence[Doc], database: sqlite3.Connection, title: str
) -> list[Opinion]:
    def stored(key: bytes) -> tuple[bytes] | None:
        rows = database.execute("SELECT data FROM opinions WHERE key = ?", [key])
        return next(rows, None)

    keys = [_key(teacher, doc) for doc in docs]
    missing = list(
        {k: (k, doc) for k, doc in zip(keys, docs, strict=True) if not stored(k)}.values()
    )
    if docs:
        print(f"{title}: {len(docs):,} texts, of which {len(missing):,} are new to the teacher.")
    groups = list(group_by_length([len(doc) for _, doc in missing], padded_size=_TOKENS_PER_COMMIT))
    for group in counted(groups, len(groups), "Labelling"):
        own_keys, own_docs = zip(*(missing[index] for index in group), strict=True)
        rows = zip(own_keys, map(srsly.msgpack_dumps, teacher(own_docs)), strict=True)
        with database:
            database.executemany("INSERT OR REPLACE INTO opinions VALUES (?, ?)", rows)
    return [srsly.msgpack_loads(row[0]) if (row := stored(key)) else {} for key in keys]


def _key(teacher: Teacher, doc: Doc) -> bytes:
    parts = [teacher.identity, *(token.text_with_ws for token in doc)]
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).digest()
