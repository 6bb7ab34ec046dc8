"""What calls return: plain, frozen data. Times are aware, in UTC. Fields may be added.

A reason, state, outcome or severity is the library's word, even if its type does not list it.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeAlias, TypeVar

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Ran(Generic[T_co]):
    """This replica ran the tick, and the work returned `value`. It is truthy."""

    value: T_co

    def __bool__(self) -> Literal[True]:
        return True


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """Why a record was not admitted. It is falsy."""

    reason: Literal["target_down", "tombstoned"]

    def __bool__(self) -> Literal[False]:
        return False
