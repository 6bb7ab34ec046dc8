"""A service's view of its database: its connections, and the clients that use them."""

import contextlib
import sys
import threading
import time

from psycopg.conninfo import make_conninfo

import ticklease
from sources import POOL_SIZE, SOURCES
from support import MAX_WAIT, until


class Service:
    def __init__(self, url, namespace, admin, cleanup):
        self.namespace = namespace
        self._url = url
        self._admin = admin
        self._cleanup = cleanup

    def dsn(self, **parameters):
        return make_conninfo(self._url, application_name=self.namespace, **parameters)

    def source(self, name, dsn=None, **options):
        source = SOURCES[name](dsn or self.dsn(), **options)
        self._cleanup.callback(source.close)
        return source

    def connect(self, function, **options):
        options = {"namespace": self.namespace, "timeout": MAX_WAIT} | options
        return self._cleanup.enter_context(ticklease.connect(connection=function, **options))

    def sessions(self, column="pid"):
        """List something of each session that the service has on the server."""
        select = f"select {column} from pg_stat_activity where application_name = %s"
        return [value for (value,) in self._admin.execute(select, [self.namespace])]

    def await_taken(self, source, count):
        until(lambda: (source.taken() if source.taken else len(self.sessions())) == count)


def fetch(connection, select):
    with connection.cursor() as cursor:
        cursor.execute(select)
        return cursor.fetchall()


def retried(call):
    """For a client whose timeout is short, or whose connections have been ended."""
    deadline = time.monotonic() + MAX_WAIT
    while True:
        try:
            return call()
        except ticklease.Error as error:
            if not error.is_transient() or time.monotonic() > deadline:
                raise


def loan_threads():
    return [thread for thread in threading.enumerate() if thread.name == "ticklease-loan"]


def lending_threads():
    """Count the threads that are in the code that lends, whether `threading` knows them or not."""

    def is_lending(frame):
        return frame and ("_lending" in frame.f_code.co_filename or is_lending(frame.f_back))

    return sum(bool(is_lending(frame)) for frame in sys._current_frames().values())


@contextlib.contextmanager
def taking(source, count):
    with contextlib.ExitStack() as uses:
        # psycopg2's pool raises rather than waits.
        until(lambda: source.taken() <= POOL_SIZE - count)
        yield [uses.enter_context(source.use()) for _ in range(count)]
