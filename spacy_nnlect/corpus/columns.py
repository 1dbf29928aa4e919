"""What a reader wants from a table, and what it gets."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Column:
    role: str
    usual_names: tuple[str, ...]
    chosen: str | tuple[str, ...] | None  # the user's choice: names, or numbers from 1
    option: str
    may_be_absent: bool = False  # from some JSON records, though not from all
    last_resorts: tuple[str, ...] = ()  # names that count only if no usual one is there

    def find(self, names: Sequence[str]) -> list[list[int]]:
        """For each column that goes into this one, the positions of the names that could be it."""
        plain = list(map(_plain, names))
        if not self.chosen:
            wanted = self.usual_names if set(plain) & set(self.usual_names) else self.last_resorts
            return [[place for place, name in enumerate(plain) if name in wanted]]
        # A comma separates names, unless it is part of one.
        is_one = isinstance(self.chosen, str) and _plain(self.chosen) in plain
        return [
            [int(part) - 1]
            if part.isdecimal()
            else [place for place, name in enumerate(plain) if name == part]
            for part in ([_plain(str(self.chosen))] if is_one else self._parts)
        ]

    @property
    def is_numbered(self) -> bool:
        return bool(self.chosen) and all(part.isdecimal() for part in self._parts)

    def not_found(self, names: Sequence[str]) -> str:
        count = "several" if all(self.find(names)) else "no"
        named = f" named {self.chosen!r}" if self.chosen else ""
        return (
            f"found {count} {self.role} columns{named} among {[name[:30] for name in names[:20]]}. "
            f"Choose one with {self.option}."
        )

    @property
    def _parts(self) -> list[str]:
        parts = self.chosen.split(",") if isinstance(self.chosen, str) else self.chosen or ()
        return list(map(_plain, parts))


class Row(NamedTuple):
    line: int
    values: list[Any]  # of the columns that were asked for
    fields: dict[str, Any]  # the whole row, as the file has it
    fault: str | None = None
    raw: str = ""  # the line itself, where a line is a row


def join_cells(cells: list[Any]) -> Any:
    """Several text columns make one text."""
    if len(cells) == 1:
        return cells[0]
    return " ".join(text for cell in cells if cell is not None and (text := str(cell).strip()))


def tidy(value: Any) -> Any:
    """Strings without outer spaces and with composed accents."""
    if isinstance(value, list):
        return list(map(tidy, value))
    return unicodedata.normalize("NFC", value).strip() if isinstance(value, str) else value


def _plain(name: str) -> str:
    return str(tidy(name)).casefold()
