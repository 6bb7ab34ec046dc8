"""Writes `ticklease/_blocking` and `ticklease/__init__.py`, the blocking API, from `ticklease/aio`.

It then writes the API's reference, `docs/python-api.md`.

With `--check` it writes nothing, and fails if the committed files are not what it would write.
"""

import re
import subprocess
import sys
from pathlib import Path

from reference import reference

PACKAGE = Path(__file__).resolve().parent / "ticklease"
REFERENCE = PACKAGE.parents[1] / "docs/python-api.md"
HEADER = "# Code generated from {} by `make generate`. DO NOT EDIT.\n"
AIO_ONLY = {"__init__.py", "_entering.py"}

# Patterns and their replacements, in order. Each must match somewhere, so that a sentence which is
# reworded in `aio` cannot slip into the blocking API.
REWRITES = {
    # Docstrings, where the two APIs behave differently.
    r"Tasks may share": "Threads may share",
    r"Await this, or use it in .*": "Close the client, or use it in `with`.",
    r"Await `work\(tick\)` if": "Call `work(tick)`, on this thread, if",
    r"was lost, and the work was cancelled": "was lost while the work ran",
    r"Cancelling this cancels the work": "Ctrl-C stops it, with its grace",
    r"If it raises, or times out and is cancelled": "Runs on a thread. If it raises or times out",
    r"Await `": "Call `",
    r"await `": "call `",
    # Code.
    r".*# aio only\n": "",
    r"\b(async|await) ": "",
    r"\b__a(enter|exit)__": r"__\1__",
    r"\bAwaitable\[(\w+)\]": r"\1",
    r"\bAbstractAsyncContextManager": "AbstractContextManager",
    r"\.\._asyncio\b": ".._threads",
}

INIT = '''\
"""Run a periodic job once across a service's replicas, using the database that it already has.

    with ticklease.connect("postgres://db/app", namespace="billing") as client:
        client.job("cleanup", every=60).run(cleanup)

`ticklease.aio` has the same names for asyncio.
"""

import importlib as _importlib
import typing as _typing

from . import _native
{imports}

__all__ = {names}

__version__: str = _native.VERSION

if _typing.TYPE_CHECKING:
    from . import aio as aio
else:

    def __getattr__(name: str) -> object:
        # On first use, so that a program without asyncio does not pay for importing it.
        if name == "aio":
            return _importlib.import_module(".aio", __name__)
        raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
'''


def blocking_modules() -> dict[str, str]:
    """Give the source of each module of `_blocking`, by its path in the package."""
    names = sorted({path.name for path in PACKAGE.glob("aio/*.py")} - AIO_ONLY)
    sources = {name: (PACKAGE / "aio" / name).read_text() for name in names}
    for pattern, replacement in REWRITES.items():
        if not any(re.search(pattern, source) for source in sources.values()):
            sys.exit(f"Nothing in ticklease/aio matches {pattern!r}; mend REWRITES in {__file__}.")
        sources = {name: re.sub(pattern, replacement, source) for name, source in sources.items()}
    sources["__init__.py"] = '"""The blocking API. `ticklease` exports its names."""\n'
    return {
        f"_blocking/{name}": HEADER.format(f"aio/{name}") + source
        for name, source in sources.items()
    }


def package_init() -> str:
    """Export the twin of each name of `aio`, and the types that both APIs use."""
    exports = {"._arguments": ["Duration"]}
    for module in ("_errors", "_reports", "_verdict"):
        source = (PACKAGE / f"{module}.py").read_text()
        exports[f".{module}"] = re.findall(r"^class ([A-Z]\w*)", source, re.M)
    aio = (PACKAGE / "aio/__init__.py").read_text()
    for module, names in re.findall(r"^from (\S+) import (\([^)]*\)|.*)", aio, re.M):
        twin = "._threads" if module == ".._asyncio" else f"._blocking{module}"
        exports[twin] = re.findall(r"\w+", names)
    return HEADER.format("aio/__init__.py") + INIT.format(
        imports="\n".join(f"from {m} import {', '.join(names)}" for m, names in exports.items()),
        names=sorted(name for names in exports.values() for name in names),
    )


def formatted(path: Path, source: str) -> str:
    """Drop the imports that are unused, sort the rest, and lay the code out."""
    for command in (["check", "--fix-only", "--select=F401,I,RUF022"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", f"--stdin-filename={path}"]
        source = subprocess.check_output(ruff, input=source, text=True)
    return source


def main(is_check: bool) -> None:
    """Bring the generated files up to date, or name those that are not."""
    sources = blocking_modules() | {"__init__.py": package_init()}
    wanted = {PACKAGE / name: formatted(PACKAGE / name, text) for name, text in sources.items()}
    update(wanted, list(PACKAGE.glob("_blocking/*.py")), is_check)
    update({REFERENCE: reference(PACKAGE.parent)}, [], is_check)


def update(wanted: dict[Path, str], earlier: list[Path], is_check: bool) -> None:
    """Write the files that differ, and delete the earlier ones that are no longer wanted."""
    found = {path: path.read_text() for path in [*earlier, *wanted] if path.exists()}
    stale = sorted(path for path in wanted | found if wanted.get(path) != found.get(path))
    if is_check and stale:
        sys.exit("\n".join(["Out of date; run `make generate`:", *map(str, stale)]))
    for path in stale:
        if path in wanted:
            path.write_text(wanted[path])
        else:
            path.unlink()


if __name__ == "__main__":
    main(is_check="--check" in sys.argv)
