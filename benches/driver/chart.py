"""The chart: how many times faster ticklease is than each peer."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator

from .report import TIMES, number
from .results import Line

FASTER, SLOWER = "#0072b2", "#d55e00"


def _faster(line: Line, result: float) -> float:
    return 1 / result if line.kind == "cost" else result


def draw(path: Path, lines: list[Line]) -> None:
    """Draw a bar for each line that races a peer, from parity to its result."""
    races = [line for line in lines if line.kind in ("speed", "quicker", "cost") and line.charted]
    figure = Figure(figsize=(10, 1.3 + 0.4 * len(races)), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log")
    marks = [0.6, 2.0]
    for y, line in enumerate(races):
        result = _faster(line, line.result())
        rounds = [_faster(line, each) for each in line.by_round()]
        axes.barh(y, result - 1, left=1, height=0.6, color=FASTER if result >= 1 else SLOWER)
        axes.plot([min(rounds), max(rounds)], [y, y], color="black", linewidth=1)
        axes.text(
            1.01, y, number(result) + TIMES, va="center", transform=axes.get_yaxis_transform()
        )
        marks += rounds

    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlim(min(marks) / 1.2, max(marks) * 1.2)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(f"{{x:g}}{TIMES}")
    axes.set_xlabel("ticklease's speed, divided by the other library's")
    labels = [f"{line.work}\nbeside {line.peer}".replace("`", "") for line in races]
    axes.set_yticks(range(len(races)), labels, fontsize=9)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    keys = [
        Patch(color=FASTER, label="ticklease is faster"),
        Patch(color=SLOWER, label="ticklease is slower"),
        Line2D([], [], color="black", linewidth=1, label="range of the rounds"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    # So that the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ticklease"}):
        figure.savefig(path, metadata={"Date": None})
