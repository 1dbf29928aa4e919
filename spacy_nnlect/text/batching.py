"""Grouping sequences so that little is padding."""

from collections.abc import Iterator, Sequence


def group_by_length(lengths: Sequence[int], *, padded_size: int) -> Iterator[list[int]]:
    """Indices of the non-empty items, longest first, in groups of bounded padded size.

    An item longer than `padded_size` is a group of its own.
    """
    order = sorted(
        (index for index, length in enumerate(lengths) if length),
        key=lengths.__getitem__,
        reverse=True,
    )
    start = 0
    while start < len(order):
        count = max(1, padded_size // lengths[order[start]])
        yield order[start : start + count]
        start += count
