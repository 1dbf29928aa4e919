"""What a reader wants from a table, and what it gets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Column:
    role: str
    usual_names: tuple[str, ...]
    chosen: str | None  # the user's choice: a name, or a number from 1
    option: str
    may_be_absent: bool = False  # from some JSON records, though not from all

    def find(self, names: Iterable[str]) -> list[int]:
        """Positions of the names that could be this column."""
        wanted = (self.chosen.strip().casefold(),) if self.chosen else self.usual_names
        return [place for place, name in enumerate(names) if name.strip().casefold() in wanted]

    @property
    def position(self) -> int | None:
        return int(self.chosen) - 1 if self.chosen and self.chosen.isdecimal() else None

    def not_found(self, names: list[str]) -> str:
        count = "several" if self.find(names) else "no"
        return f"found {count} {self.role} columns among {names}. Choose one with {self.option}."


class Row(NamedTuple):
    line: int
    values: list[Any]
