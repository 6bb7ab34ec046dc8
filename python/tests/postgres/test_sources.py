"""What holds for each kind of connection."""

import asyncio
import contextlib
import gc
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import psycopg.rows
import psycopg2
import psycopg2.extras
import pytest

import ticklease
import ticklease.aio
from relay import Relay
from service import fetch, lending_threads, loan_threads, retried, taking
from sources import POOL_SIZE, POOLS, SOURCES
from support import LONG, MAX_WAIT, ONE_TICK, assert_each_once, until

SERIALIZABLE = "-c default_transaction_isolation=serializable"


def test_the_first_connect_creates_the_schema(service, source, admin):
    schema = f"s_{uuid.uuid4().hex}"
    client = service.connect(source.function, schema=schema)
    with client.acquire("100% é'\\"):
        assert [holder.key for holder in client.holders()] == ["100% é'\\"]
        assert fetch(admin, f"select count(*) from {schema}.ticklease_entries") == [(1,)]


def test_jobs_and_leases_are_shared_with_a_client_that_has_a_url(service, source, other):
    client = service.connect(source.function, owner="pooled")
    with client.acquire("mine"), other.acquire("theirs"):
        assert not other.try_acquire("mine")
        assert not client.try_acquire("theirs")
        assert [holder.owner for holder in other.holders()] == ["pooled", "there"]
    assert other.try_acquire("mine").release()
    for name, first, second in [("a", client, other), ("b", other, client)]:
        assert first.job(name, every=ONE_TICK).try_run(lambda _: 7).value == 7
        assert not second.job(name, every=ONE_TICK).try_run(pytest.fail)


def test_clients_of_every_kind_race_for_ticks_and_each_runs_once(service):
    clients = [service.connect(service.source(kind).function) for kind in SOURCES]
    ticks = []
    for client in clients:
        client.job("j", every=0.25).start(lambda tick: ticks.append(tick.at))
    until(lambda: len(ticks) >= 8)
    for client in clients:
        client.close()
    assert_each_once(ticks)


def test_one_connection_is_kept_while_a_lease_is_held_and_none_otherwise(service, source):
    client = service.connect(source.function)
    service.await_taken(source, 0)
    with client.acquire("a", ttl=LONG), client.acquire("b", ttl=LONG):
        until(lambda: len(loan_threads()) == 1)
        service.await_taken(source, 1)
    service.await_taken(source, 0)


def test_close_returns_with_the_connections_back_and_no_thread_left(service, source, other):
    client = service.connect(source.function)
    lease = client.acquire("k", ttl=LONG)
    until(lambda: len(loan_threads()) == 1)
    service.await_taken(source, 1)
    client.close()
    assert [
        t for t in threading.enumerate() if t.name in ("ticklease-loan", "ticklease-pool")
    ] == []
    assert source.taken is None or source.taken() == 0
    assert (lease.is_held(), other.holders()) == (False, [])
    service.await_taken(source, 0)


def test_a_lease_is_renewed_and_released_while_the_application_has_the_pool(service, pool, other):
    lease = service.connect(pool.function).acquire("k", ttl=6)
    with taking(pool, POOL_SIZE - 1):
        (granted,) = other.holders()
        until(lambda: other.holders()[0].until > granted.until + timedelta(seconds=1))
        assert pool.taken() == POOL_SIZE
        assert lease.release()
        assert other.holders() == []


def test_one_free_connection_is_enough(service, pool):
    with pool.use(), service.connect(pool.function, timeout=10) as client:
        with ThreadPoolExecutor(3) as threads:
            assert all(threads.map(lambda key: client.acquire(key).release(), "abcdefghi"))
        assert client.metrics().store_errors == 0


def test_an_exhausted_pool_is_named_and_the_client_works_on_afterwards(service, pool):
    client = retried(lambda: service.connect(pool.function, timeout=1))
    with taking(pool, POOL_SIZE), pytest.raises(ticklease.UnavailableError, match="exhausted"):
        client.holders()
    assert retried(client.holders) == []
    service.await_taken(pool, 0)


@pytest.mark.parametrize("kind", ["psycopg_pool", "psycopg2_pool", "django_pool"])
def test_a_closed_pool_is_named(service, source):
    client = service.connect(source.function)
    service.await_taken(source, 0)
    source.close()
    with pytest.raises(ticklease.UnavailableError, match=r"(?i)pool.*closed"):
        client.holders()


