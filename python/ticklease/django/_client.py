"""The process's client."""

from __future__ import annotations

from .._blocking._client import Client, connect
from . import _settings

# The client, with the identity of the settings that it was made from. A dict, because `setdefault`
# is atomic, and unlike a lock it cannot be left held by a fork or by a greenlet.
_made: dict[str, tuple[Client, object]] = {}


def get_client() -> Client:
    """Give this process's client of the store in the settings. It connects on its first call.

    Call this where you need the client, and do not keep it: a test's settings give another one.
    """
    identity = _settings.identity()
    made = _made.get("client")
    if made is not None and made[1] != identity:
        close_client()
        made = None
    if made is None:
        mine = connect(**_settings.connect_options()), identity
        if (made := _made.setdefault("client", mine)) is not mine:
            mine[0].close()
    return made[0]


def close_client() -> None:
    """Stop its loops. Work that winds up meanwhile still gets this client, and starts no other."""
    if (made := _made.get("client")) is not None:
        try:
            made[0].close()
        finally:
            if _made.get("client") is made:
                _made.pop("client", None)
