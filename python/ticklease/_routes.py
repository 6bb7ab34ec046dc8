"""Which function a scheduler calls for which job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from ._errors import Error

TickT = TypeVar("TickT")
T = TypeVar("T")


class Routes(Generic[TickT, T]):
    def __init__(self) -> None:
        # Each list is one `add`, told from another with the same function by its identity.
        self._work: dict[str, list[Callable[[TickT], T]]] = {}

    def call(self, name: str, tick: TickT) -> T:
        return self._work[name][0](tick)

    @contextmanager
    def adding(self, name: str, work: Callable[[TickT], T]) -> Iterator[None]:
        """Set the route before the job's first tick can come, and undo that on a refusal."""
        route = [work]
        self._work.setdefault(name, route)
        try:
            yield
        except Error:
            self._discard(name, route)
            raise
        self._work[name] = route

    @contextmanager
    def removing(self, name: str) -> Iterator[None]:
        """Drop the route once the job has stopped, unless it was added again meanwhile."""
        route = self._work.get(name)
        try:
            yield
        except Error:
            self._discard(name, route)
            raise
        self._discard(name, route)

    def _discard(self, name: str, route: object) -> None:
        if self._work.get(name) is route:
            self._work.pop(name, None)
