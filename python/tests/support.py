import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ticklease

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"

# The seconds after which a wait fails. No passing test comes near it.
MAX_WAIT = 60
# A period that keeps a test in one tick, and a TTL or a grace that no test outlasts.
ONE_TICK = "3000d"
LONG = 3600


def until(condition):
    deadline = time.monotonic() + MAX_WAIT
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


async def eventually(condition):
    return await asyncio.to_thread(until, condition)


def code_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def write_files(page, folder):
    """Save each block that starts with a file's name, and give the other blocks."""
    others = []
    for block in code_blocks(page):
        if named := re.match(r"# (\S+\.py)\n", block):
            (path := folder / named[1]).parent.mkdir(exist_ok=True)
            path.write_text(block)
        else:
            others.append(block)
    return others


def place(function, line=1):
    """Name a line of a function's body, as a failure's text does."""
    code = function.__code__
    return f"{code.co_filename}:{code.co_firstlineno + line} in {code.co_name}"


def assert_each_once(ticks):
    assert ticks
    assert len(set(ticks)) == len(ticks), ticks


class Process:
    """Python, in a process group of its own, with its output in files."""

    def __init__(self, arguments, folder, **variables):
        files = Path(tempfile.mkdtemp(dir=folder))
        self._folder = Path(folder)
        self._out, self._err = files / "out", files / "err"
        variables |= {"PYTHONPATH": str(Path(ticklease.__file__).parents[1])}
        with self._out.open("ab") as out, self._err.open("ab") as err:
            self._popen = subprocess.Popen(
                [sys.executable, "-u", *map(str, arguments)],
                cwd=folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.pid = self._popen.pid

    @property
    def errors(self):
        return self._err.read_text()

    def lines(self, start=""):
        return [line for line in self._out.read_text().split("\n")[:-1] if line.startswith(start)]

    def await_lines(self, start, count=1):
        def is_there():
            has_ended = self._popen.poll() is not None
            found = len(self.lines(start)) >= count
            assert found or not has_ended, self.errors
            return found

        until(is_there)
        return self.lines(start)

    @contextlib.contextmanager
    def paused_at(self, step):
        """Wait until the program calls `steps.pause(step)`, and let it go on after the block."""
        self.await_lines(step)
        yield
        (self._folder / step).touch()

    def signal(self, number):
        self._popen.send_signal(number)

    def wait(self):
        return self._popen.wait(MAX_WAIT)

    def succeed(self):
        assert self.wait() == 0, self.errors
        return self.lines()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait()
        # pytest shows this if the test failed.
        sys.stderr.write(self.errors)
