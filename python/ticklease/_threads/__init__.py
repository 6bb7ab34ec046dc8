"""How the blocking API waits, and runs work. `_asyncio` has the same names."""

from ._running import Running
from ._sweep import sweep
from ._wait import wait, wait_until
from ._work import check_work, run_each

__all__ = ["Running", "check_work", "run_each", "sweep", "wait", "wait_until"]
