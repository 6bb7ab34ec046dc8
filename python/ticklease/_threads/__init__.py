"""How the blocking API waits, and runs work. `_asyncio` has the same names."""

from ._running import Running
from ._sweep import sweep
from ._wait import wait
from ._work import check_work, try_run

__all__ = ["Running", "check_work", "sweep", "try_run", "wait"]
