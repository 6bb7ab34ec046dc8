"""Renewal waits for no other work, and for no thread of the host's."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path

import pytest

from support import PROGRAMS, until

pytestmark = pytest.mark.store

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000
# The numbers of epoll_wait, epoll_pwait and epoll_pwait2. Newer architectures share theirs.
EPOLL_WAITS = {"232", "281", "441"} if platform.machine() == "x86_64" else {"22", "441"}


def ptrace(request, thread):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.ptrace(request, thread, None, None) != 0:
        raise OSError(ctypes.get_errno(), f"ptrace: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def stopped_in_epoll(thread):
    """Stop one thread of a child, as a debugger does, at a moment when it drives the runtime."""

    def is_caught():
        ptrace(PTRACE_SEIZE, thread)
        ptrace(PTRACE_INTERRUPT, thread)
        os.waitpid(thread, WAIT_FOR_THREADS)
        if Path(f"/proc/{thread}/syscall").read_text().split()[0] in EPOLL_WAITS:
            return True
        ptrace(PTRACE_DETACH, thread)
        return False

    until(is_caught)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, thread)


def test_a_lease_outlives_a_long_sweep_in_memory(start, url):
    start(PROGRAMS / "renewed_beside.py", "a_sweep", url=url).succeed()


def test_a_lease_outlives_a_caller_that_a_debugger_has_stopped(start, url):
    process = start(PROGRAMS / "renewed_beside.py", "a_caller", url=url)
    with stopped_in_epoll(int(process.await_lines("thread")[0].split()[1])):
        with process.paused_at("calling"):
            pass
        assert process.await_lines("held") == ["held True"]
    process.succeed()
