"""Makes the long runs behind docs/guarantees.md, and writes their counts between its markers.

`make faults` runs this. Its arguments choose parts, and the variables in LENGTHS say how long they
run. A part that fails leaves its counts as they were. If any length is below its default, the
counts go to a copy of the page in target/faults.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import tables

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/guarantees.md"
COPY = ROOT / "target/faults/guarantees.md"

LENGTHS = {
    "SEEDS": 100_000,
    "CAS_SEEDS": 20_000,
    "STORM_SECONDS": 120,
    "FUZZ_SECONDS": 120,
    "CHURN_SECONDS": 600,
}
# These only compute, so they take the cores that the storms leave idle.
BESIDE_STORMS = ["simulation", "cas", "planted"]
WRITING = threading.Lock()


def length(name: str) -> int:
    return int(os.environ.get(name) or LENGTHS[name])


def run(command: str, **settings: int) -> str:
    """Shows the command's output as it comes, and returns it."""
    print(command, flush=True)
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    with subprocess.Popen(
        command.split(), cwd=ROOT, env=environment, stdout=subprocess.PIPE, errors="replace"
    ) as process:
        lines = []
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return "".join(lines)


def simulate(seeds: str) -> dict[str, int]:
    output = run(f"nice -n 19 cargo run --locked --release -p ticklease-simulation -- {seeds}")
    return {name: int(count) for count, name in re.findall(r"^ *(\d+) (.*)", output, re.MULTILINE)}


def test(arguments: str, variable: str) -> list[dict]:
    """Returns what the tests gave to `print_counts`."""
    command = f"cargo test --locked --workspace --test suite -- --nocapture {arguments}"
    output = run(command, **{variable: length(variable)})
    counts = [json.loads(text) for text in re.findall(r"counts: (\{.*\})", output)]
    if not counts:
        raise RuntimeError(f"`{command}` printed no counts")
    return counts


PARTS = {
    # First, since the seeds prove little if the simulation has gone blind.
    "planted": lambda: tables.planted(run("nice -n 19 tests/simulation/plant-bugs")),
    "simulation": lambda: tables.simulation(simulate(f"0 {length('SEEDS')}")),
    "cas": lambda: tables.cas(simulate(f"cas 0 {length('CAS_SEEDS')}")),
    "storms": lambda: tables.storms(
        test("faults::storm --test-threads=2", "STORM_SECONDS"), length("STORM_SECONDS")
    ),
    "fuzz": lambda: tables.fuzz(test("properties::", "FUZZ_SECONDS"), length("FUZZ_SECONDS")),
    "churn": lambda: tables.churn(test("faults::churn", "CHURN_SECONDS"), length("CHURN_SECONDS")),
}


def block(part: str) -> re.Pattern[str]:
    return re.compile(f"(?<=<!-- {part} -->\n).*?(?=<!-- /{part} -->)", re.DOTALL)


def measure(parts: list[str], page: Path) -> list[str]:
    """Returns the parts that failed."""
    failed = []
    for part in parts:
        try:
            counts = PARTS[part]()
        except (subprocess.CalledProcessError, RuntimeError) as error:
            print(f"{part}: {error}", file=sys.stderr)
            failed.append(part)
            continue
        text = f"{counts}\n\nCounted on {datetime.now(timezone.utc).date()}.\n"
        with WRITING:
            before, after = block(part).split(page.read_text())
            page.write_text(before + text + after)
    return failed


def main(parts: list[str]) -> str | None:
    for part in parts:
        if part not in PARTS:
            return f"no part is called {part}; choose from {', '.join(PARTS)}"
        if len(block(part).findall(PAGE.read_text())) != 1:
            return f"{PAGE} needs one <!-- {part} --> and one <!-- /{part} -->"
    for name in LENGTHS:
        if not re.fullmatch(r"[0-9]*", os.environ.get(name, "")):
            return f"{name} must be a whole number, not {os.environ[name]!r}"
    page = PAGE
    if any(length(name) < default for name, default in LENGTHS.items()):
        COPY.parent.mkdir(parents=True, exist_ok=True)
        page = shutil.copy(PAGE, COPY)

    with ThreadPoolExecutor(1) as beside:
        computing = beside.submit(measure, [it for it in parts if it in BESIDE_STORMS], page)
        failed = measure([it for it in parts if it not in BESIDE_STORMS], page)
        failed += computing.result()
    print(f"The counts are in {page.relative_to(ROOT)}")
    return f"These parts failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PARTS)))
