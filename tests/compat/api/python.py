"""python.py RELEASE TODAY: griffe finds no breaking change in the package, `aio` included."""

import sys
from pathlib import Path

import griffe


def load(tree: str) -> griffe.Object | griffe.Alias:
    # From the source and the stubs alone, so that no native module has to be built.
    package = griffe.load("ticklease", search_paths=[Path(tree, "python")], allow_inspection=False)
    # `__all__` leaves it out, so that `import *` does not load asyncio.
    if "aio" in package.members:
        package.members["aio"].public = True
    return package


def is_internal(breakage: griffe.Breakage) -> bool:
    """Whether it is about a constructor that takes a native object, which no program has."""
    function = breakage.obj
    return (
        isinstance(function, griffe.Function)
        and function.name == "__init__"
        and any("_native." in str(parameter.annotation) for parameter in function.parameters)
    )


def main(release: str, today: str) -> int:
    found = griffe.find_breaking_changes(load(release), load(today))
    breakages = [breakage for breakage in found if not is_internal(breakage)]
    for breakage in breakages:
        print(f"{breakage.obj.path}: {breakage.explain()}", file=sys.stderr)
    return 1 if breakages else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
