"""A base class for Celery's periodic tasks, so that beat can run on every replica."""

from ._client import get_client
from ._task import OncePerTick, TickFailedError

__all__ = ["OncePerTick", "TickFailedError", "get_client"]
