"""A process that reads commands, a line each, and answers each with a line of JSON.

The C, Go, Java and Python workers are started as `WORKER CONTENDER URL`, print `{}` once they have
connected, and end when their input does. Each takes `cycle CALLERS SECONDS`, and the modules in
`rows` describe their other commands. The Rust worker takes one command, as its arguments.
"""

import json
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import psutil

Reply = dict[str, Any]

# Longer than the longest command.
PATIENCE_SECONDS = 180


class Worker:
    """One contender's process."""

    def __init__(self, command: Sequence[object], environment: Mapping[str, str]) -> None:
        self._command = list(map(str, command))
        self._lines: queue.Queue[str] = queue.Queue()
        self._process = subprocess.Popen(
            self._command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.pid = self._process.pid
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put("")

    def send(self, *words: object) -> None:
        """Start a command."""
        print(*words, file=self._process.stdin, flush=True)

    def poll(self, seconds: float) -> Reply | None:
        """Take the next reply, if it comes in time."""
        try:
            line = self._lines.get(timeout=seconds)
        except queue.Empty:
            return None
        if not line:
            raise RuntimeError(f"{self} ended with status {self._process.wait()}")
        reply: Reply = json.loads(line)
        return reply

    def receive(self) -> Reply:
        """Wait for the next reply."""
        reply = self.poll(PATIENCE_SECONDS)
        if reply is None:
            raise TimeoutError(f"{self} did not answer")
        return reply

    def ask(self, *words: object) -> Reply:
        """Run a command."""
        self.send(*words)
        return self.receive()

    def cpu_seconds(self) -> float:
        """Give the CPU time that it has used so far."""
        times = psutil.Process(self.pid).cpu_times()
        return times.user + times.system

    def wait(self) -> None:
        """Wait until it has ended by itself."""
        self._process.wait(PATIENCE_SECONDS)

    def stop(self) -> None:
        """End it now. What it holds goes with its server."""
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def __str__(self) -> str:
        return f"`{' '.join(self._command)}`"
