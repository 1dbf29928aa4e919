"""Accuracy against speed, one panel for each task whose peers have a score."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

_OURS = "#d1495b"


def draw(results: dict[str, dict], path: Path) -> None:
    panels = {
        title: own for title, own in results.items() if any(row["score"] for row in own["rows"][1:])
    }
    if not panels:
        return
    figure = Figure(figsize=(3.9 * len(panels), 3.2), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, result) in zip(grid, panels.items(), strict=True):
        axes.set(
            title=title, xscale="log", xlabel="words a second, in batches", ylabel=result["measure"]
        )
        axes.spines[["top", "right"]].set_visible(False)
        for row in result["rows"]:
            if row["score"] is not None:
                point, colour = (
                    (row["batch"], row["score"]),
                    _OURS if "nnlect" in row["name"] else "#777",
                )
                axes.scatter(*point, color=colour)
                axes.annotate(
                    row["name"],
                    point,
                    (0, 6),
                    textcoords="offset points",
                    ha="center",
                    color=colour,
                    size=9,
                )
        axes.margins(0.3, 0.15)
        if "bits" in result["measure"]:
            axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
