"""A program: a client of the given kind of source, through a fork or to its exit."""

import sys

case, kind, dsn = sys.argv[1:4]
if "gevent" in sys.argv:
    from gevent import monkey

    monkey.patch_all()

import atexit  # noqa: E402
import os  # noqa: E402
import threading  # noqa: E402

import ticklease  # noqa: E402
from sources import SOURCES  # noqa: E402

source = SOURCES[kind](dsn)
options = {"namespace": os.environ["TICKLEASE_NAMESPACE"], "timeout": 60}
client = ticklease.connect(connection=source.function, **options)


def start_no_more_threads():
    """Do as Python 3.12 does at its exit."""

    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    threading.Thread.start = refuse


def backend_pid():
    with source.use() as connection, connection.cursor() as cursor:
        cursor.execute("select pg_backend_pid()")
        return cursor.fetchone()[0]


if case == "exit":
    leases = [client.acquire(key, ttl=3600) for key in "abc"]
    # This one is left without a connection, so its release needs a new loan.
    second = ticklease.connect(connection=SOURCES["psycopg"](dsn).function, **options)
    atexit.register(lambda: print("released", second.release(token)))
    token = client.acquire("detached", ttl=3600).detach()
    atexit.register(start_no_more_threads)
    print("held", len(client.holders()))
else:
    lease, job = client.acquire("parent", ttl=3600), client.job("j", every="3000d")
    for number in range(2):
        if (child := os.fork()) == 0:
            assert not lease.is_held()
            print("child ran", bool(job.try_run(lambda _: None)))
            own = client.acquire(f"child-{number}", ttl=3600)
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
    lease.renew()
    print("held", *(holder.key for holder in client.holders()))
    # A child that had used or closed one of the pool's connections would have broken it.
    assert backend_pid()
    print("errors", client.metrics().store_errors)
    client.close()
