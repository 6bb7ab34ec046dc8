"""One exception for each kind of error."""

from typing import ClassVar

from . import _native


class Error(Exception):
    """The base of ticklease's errors. `kind` is stable; the message's wording may change.

    A kind that has no subclass is raised as this class, with its own word in `kind`.
    """

    kind: ClassVar[str] = "internal"

    def is_transient(self) -> bool:
        """Tell whether trying again may help. A write that failed so may have been applied."""
        return isinstance(self, UnavailableError | TimeoutError)


class InvalidArgumentError(Error, ValueError):
    """An argument or a URL is wrong. Repeating the call cannot help."""

    kind = "invalid_argument"


class UnavailableError(Error):
    """The store cannot be reached, or cannot serve now."""

    kind = "unavailable"


class TimeoutError(Error):
    """The store was silent, or cancelled work did not end."""

    kind = "timeout"


class BusyError(Error):
    """A wait for a key ran out."""

    kind = "busy"


class AuthError(Error):
    """The store refused the credentials, or they lack a right."""

    kind = "auth"


class LeaseLostError(Error):
    """The lease is no longer held."""

    kind = "lease_lost"


class ClockSkewError(Error):
    """Two clocks disagree by more than a minute."""

    kind = "clock_skew"


class UnsupportedError(Error):
    """This store, as it is set up, cannot do that."""

    kind = "unsupported"


class IncompatibleStoreError(Error):
    """The stored data is damaged, or in a newer format."""

    kind = "incompatible_store"


class CancelledError(Error):
    """A stop ended the work before it had finished. This is not asyncio's `CancelledError`."""

    kind = "cancelled"


class ClosedError(Error):
    """The client was closed."""

    kind = "closed"


class InternalError(Error):
    """A fault in ticklease or in a backend."""

    kind = "internal"


_BY_KIND = {error.kind: error for error in Error.__subclasses__()}

# Tracebacks and pickles show the public name.
for _error in (Error, *_BY_KIND.values()):
    _error.__module__ = "ticklease"

# The native module makes the instances, so the classes must have no `__init__` or `__new__`.
_native.set_errors(Error, _BY_KIND)


def describe(failure: BaseException) -> str:
    """Give an exception's type and message. That is valid UTF-8, whatever the exception."""
    name = type(failure).__name__
    try:
        text = str(failure)
    except Exception:
        text = ""
    return (f"{name}: {text}" if text else name).encode(errors="backslashreplace").decode()
