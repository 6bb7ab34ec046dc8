"""The machine, and the versions of what a row ran."""

import platform
import re
import subprocess
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path

import psutil

from .build import CHECKOUT, MYSQL, WORKERS, Build, tool

PROGRAMS: dict[str, str | Path] = {
    "Postgres": "postgres",
    "MySQL": MYSQL / "mysqld",
    "Redis": "redis-server",
    "etcd": "etcd",
    "MongoDB": "mongod",
    "C": "cc",
    "Java": "java",
    "Rust": "rustc",
}
PYTHON_PEERS = {
    "redis-py": "redis",
    "hiredis": "hiredis",
    "python-redis-lock": "python-redis-lock",
    "tooz": "tooz",
    "etcd3gw": "etcd3gw",
    "psycopg": "psycopg",
}
GO_PEERS = {
    "redsync": "github.com/go-redsync/redsync/v4",
    "go-redis": "github.com/redis/go-redis/v9",
    "etcd's Go client": "go.etcd.io/etcd/client/v3",
}
JAVA_PEERS = {
    "ShedLock": "shedlock-core",
    "Redisson": "redisson",
    "HikariCP": "HikariCP",
    "pgJDBC": "postgresql",
    "Connector/J": "mysql-connector-j",
    "MongoDB's Java driver": "mongodb-driver-sync",
}


def _output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True).stdout.strip()


def _version(text: str, before: str = "") -> str:
    found = re.search(before + r"(\d+(\.\d+)+)", text)
    return found[1] if found else "unknown"


def of(used: set[str]) -> dict[str, str]:
    """Give the versions of these stores and languages, and of those languages' peers."""
    versions = {
        "cc" if name == "C" else name: _version(_output(tool(program), "--version"), r"[ =]v?")
        for name, program in PROGRAMS.items()
        if name in used
    }
    if "Python" in used:
        versions["Python"] = platform.python_version()
        versions |= {name: metadata.version(package) for name, package in PYTHON_PEERS.items()}
    if "Go" in used:
        modules = _output("go", "version", "-m", WORKERS / "go")
        versions["Go"] = _version(modules, ": go")
        versions |= {name: _version(modules, rf"{path}\sv") for name, path in GO_PEERS.items()}
    if "Java" in used:
        jars = "".join(f"/{jar.name}" for jar in (WORKERS / "java/lib").iterdir())
        versions |= {name: _version(jars, f"/{jar}-") for name, jar in JAVA_PEERS.items()}
    return versions


def run(build: Build, scratch: Path) -> dict[str, str]:
    """Describe this run. `scratch` is where the servers keep their data."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = [
        f"{psutil.cpu_count()} cores of {model[1] if model else platform.machine()}",
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        f"{platform.system()} {_version(platform.release())}",
        f"data on {_output('df', '--output=fstype', scratch).split()[-1]}",
    ]
    return {
        "version": _version(_output(build.release / "ticklease", "--version")),
        "date": datetime.now(timezone.utc).date().isoformat(),
        "commit": _output("git", "rev-parse", "--short", "HEAD") or "unknown",
        "machine": ", ".join(machine),
    }
