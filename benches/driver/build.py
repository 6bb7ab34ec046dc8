"""Where the programs are."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
WORKERS = CHECKOUT / ".tools/bench/workers"
# Not looked for, since Debian gives MariaDB's programs MySQL's names too.
MYSQL = CHECKOUT / ".tools/mysql/server/bin"


@dataclass(frozen=True)
class Build:
    """The build of ticklease that is measured."""

    prefix: Path
    release: Path


def tool(name: str | Path) -> Path:
    """Find a server's program where the tests do."""
    folders = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin")),
        *os.get_exec_path(),
        # In order, so that Redis comes before the aliases in Valkey's folder.
        *sorted(CHECKOUT.glob(".tools/*/bin")),
    ]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        raise FileNotFoundError(f"{name} is missing; run `make bench-setup`")
    return Path(found)
