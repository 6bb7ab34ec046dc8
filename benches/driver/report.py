"""The results as text: for the terminal, and between the markers of the performance page.

The page says where each row goes, with markers such as `<!-- rows: loop command -->` and
`<!-- /rows -->`. Targets are for the terminal alone.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from .results import Line, Row

TIMES = "\N{MULTIPLICATION SIGN}"
SUFFIXES = {
    "speed": f"{TIMES} its rate",
    "quicker": f"{TIMES} as quick",
    "cost": f"{TIMES} as much",
    "added": " µs more",
}
BLOCK = re.compile(r"(<!-- (rows|release|versions):?(.*?) -->\n).*?(<!-- /\2 -->)", re.DOTALL)


def number(value: float) -> str:
    """Write a count in full, and anything else to three digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _figure(middle: float, samples: Sequence[float], unit: str) -> str:
    low, high = number(min(samples)), number(max(samples))
    return number(middle) + unit + (f" ({low} to {high})" if low != high else "")


def _measured(samples: Sequence[float], unit: str) -> str:
    if not samples:
        return ""
    if unit == "round trips" and median(samples) == 1:
        unit = "round trip"
    return _figure(median(samples), samples, unit if unit.startswith("%") else f" {unit}")


def _result(line: Line) -> str:
    if line.kind == "own":
        return ""
    return _figure(line.result(), line.by_round(), SUFFIXES[line.kind])


def _target(line: Line) -> str:
    if line.at_most is None:
        return "" if line.at_least is None else f"≥ {number(line.at_least)}"
    exact = line.at_most in (line.at_least, 0)
    return ("" if exact else "≤ ") + number(line.at_most)


def sentence(line: Line) -> str:
    """Describe a line for the terminal."""
    parts = [f"  {line.work}: {_measured(line.ours, line.unit)}"]
    if line.peer:
        parts.append(f"{line.peer}: {_measured(line.theirs, line.unit)}")
    if line.kind != "own":
        parts.append(_result(line))
    if line.met() is not None:
        parts.append(f"target {_target(line)}: {'met' if line.met() else 'MISSED'}")
    return "; ".join(parts)


def verdict(lines: Sequence[Line]) -> str:
    """Say for the terminal how many targets were met, and which were not."""
    targets = [line for line in lines if line.met() is not None]
    missed = [sentence(line) for line in targets if not line.met()]
    return "\n".join([f"{len(targets) - len(missed)} of {len(targets)} targets are met.", *missed])


def _table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Leave out the columns that are empty."""
    used = [column for column in range(len(header)) if any(cells[column] for cells in body)]
    lines = [f"| {' | '.join(cells[column] for column in used)} |" for cells in [header, *body]]
    return "\n".join([lines[0], "|---" * len(used) + "|", *lines[1:]])


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _figures(rows: dict[str, Row], names: Sequence[str]) -> str:
    lines = [line for name in names if name in rows for line in rows[name].lines]
    body = [
        [
            "" if place and lines[place - 1].work == line.work else line.work,
            _measured(line.ours, line.unit),
            line.peer,
            _measured(line.theirs, line.unit),
            _result(line),
        ]
        for place, line in enumerate(lines)
    ]
    parts = [_table(["Work", "ticklease", "Beside", "Its figure", "Compared"], body)] * bool(body)
    if missing := [name for name in names if name not in rows]:
        parts.append(f"There are no figures yet for {_names(missing)}.")
    return "\n\n".join(parts)


def _release(rows: dict[str, Row]) -> str:
    def all_of(field: str) -> str:
        return " and ".join(sorted({row.run[field] for row in rows.values()}))

    return f"The figures are of ticklease {all_of('version')}, on {all_of('machine')}."


def _versions(rows: dict[str, Row]) -> str:
    runs: dict[tuple[str, ...], list[str]] = defaultdict(list)
    versions: dict[str, set[str]] = defaultdict(set)
    for name, row in rows.items():
        run = tuple(row.run.get(field, "") for field in ("version", "commit", "date", "note"))
        runs[run].append(name)
        for program, version in row.versions.items():
            versions[program].add(version)
    measured = [["all" if len(runs) == 1 else _names(names), *run] for run, names in runs.items()]
    programs = [f"{name} {' and '.join(sorted(versions[name]))}" for name in versions]
    table = _table(["Rows", "ticklease", "Commit", "Date", "Note"], measured)
    return f"{table}\n\n{', '.join(sorted(programs, key=str.lower))}."


def placed(text: str) -> set[str]:
    """Give the rows that the page has a place for."""
    return {name for block in BLOCK.finditer(text) for name in block[3].split()}


def page(text: str, rows: dict[str, Row]) -> str:
    """Put the results and the versions into the page's text."""

    def fill(block: re.Match[str]) -> str:
        start, kind, names, end = block.groups()
        if kind == "rows":
            return f"{start}{_figures(rows, names.split())}\n{end}"
        return f"{start}{_release(rows) if kind == 'release' else _versions(rows)}\n{end}"

    return BLOCK.sub(fill, text)
