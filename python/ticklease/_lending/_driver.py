"""What DB-API leaves to each driver. They are told apart by their attributes, never imported."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from .._errors import describe

# libpq's states of a connection that is running a statement, in a transaction, or in a failed one.
_NOT_IDLE = (1, 2, 3)
# The bit for an open transaction in the status that MySQL sends, and PyMySQL keeps.
_MYSQL_IN_TRANSACTION = 1
_MYSQL_ACCESS_DENIED = 1045
_MAX_WRAPPERS = 8


def is_connection(given: object) -> bool:
    return callable(getattr(given, "cursor", None))


def is_in_transaction(connection: Any) -> bool:
    status = getattr(getattr(connection, "info", None), "transaction_status", None)
    flags = getattr(connection, "server_status", None)
    if isinstance(flags, int):
        return bool(flags & _MYSQL_IN_TRANSACTION)
    return status in _NOT_IDLE or getattr(connection, "in_transaction", False) is True


def is_exhausted(failure: BaseException) -> bool:
    """Tell whether it is from a pool that raises where others wait, as psycopg2's does."""
    return type(failure).__name__ == "PoolError" and "exhausted" in str(failure)


def run(connection: Any, statement: str, wants_value: bool) -> str:
    """Give the statement's one value, whatever kind of row the connection makes."""
    if _is_psycopg3(connection):
        # It would prepare a statement that comes often, and its row factory can make anything.
        cursor, options = connection.cursor(row_factory=lambda _: tuple), {"prepare": False}
    else:
        cursor, options = connection.cursor(), {}
    with contextlib.closing(cursor):
        cursor.execute(statement, **options)
        if not wants_value:
            return ""
        row = cursor.fetchone()
    (value,) = row.values() if isinstance(row, Mapping) else row
    return value.decode() if isinstance(value, bytes) else str(value)


def disconnect(connection: Any) -> None:
    if _is_psycopg3(connection):
        # Its `close` may only give it back to a pool.
        connection.pgconn.finish()
    else:
        connection.close()


def explain(failure: BaseException) -> tuple[str | None, str]:
    """Give the SQLSTATE and the message, from the driver's exception if a framework wraps it."""
    cause: Any = failure
    for _ in range(_MAX_WRAPPERS):
        code = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        if isinstance(code, str):
            # The whole text goes on to quote the statement.
            message = getattr(getattr(cause, "diag", None), "message_primary", None)
            return code, message or describe(cause)
        # mysqlclient gives only the error's number.
        if getattr(cause, "args", ())[:1] == (_MYSQL_ACCESS_DENIED,):
            return "28000", describe(cause)
        cause = getattr(cause, "orig", None) or getattr(cause, "__cause__", None)
    return None, describe(failure)


def _is_psycopg3(connection: Any) -> bool:
    return hasattr(connection, "pgconn")
