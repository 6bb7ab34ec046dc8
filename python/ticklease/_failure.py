"""The text that a job's history keeps of an exception."""

import builtins
import itertools
import traceback
from collections.abc import Iterator

from ._errors import describe

# The library keeps this much of the text.
_MAX_BYTES = 2048
# What a message that is too long anyway leaves for its place and its causes.
_DETAIL_BYTES = 768
_CAUSE_BYTES = 256
_MAX_CAUSES = 8

# Python 3.10 has no exception groups.
_GROUP = getattr(builtins, "BaseExceptionGroup", ())


def failure_text(failure: BaseException) -> str:
    """Say what was raised, where, and what caused it."""
    details = _place(failure) + "".join(
        f"; {relation} {_cut(describe(cause), _CAUSE_BYTES)}{_place(cause)}"
        for relation, cause in itertools.islice(_causes(failure, {id(failure)}), _MAX_CAUSES)
    )
    message = describe(failure)
    if len(message.encode()) > _MAX_BYTES:
        message = _cut(message, _MAX_BYTES - min(len(details.encode()), _DETAIL_BYTES))
    return _cut(message + details, _MAX_BYTES)


def _causes(failure: BaseException, seen: set[int]) -> Iterator[tuple[str, BaseException]]:
    related: list[tuple[str, BaseException]] = []
    if isinstance(failure, _GROUP):
        related += [("including", member) for member in getattr(failure, "exceptions", ())]
    if failure.__cause__ is not None:
        related.append(("caused by", failure.__cause__))
    elif failure.__context__ is not None and not failure.__suppress_context__:
        related.append(("while handling", failure.__context__))
    for relation, cause in related:
        if id(cause) not in seen:
            seen.add(id(cause))
            yield relation, cause
            yield from _causes(cause, seen)


def _place(failure: BaseException) -> str:
    """Name the line that raised and, as that is often a library's, the first that led to it."""
    lines = [
        f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(failure.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] != __package__
    ]
    if not lines:
        return ""
    place = lines[0] if len(lines) == 1 else f"{lines[-1]}, from {lines[0]}"
    return f" (at {place})".encode(errors="backslashreplace").decode()


def _cut(text: str, size: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= size else encoded[: size - 3].decode(errors="ignore") + "..."
