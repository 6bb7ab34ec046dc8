import contextlib
import fcntl
import json
import re
import signal
import sys

import pytest

import ticklease
from support import ONE_TICK, ROOT, until


@pytest.fixture
def command(start):
    """The command as pip's script calls it."""
    pyproject = (ROOT / "pyproject.toml").read_text()
    module, function = re.search(r'^ticklease = "(.+):(.+)"', pyproject, re.M).groups()
    return lambda *words: start("-c", f"from {module} import {function}; {function}()", *words)


def test_the_module_is_the_command_too(start):
    assert start("-m", "ticklease", "--version").succeed() == [f"ticklease {ticklease.__version__}"]


@pytest.mark.store
def test_the_command_and_the_library_share_a_tick(command, observer):
    tick = ("tick", "j", "--every", ONE_TICK, "--", "sh", "-c", "echo ran $TICKLEASE_ATTEMPT")
    assert command(*tick).succeed() == ["ran 1"]
    assert command(*tick).succeed() == []
    assert observer.job("j", every=ONE_TICK).try_tick().reason == "already_ran"
    assert '"success"' in json.dumps(json.loads("".join(command("status", "--json").succeed())))


def test_the_exit_status_is_the_clis(command, observer):
    assert command("lock", "k", "--", "sh", "-c", "exit 7").wait() == 7
    assert command("nonsense").wait() == 2
    with observer.acquire("k"):
        assert command("lock", "k", "--", "true").wait() == 75


def test_a_child_does_not_inherit_the_signals_that_python_ignores(command):
    for name in ("PIPE", "XFSZ"):
        process = command("lock", "k", "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$")
        assert process.wait() == 128 + signal.Signals[f"SIG{name}"]


def test_sigterm_reaches_the_child_and_frees_the_key(command, observer):
    script = "trap 'exit 0' TERM; echo up; while :; do sleep 0.1; done"
    process = command("lock", "k", "--ttl", "1h", "--", "sh", "-c", script)
    process.await_lines("up")
    process.signal(signal.SIGTERM)
    process.succeed()
    assert observer.holders() == []


def test_the_child_dies_with_a_killed_command_whatever_the_folder_holds(start, tmp_path):
    # The guard is a second Python, which must not import this.
    (tmp_path / "ticklease.py").write_text("raise SystemExit")
    launch = "import sys; sys.path.remove(''); from ticklease.__main__ import main; main()"
    child = (
        "import fcntl, time; f = open('alive', 'w'); fcntl.flock(f, fcntl.LOCK_EX); "
        "print('up', flush=True); time.sleep(120)"
    )
    process = start("-c", launch, "lock", "k", "--", sys.executable, "-c", child)
    process.await_lines("up")
    process.signal(signal.SIGKILL)

    def has_died():
        with (tmp_path / "alive").open() as alive, contextlib.suppress(BlockingIOError):
            fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True

    until(has_died)
