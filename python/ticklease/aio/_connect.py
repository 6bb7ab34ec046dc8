"""Connecting, with `await` or with `async with`."""

from __future__ import annotations

from collections.abc import Coroutine, Generator
from typing import Any

from .. import _native
from .._arguments import Duration, settings
from ._bridge import wait
from ._client import Client


class Connecting(Coroutine[Any, Any, Client]):
    """A coroutine that gives a client, and that `async with` also takes."""

    def __init__(self, connecting: Coroutine[Any, Any, Client]) -> None:
        self._connecting = connecting

    def send(self, value: Any) -> Any:
        return self._connecting.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._connecting.throw(*exception)

    def close(self) -> None:
        self._connecting.close()

    def __await__(self) -> Generator[Any, None, Client]:
        return self._connecting.__await__()

    async def __aenter__(self) -> Client:
        self._client = await self._connecting
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect(
    url: str,
    *,
    namespace: str | None = None,
    owner: str | None = None,
    timeout: Duration | None = None,
) -> Connecting:
    """Connect to a store. Await this, or use it in `async with`, which also closes the client.

    The arguments are those of `ticklease.connect`.
    """

    async def connecting() -> Client:
        options = settings(namespace=namespace, owner=owner, timeout=timeout)
        return Client(await wait(_native.connect(url, options)))

    return Connecting(connecting())
