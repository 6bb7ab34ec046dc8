"""Lets `connect` be used with `await` or with `async with`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
ClientT = TypeVar("ClientT", bound=AbstractAsyncContextManager[Any])


class Connecting(Coroutine[Any, Any, ClientT]):
    """A coroutine that gives a client, and that `async with` also takes."""

    def __init__(self, connecting: Coroutine[Any, Any, ClientT]) -> None:
        self._connecting = connecting

    def send(self, value: Any) -> Any:
        return self._connecting.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._connecting.throw(*exception)

    def close(self) -> None:
        self._connecting.close()

    def __await__(self) -> Generator[Any, None, ClientT]:
        return self._connecting.__await__()

    async def __aenter__(self) -> ClientT:
        self._client = await self._connecting
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.__aexit__(None, None, None)


def also_async_context_manager(
    connect: Callable[P, Coroutine[Any, Any, ClientT]],
) -> Callable[P, Connecting[ClientT]]:
    @functools.wraps(connect)
    def connecting(*args: P.args, **kwargs: P.kwargs) -> Connecting[ClientT]:
        return Connecting(connect(*args, **kwargs))

    return connecting