def test_sessions_that_default_to_serializable_give_each_tick_once(service, kind):
    source = service.source(kind, service.dsn(options=SERIALIZABLE))
    with source.use() as connection:
        assert fetch(connection, "show transaction_isolation") == [("serializable",)]
    clients = [service.connect(source.function)]
    clients.append(
        service.connect(service.source(kind, service.dsn(options=SERIALIZABLE)).function)
    )
    with ThreadPoolExecutor(2) as threads:
        for name in "abcd":
            jobs = [client.job(name, every=ONE_TICK) for client in clients]
            results = threads.map(lambda job: job.try_run(lambda _: None), jobs)
            assert sorted(map(bool, results)) == [False, True]


@pytest.mark.parametrize("options", ["", SERIALIZABLE], ids=["default", "serializable"])
@pytest.mark.parametrize("kind", POOLS)
def test_a_pools_connections_are_unchanged_afterwards(service, kind, options):
    source = service.source(kind, service.dsn(options=options))
    # A session has those of PL/pgSQL only once it has called a function.
    settings = "select pg_backend_pid(), name, setting from pg_settings where name !~ '^plpgsql'"

    def states():
        with source.use():
            pass
        with taking(source, POOL_SIZE) as connections:
            return sorted(
                (
                    (connection.autocommit, connection.info.transaction_status),
                    fetch(connection, settings),
                    fetch(
                        connection, "select from pg_prepared_statements where statement ~ 'tickl'"
                    ),
                    fetch(connection, "select from pg_locks where locktype = 'advisory'"),
                )
                for connection in connections
            )

    before = states()
    with service.connect(source.function) as client:
        for name in "abcdefgh":
            assert client.job(name, every=ONE_TICK).try_run(lambda _: None)
    assert states() == before


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("psycopg_pool", {"kwargs": {"autocommit": False}}),
        ("psycopg_pool", {"kwargs": {"autocommit": True}}),
        ("psycopg_pool", {"kwargs": {"prepare_threshold": 0}, "size": 1}),
        ("psycopg_pool", {"close_returns": True}),
        ("sqlalchemy", {"isolation_level": "SERIALIZABLE", "pool_pre_ping": True}),
        ("sqlalchemy_psycopg2", {"isolation_level": "SERIALIZABLE", "pool_pre_ping": True}),
        ("django", {"AUTOCOMMIT": False}),
        ("django_pool", {"AUTOCOMMIT": False, "CONN_HEALTH_CHECKS": True}),
    ],
    ids=str,
)
def test_a_grant_is_committed_whatever_the_connections_settings(service, kind, options, other):
    source = service.source(kind, **options)

    def settings():
        with source.use() as connection:
            return connection.autocommit, connection.isolation_level

    before = settings()
    with service.connect(source.function, timeout=10) as client, client.acquire("k"):
        assert len(other.holders()) == 1
    assert other.holders() == []
    assert settings() == before


def test_the_getconn_of_a_psycopg_pool_loses_no_connection(service):
    source = service.source("psycopg_pool")
    pool = source.framework
    pool.wait(MAX_WAIT)
    before = set(service.sessions())
    for function in (pool.getconn, lambda: pool.getconn()):
        with service.connect(function) as client:
            assert client.acquire("k").release()
    assert (source.taken(), set(service.sessions())) == (0, before)


@pytest.mark.parametrize(
    ("driver", "options"),
    [
        (psycopg, {"row_factory": psycopg.rows.dict_row}),
        (psycopg, {"row_factory": psycopg.rows.scalar_row}),
        (psycopg, {"row_factory": psycopg.rows.class_row(complex)}),
        (psycopg, {"cursor_factory": psycopg.ClientCursor}),
        (psycopg, {"client_encoding": "sql_ascii"}),
        (psycopg2, {"cursor_factory": psycopg2.extras.RealDictCursor}),
        (psycopg2, {"cursor_factory": psycopg2.extras.DictCursor}),
        (psycopg2, {"cursor_factory": psycopg2.extras.NamedTupleCursor}),
    ],
)
def test_the_kind_of_row_does_not_matter(service, driver, options):
    client = service.connect(lambda: driver.connect(service.dsn(), **options))
    with client.acquire("k", label="mine"):
        assert [holder.label for holder in client.holders()] == ["mine"]


