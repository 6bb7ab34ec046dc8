"""The Rust module. It is private: the package's API is written over it.

A method that waits returns a `Call`, and a `str` result is JSON. Arguments must be of the
built-in types that are named here: it calls no `__index__`, `__float__` or `__iter__`.
"""

from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any, Generic, TypeAlias, TypeVar, final

_T_co = TypeVar("_T_co", covariant=True)
_Microseconds: TypeAlias = int
_Setting: TypeAlias = float | str | None
_Settings: TypeAlias = dict[str, float | str]

__all__ = ["VERSION", "Call", "Notice", "Queue"]
__all__ += ["cli", "close_all", "connect", "new_pool", "next_log", "set_errors", "set_log_level"]

VERSION: str

def connect(url: str, options: _Settings) -> Call[Client]: ...
def new_pool() -> Pool: ...
def close_all() -> None: ...
def set_errors(base: type[Exception], by_kind: Mapping[str, type[Exception]]) -> None: ...
def set_log_level(level: int) -> None: ...
def next_log(wait: float) -> tuple[int, str] | None: ...
def cli(args: Sequence[str], relaunch: Sequence[str]) -> int: ...

@final
class Call(Generic[_T_co]):
    def wait(self) -> _T_co | EllipsisType:
        """Wait for a moment. `...` means that there is no result yet: wait again, or cancel."""

    def submit(self, queue: Queue, tag: int) -> None: ...
    def cancel(self) -> None: ...

@final
class Queue:
    def __new__(cls) -> Queue: ...
    def fileno(self) -> int: ...
    def pop(self) -> tuple[int, Any] | None: ...

@final
class Notice:
    @property
    def kind(self) -> str: ...
    @property
    def json(self) -> str | None: ...
