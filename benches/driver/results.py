"""What was measured, how it compares with its target, and the file that keeps it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal

# How ticklease's figure becomes the result that the target is about:
#   speed    its rate over the peer's       quicker  the peer's time over its time
#   cost     its figure over the peer's     added    its time less the peer's
#   own      the figure itself
Kind = Literal["speed", "quicker", "cost", "added", "own"]


@dataclass(frozen=True)
class Line:
    """One line of the table. `ours` and `theirs` have a sample for each round."""

    work: str
    unit: str
    ours: list[float]
    peer: str = ""
    theirs: list[float] = field(default_factory=list)
    kind: Kind = "own"
    at_least: float | None = None
    at_most: float | None = None
    charted: bool = True

    def result(self) -> float:
        """Compare the medians."""
        ours = median(self.ours)
        return ours if self.kind == "own" else self._compare(ours, median(self.theirs))

    def by_round(self) -> list[float]:
        """Compare the two samples of each round."""
        if self.kind == "own":
            return self.ours
        return [self._compare(*pair) for pair in zip(self.ours, self.theirs, strict=True)]

    def met(self) -> bool | None:
        """Tell whether the target is met, if there is one."""
        if self.at_least is None and self.at_most is None:
            return None
        low = self.at_least is not None and self.result() < self.at_least
        high = self.at_most is not None and self.result() > self.at_most
        return not (low or high)

    def _compare(self, ours: float, theirs: float) -> float:
        if self.kind == "added":
            return ours - theirs
        return theirs / ours if self.kind == "quicker" else ours / theirs


@dataclass(frozen=True)
class Row:
    """The lines that were measured together, and with what."""

    lines: list[Line]
    run: dict[str, str]
    versions: dict[str, str]


def load(path: Path) -> dict[str, Row]:
    """Read the results so far."""
    stored = json.loads(path.read_text()) if path.exists() else {}
    return {
        name: Row([Line(**line) for line in row["lines"]], row["run"], row["versions"])
        for name, row in stored.items()
    }


def save(path: Path, rows: dict[str, Row]) -> None:
    """Write the results, with every sample. The targets stay in the rows' code."""
    stored = {name: asdict(row) for name, row in rows.items()}
    for row in stored.values():
        for line in row["lines"]:
            del line["at_least"], line["at_most"]
    path.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
