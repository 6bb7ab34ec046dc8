"""ticklease neither joins the application's transactions nor ends them."""

import contextlib
import uuid

import django.db
import django.db.transaction
import psycopg
import psycopg2
import pytest
import sqlalchemy
import sqlalchemy.orm

import ticklease
from service import fetch
from support import ONE_TICK


@pytest.fixture
def table(admin):
    name = f"t_{uuid.uuid4().hex}"
    admin.execute(f"create table {name} (n int)")
    return name


def assert_only_the_tick_is_left(admin, table, other):
    assert fetch(admin, f"select n from {table}") == []
    assert other.job_status("j").last_run.outcome == "success"


@pytest.mark.parametrize("kind", ["django", "django_pool"])
def test_a_tick_outlasts_an_atomic_block_that_rolls_back(service, source, table, admin, other):
    alias = source.framework
    with django.db.transaction.atomic(alias), django.db.connections[alias].cursor() as cursor:
        cursor.execute(f"insert into {table} values (1)")
        job = service.connect(source.function).job("j", every=ONE_TICK)
        assert job.try_run(lambda _: cursor.execute(f"insert into {table} values (2)"))
        assert fetch(django.db.connections[alias], f"select n from {table}") == [(1,), (2,)]
        django.db.transaction.set_rollback(True, alias)
    assert_only_the_tick_is_left(admin, table, other)


@pytest.mark.parametrize("kind", ["sqlalchemy", "sqlalchemy_psycopg2"])
def test_a_tick_outlasts_a_session_that_rolls_back(service, source, table, admin, other):
    job = service.connect(source.function).job("j", every=ONE_TICK)
    insert = sqlalchemy.text(f"insert into {table} values (1)")
    with sqlalchemy.orm.Session(source.framework) as session:
        session.execute(insert)
        assert job.try_run(lambda _: session.execute(insert))
        assert session.scalar(sqlalchemy.text(f"select count(*) from {table}")) == 2
        session.rollback()
    assert_only_the_tick_is_left(admin, table, other)


def committing(connection):
    @contextlib.contextmanager
    def function():
        try:
            yield connection
            connection.commit()
        finally:
            if not connection.closed:
                connection.rollback()

    return function


def static_pool(connection):
    return sqlalchemy.StaticPool(lambda: connection).connect


@pytest.mark.parametrize("share", [lambda connection: lambda: connection, committing, static_pool])
@pytest.mark.parametrize("has_work", [False, True], ids=["idle", "in_transaction"])
@pytest.mark.parametrize("driver", [psycopg, psycopg2], ids=["psycopg", "psycopg2"])
def test_a_shared_connection_is_refused_and_left_as_it_was(
    service, driver, has_work, share, table, admin
):
    with contextlib.closing(driver.connect(service.dsn())) as connection:
        if has_work:
            fetch(connection, f"insert into {table} values (1) returning n")
        with pytest.raises(ticklease.UnavailableError, match="one shared connection"):
            service.connect(share(connection))
        assert not connection.autocommit
        assert len(fetch(connection, f"select n from {table}")) == has_work
        assert fetch(admin, f"select n from {table}") == []


def test_djangos_connection_of_another_thread_is_refused(service):
    wrapper = django.db.connections[service.source("django").framework]
    with pytest.raises(ticklease.UnavailableError, match="one shared connection"):
        service.connect(lambda: wrapper)
    assert wrapper.connection is None


@pytest.mark.parametrize("kind", ["psycopg", "psycopg2"])
def test_an_open_transaction_is_refused_and_stays_open(service, source, table, admin):
    with contextlib.ExitStack() as connections:
        given = []

        def function():
            given.append(connection := connections.enter_context(source.use()))
            fetch(connection, f"insert into {table} values (1) returning n")
            return connection

        with pytest.raises(ticklease.UnavailableError, match="inside a transaction"):
            service.connect(function)
        assert fetch(admin, f"select n from {table}") == []
        for connection in given:
            assert fetch(connection, f"select n from {table}") == [(1,)]


def test_a_pool_gets_a_refused_connection_back_with_nothing_committed(service, table, admin):
    source = service.source("psycopg_pool")

    @contextlib.contextmanager
    def function():
        with source.function() as connection:
            connection.execute(f"insert into {table} values (1)")
            yield connection

    with pytest.raises(ticklease.UnavailableError, match="inside a transaction"):
        service.connect(function)
    assert (source.taken(), fetch(admin, f"select n from {table}")) == (0, [])


@pytest.mark.parametrize("kind", ["sqlalchemy", "sqlalchemy_psycopg2", "django"])
def test_a_sqlstate_is_found_inside_a_frameworks_exception(service, source, kind):
    refusal = "do $$ begin raise 'the token is too old' using errcode = '28000'; end $$"

    def function():
        if kind == "django":
            with contextlib.closing(source.function()) as wrapper:
                fetch(wrapper, refusal)
        else:
            with source.framework.connect() as connection:
                connection.exec_driver_sql(refusal)

    with pytest.raises(ticklease.AuthError, match=r"the token is too old$"):
        service.connect(function)
