"""Reads the setting `TICKLEASE`, and finds the store."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from .._blocking._client import connect
from .._errors import InvalidArgumentError

_UNLIMITED = 10_000
# That of psycopg_pool.
_DEFAULT_POOL_SIZE = 4
_OWN_KEYS = {"DATABASE", "CONCURRENCY"}
_CONNECT_KEYS = {name.upper() for name in inspect.signature(connect).parameters} - {"CONNECTION"}


def _setting() -> dict[str, Any]:
    from django.conf import settings

    setting = getattr(settings, "TICKLEASE", {})
    if not isinstance(setting, Mapping):
        raise InvalidArgumentError(f"TICKLEASE must be a dict, not {type(setting).__name__}")
    known = _OWN_KEYS | _CONNECT_KEYS
    for key in setting:
        if key not in known:
            raise InvalidArgumentError(
                f"TICKLEASE has the key {key!r}; its keys are {', '.join(sorted(known))}"
            )
    return {key: value for key, value in setting.items() if value is not None}


def _database() -> Any:
    """Give this thread's wrapper of the database. That does not connect."""
    from django.db import connections

    alias = _setting().get("DATABASE", "default")
    if not isinstance(alias, str) or alias not in connections:
        raise InvalidArgumentError(f"TICKLEASE names the database {alias!r}, which DATABASES lacks")
    return connections[alias]


def identity() -> object:
    """Give what changes when a test overrides the setting, or moves to its test database."""
    return _setting(), str(_database().settings_dict["NAME"])


def connect_options() -> dict[str, Any]:
    """Give the arguments of `connect`."""
    given = {key.lower(): value for key, value in _setting().items() if key in _CONNECT_KEYS}
    options = {"lazy": True, **given}
    if "url" in options:
        return options
    database = _database()
    if database.vendor in ("postgresql", "mysql"):
        return options | {"connection": functools.partial(_connection, database.alias)}
    if database.vendor == "sqlite":
        # SQLite has none, and one settings file may serve both.
        options.pop("schema", None)
        return options | {"url": _url_beside(database)}
    raise InvalidArgumentError(
        f"the database {database.alias!r} is not Postgres, MySQL or SQLite; name a store in "
        'TICKLEASE = {"URL": "redis://cache"}'
    )


def _connection(alias: str) -> object:
    from django.db import connections

    return connections[alias]


def _url_beside(database: Any) -> str:
    """In the database's own file, a long transaction of the site would hold up renewals."""
    if database.is_in_memory_db():
        return "memory://django"
    name = str(database.settings_dict["NAME"])
    if not name:
        raise InvalidArgumentError(f"the database {database.alias!r} has no NAME")
    path = Path(unquote(urlsplit(name).path) if name.startswith("file:") else name).resolve()
    # Four slashes are an absolute path to every reader.
    return "sqlite:///" + quote(str(path.with_name(f"{path.stem}.ticklease{path.suffix}")))


def _pool_size() -> int | None:
    """Read it from the settings. Asking for the pool would tie it to the database's name now."""
    pool = _database().settings_dict["OPTIONS"].get("pool")
    if not pool:
        return None
    sizes = pool if isinstance(pool, Mapping) else {}
    return int(sizes.get("max_size") or sizes.get("min_size") or _DEFAULT_POOL_SIZE)


def concurrency() -> int:
    """Give the number of jobs that one process may run at once."""
    given = _setting().get("CONCURRENCY")
    if given is None:
        # Each job takes a connection, and the site needs some too.
        pool_size = _pool_size()
        return max(1, pool_size // 2) if pool_size else _UNLIMITED
    if not str(given).strip().isdecimal() or int(given) < 1:
        raise InvalidArgumentError(f"CONCURRENCY is {given!r}; it must be a whole number from 1")
    return int(given)
