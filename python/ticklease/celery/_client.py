"""Each application's client."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

from celery import Celery

from .._blocking._client import Client, connect
from .._errors import InvalidArgumentError

# Each with the setting that it was made from. A forked worker connects again by itself.
_clients: weakref.WeakKeyDictionary[Celery, tuple[dict[str, Any], Client]] = (
    weakref.WeakKeyDictionary()
)


def get_client(app: Celery) -> Client:
    """Give the client that the application's setting `ticklease` describes.

    That is a dict of the arguments of `connect`, or a function that gives a client. The client
    connects on its first call.
    """
    setting = app.conf.get("ticklease")
    if callable(setting) and isinstance(client := setting(), Client):
        return client
    if not isinstance(setting, Mapping):
        raise InvalidArgumentError(
            'name the store in the setting ticklease, as in app.conf.ticklease = {"url": '
            '"redis://cache"}, or give a function that returns a ticklease.Client'
        )
    made = _clients.get(app)
    if made is None or made[0] != setting:
        # An earlier client is closed once the tasks that use it have dropped it.
        made = _clients[app] = dict(setting), connect(**{"lazy": True, **setting})
    return made[1]
