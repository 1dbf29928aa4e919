"""The report's plots, as SVG data addresses, so that the page needs no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_COLOUR = "#2a6fbb"
_BINS = 10


def lines(
    title: str, x_label: str, series: Mapping[str, Sequence[Sequence[float]]]
) -> tuple[str, str]:
    """Each series is a list of (x, y)."""
    axes = _axes(title, x_label)
    for name, points in series.items():
        axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=name)
    if len(series) > 1:
        axes.legend(frameon=False)
    return _picture(axes)


def bars(title: str, x_label: str, values: Mapping[str, float]) -> tuple[str, str]:
    axes = _axes(title, x_label)
    axes.bar_label(axes.bar(list(values), list(values.values()), color=_COLOUR), fmt="%.1f")
    return _picture(axes)


def calibration(answers: Sequence[tuple[float, bool]]) -> tuple[str, str]:
    """The share of right answers against their confidence. A dot's area shows how many."""
    confidences, right = np.array(answers, dtype=float).T
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    counts, *sums = (np.bincount(bins, own) for own in (None, confidences, right))
    means = [own[counts > 0] / counts[counts > 0] for own in sums]
    axes = _axes("Calibration", "confidence")
    axes.plot([0, 1], [0, 1], color="#bbb", zorder=0)
    axes.scatter(
        *means, s=10 + 300 * counts[counts > 0] / counts.sum(), color=_COLOUR, clip_on=False
    )
    axes.set_ylabel("share right")
    return _picture(axes)


def _axes(title: str, x_label: str) -> Any:
    # Imported late, as it takes a third of a second. A bare Figure touches no global state.
    from matplotlib.figure import Figure

    axes = Figure(figsize=(4.6, 3), layout="constrained").add_subplot(title=title, xlabel=x_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _picture(axes: Any) -> tuple[str, str]:
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return axes.get_title(), "data:image/svg+xml;base64," + base64.b64encode(
        svg.getvalue()
    ).decode()
