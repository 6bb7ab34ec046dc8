"""What a row is given: servers and workers that end with it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from .build import CHECKOUT, WORKERS, Build
from .pace import Pace
from .proxy import Proxy
from .servers import STARTERS, Server
from .worker import Worker

K = TypeVar("K")
T = TypeVar("T")


@dataclass
class Bench:
    """Starts servers and workers, and notes which stores and languages were used."""

    build: Build
    pace: Pace
    scratch: Path
    stack: ExitStack
    used: set[str] = field(default_factory=set)

    def server(self, store: str) -> Server:
        """Start an empty server."""
        self.used.add(store)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return self.stack.enter_context(STARTERS[store](folder))

    def proxy(self, server: Server) -> Proxy:
        """Put a network's delay before a server."""
        return self.stack.enter_context(closing(Proxy(server)))

    def worker(self, language: str, contender: str, url: str) -> Worker:
        """Start a worker, and wait until it has connected."""
        worker = self._start(language, contender, url)
        worker.receive()
        return worker

    def rust(self, *arguments: object, old: bool = False) -> Worker:
        """Start the Rust worker on its one command. `old` chooses the first release's."""
        self.used.add("Rust")
        program = WORKERS / "rust-0.1.0" if old else self.build.release / "ticklease-bench"
        worker = Worker([program, *arguments], os.environ)
        self.stack.callback(worker.stop)
        return worker

    @contextmanager
    def alone(self) -> Iterator[None]:
        """End what is started in this block when it ends, so that it cannot slow the next."""
        outer = self.stack
        try:
            with ExitStack() as self.stack:
                yield
        finally:
            self.stack = outer

    def interleave(self, contenders: Mapping[K, Callable[[], T]]) -> dict[K, list[T]]:
        """Measure each contender once a round. Each round starts with the next of them."""
        names = list(contenders)
        samples: dict[K, list[T]] = {name: [] for name in names}
        for number in range(self.pace.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                samples[name].append(contenders[name]())
        return samples

    def _start(self, language: str, *arguments: object) -> Worker:
        self.used.add(language)
        libraries = self.build.prefix / "lib"
        commands: dict[str, list[object]] = {
            "C": [WORKERS / "c"],
            "Go": [WORKERS / "go"],
            "Java": [
                "java",
                f"-Dticklease.library={libraries}/libticklease.so.1",
                f"--class-path={WORKERS}/java/classes:{WORKERS}/java/lib/*",
                "bench.Worker",
            ],
            "Python": [sys.executable, CHECKOUT / "benches/python/worker.py"],
        }
        environment = {**os.environ, "LD_LIBRARY_PATH": str(libraries)}
        if language == "Python":
            environment["PYTHONPATH"] = str(self._python_package())
        worker = Worker([*commands[language], *arguments], environment)
        self.stack.callback(worker.stop)
        return worker

    def _python_package(self) -> Path:
        """Copy the package, since the one in the checkout holds the tests' debug build."""
        package = self.scratch / "python/ticklease"
        if not package.exists():
            ignore = shutil.ignore_patterns("*.so", "__pycache__")
            shutil.copytree(CHECKOUT / "python/ticklease", package, ignore=ignore)
            shutil.copy(self.build.release / "libticklease_native.so", package / "_native.abi3.so")
        return package.parent
