"""How the asyncio API waits, and runs work. `_threads` has the same names."""

from .._work import require_work as check_work
from ._running import Running
from ._sweep import sweep
from ._wait import wait, wait_until
from ._work import run_each

__all__ = ["Running", "check_work", "run_each", "sweep", "wait", "wait_until"]
