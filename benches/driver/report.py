"""The results as text: for the terminal, and between the markers of the performance page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from .results import Line, Row

TIMES = "\N{MULTIPLICATION SIGN}"
SUFFIXES = {
    "speed": f"{TIMES} its rate",
    "quicker": f"{TIMES} as quick",
    "cost": f"{TIMES} its time",
    "added": " µs more",
    "own": "",
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


def number(value: float) -> str:
    """Write a count in full, and anything else to three digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _figure(middle: float, samples: Sequence[float], unit: str) -> str:
    low, high = number(min(samples)), number(max(samples))
    return number(middle) + unit + (f" ({low} to {high})" if low != high else "")


def _measured(samples: Sequence[float], unit: str) -> str:
    space = "" if unit.startswith("%") else " "
    return _figure(median(samples), samples, space + unit) if samples else ""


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


def _table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *body]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _results(rows: dict[str, Row], missing: Sequence[str]) -> str:
    lines = [line for row in rows.values() for line in row.lines]
    verdicts = [line.met() for line in lines if line.met() is not None]
    summary = f"{verdicts.count(True)} of {len(verdicts)} targets are met."
    if missing:
        summary += f" Not measured: {', '.join(f'`{name}`' for name in missing)}."
    body = [
        [
            line.work,
            _measured(line.ours, line.unit),
            line.peer,
            _measured(line.theirs, line.unit),
            _result(line),
            _target(line),
            VERDICTS[line.met()],
        ]
        for line in lines
    ]
    header = ["Work", "ticklease", "Beside", "Its figure", "Result", "Target", ""]
    chart = "![How many times faster ticklease is than each peer](performance.svg)"
    return "\n\n".join([summary, chart, _table(header, body)])


def _versions(rows: dict[str, Row]) -> str:
    runs: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    versions: dict[str, set[str]] = defaultdict(set)
    for name, row in rows.items():
        runs[row.run["date"], row.run["commit"], row.run["machine"]].append(f"`{name}`")
        for program, version in row.versions.items():
            versions[program].add(version)
    measured = [
        ["all" if len(runs) == 1 else ", ".join(names), *run] for run, names in runs.items()
    ]
    programs = [f"{name} {' and '.join(sorted(versions[name]))}" for name in versions]
    table = _table(["Rows", "Date", "Commit", "Machine"], measured)
    return f"{table}\n\n{', '.join(sorted(programs, key=str.lower))}."


def _between(text: str, marker: str, content: str) -> str:
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    if start not in text or end not in text:
        raise ValueError(f"the performance page lacks {start} or {end}")
    return f"{text.partition(start)[0]}{start}\n{content}\n{end}{text.partition(end)[2]}"


def page(text: str, rows: dict[str, Row], missing: Sequence[str]) -> str:
    """Put the results and the versions into the page's text."""
    text = _between(text, "results", _results(rows, missing))
    return _between(text, "versions", _versions(rows))