def test_a_silent_connection_is_cut_and_keeps_no_thread(service, kind, admin):
    with contextlib.closing(Relay(admin.info.host, admin.info.port)) as relay:
        source = service.source(kind, service.dsn(host="127.0.0.1", port=relay.port))
        with retried(lambda: service.connect(source.function, timeout=1)) as client:
            lease = retried(lambda: client.acquire(uuid.uuid4().hex, ttl=LONG))
            (thread,) = until(lambda: len(found := loan_threads()) == 1 and found)
            relay.forget()
            with contextlib.suppress(ticklease.UnavailableError, ticklease.TimeoutError):
                lease.renew()
            until(lambda: not thread.is_alive())
            retried(lease.renew)
            with contextlib.suppress(ticklease.UnavailableError, ticklease.TimeoutError):
                lease.release()
            service.await_taken(source, 0)


@pytest.fixture
def role(admin, other):
    """One that logs in with a password. `other` has made the schema."""
    name = f"r_{uuid.uuid4().hex}"
    admin.execute(f"create role {name} login password 'first'")
    return name


def test_a_job_and_a_lease_outlast_a_password_rotation(service, kind, role, admin, tmp_path):
    admin.execute(f"alter role {role} superuser")
    passfile = tmp_path / "pgpass"
    passfile.touch(0o600)
    passfile.write_text("*:*:*:*:first\n")
    client = service.connect(
        service.source(kind, service.dsn(user=role, passfile=passfile)).function
    )
    lease, ticks = client.acquire("k", ttl=LONG), []
    client.job("j", every=0.25, ttl=2).start(lambda tick: ticks.append(tick.at))
    until(lambda: ticks)

    admin.execute(f"alter role {role} password 'second'")
    passfile.write_text("*:*:*:*:second\n")
    ended = service.sessions("case when pg_terminate_backend(pid) then pid end")
    until(lambda: not set(ended) & set(service.sessions()))
    before = len(ticks)
    until(lambda: len(ticks) >= before + 3)
    retried(lease.renew)
    assert lease.release()
    assert ended
    assert_each_once(ticks)


def test_the_servers_sqlstate_gives_the_error_its_kind(service, kind, role):
    source = service.source(kind, service.dsn(user=role, password="first"))
    with pytest.raises(ticklease.AuthError, match=r"permission denied.*42501"):
        service.connect(source.function, schema=role)
    assert loan_threads() == []
    service.await_taken(source, 0)


async def test_a_lease_is_renewed_while_the_event_loop_is_blocked(service, other):
    source = service.source("psycopg_pool")
    options = {"namespace": service.namespace, "timeout": MAX_WAIT}
    async with ticklease.aio.connect(connection=source.function, **options) as client:
        lease = await client.acquire("k", ttl=6)
        (granted,) = other.holders()
        until(lambda: other.holders()[0].until > granted.until + timedelta(seconds=1))
        assert lease.is_held()
    assert (source.taken(), loan_threads(), other.holders()) == (0, [], [])


async def test_a_cancelled_connect_leaves_nothing(service):
    source = service.source("psycopg_pool")
    with taking(source, POOL_SIZE):
        connecting = asyncio.ensure_future(ticklease.aio.connect(connection=source.function))
        await asyncio.to_thread(until, loan_threads)
        connecting.cancel()
        await asyncio.wait([connecting])
    until(lambda: lending_threads() == 0)
    assert source.taken() == 0


def test_a_lazy_client_calls_the_function_only_when_it_is_used(service):
    source, called = service.source("psycopg"), threading.Event()

    def function():
        called.set()
        return source.function()

    client = service.connect(function, lazy=True)
    job = client.job("j", every=ONE_TICK)
    assert not called.is_set()
    assert job.try_run(lambda _: None)


def test_a_collected_client_leaves_nothing_even_if_its_function_refers_to_it(service):
    source = service.source("psycopg_pool")

    class Application:
        def __init__(self):
            self.client = ticklease.connect(connection=self.connection, timeout=MAX_WAIT)

        def connection(self):
            return source.function()

    application = Application()
    assert lending_threads() >= 2
    del application
    until(lambda: gc.collect() >= 0 and lending_threads() == 0)
    assert source.taken() == 0


def test_what_a_client_made_works_on_when_the_client_is_collected(service):
    source, ticks = service.source("psycopg_pool", size=4), []

    def made(make):
        options = {"namespace": service.namespace, "timeout": MAX_WAIT}
        result = make(ticklease.connect(connection=source.function, **options))
        gc.collect()
        return result

    assert made(lambda client: client.job("a", every=ONE_TICK)).try_run(lambda _: None)
    assert made(lambda client: client.election("e")).members() == []
    assert made(lambda client: client.ledger("l")).targets() == []
    with made(lambda client: client.job("j", every=0.1).start(ticks.append)):
        before = len(ticks)
        until(lambda: len(ticks) >= before + 2)
