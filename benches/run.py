"""Measure ticklease beside its peers. `make bench` builds what this needs, and runs it."""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from driver import chart, pace, report, results, versions
from driver.bench import Bench
from driver.build import CHECKOUT, Build
from driver.rows import ROWS

PAGE = CHECKOUT / "docs/performance.md"
TRIALS = CHECKOUT / "target/bench"


def arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; the default is all")
    add("--quick", dest="pace", action="store_const", const=pace.QUICK, help="shorter, for tuning")
    add("--smoke", dest="pace", action="store_const", const=pace.SMOKE, help="only try the harness")
    add("--redraw", action="store_true", help="measure nothing; write the page and chart again")
    add("--prefix", type=Path, default=CHECKOUT / "target/release-prefix", help="the C library's")
    add("--release", type=Path, default=CHECKOUT / "target/release", help="Cargo's output folder")
    parser.set_defaults(pace=pace.FULL)
    parsed = parser.parse_args()
    if unknown := [row for row in parsed.rows if row not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(ROWS)}")
    return parsed


def measure(name: str, build: Build, chosen: pace.Pace) -> results.Row:
    """Run one row, on servers and workers of its own."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ticklease-bench-")))
        bench = Bench(build, chosen, scratch, stack)
        lines = list(ROWS[name](bench))
        return results.Row(lines, versions.run(build, scratch), versions.of(bench.used))


def main() -> int:
    """Run the chosen rows, and merge each into the results as it ends."""
    parsed = arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    # Only the figures of a full run reach the docs.
    if parsed.pace is pace.FULL:
        stored, page = CHECKOUT / "benches/results.json", PAGE
    else:
        stored = TRIALS / parsed.pace.name / "results.json"
        page = stored.with_name(PAGE.name)
        stored.parent.mkdir(parents=True, exist_ok=True)

    if unplaced := ROWS.keys() - report.placed(PAGE.read_text()):
        sys.exit(f"{PAGE} has no marker for these rows: {', '.join(sorted(unplaced))}")

    build = Build(parsed.prefix.resolve(), parsed.release.resolve())
    rows, measured, failed = results.load(stored), [], []
    for name in [] if parsed.redraw else parsed.rows or ROWS:
        print(f"{name} ...", flush=True)
        start = time.monotonic()
        try:
            rows[name] = measure(name, build, parsed.pace)
            print(*map(report.sentence, rows[name].lines), sep="\n")
            measured += rows[name].lines
        except Exception:
            traceback.print_exc()
            rows.pop(name, None)
            failed.append(name)
        print(f"{name} took {time.monotonic() - start:.0f} s\n", flush=True)
        rows = {row: rows[row] for row in ROWS if row in rows}
        results.save(stored, rows)

    page.write_text(report.page(PAGE.read_text(), rows))
    chart.draw(page.with_suffix(".svg"), [line for row in rows.values() for line in row.lines])
    print(f"Wrote {page.relative_to(CHECKOUT)}")
    if measured:
        print(report.verdict(measured))
    if failed:
        print(f"Could not measure: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
