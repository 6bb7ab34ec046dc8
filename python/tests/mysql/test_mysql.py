"""These tests need a MySQL server in TICKLEASE_TEST_URL, whose user needs no password."""

import functools
import os
import shutil
import signal
import urllib.parse
import uuid

import pymysql
import pytest
import sqlalchemy

import ticklease
from support import MAX_WAIT, ROOT, Process, until


@pytest.fixture
def login():
    """Give the arguments of a connection to a database of the test's own."""
    server = urllib.parse.urlsplit(os.environ.get("TICKLEASE_TEST_URL", ""))
    assert server.scheme == "mysql", "TICKLEASE_TEST_URL must be a MySQL URL"
    login = {"host": server.hostname, "port": server.port, "user": server.username}
    name = f"python_{uuid.uuid4().hex}"
    query(login, f"create database {name}")
    return login | {"database": name}


@pytest.fixture
def url(login):
    return "mysql+pymysql://{user}@{host}:{port}/{database}".format_map(login)


def query(login, statement):
    with pymysql.connect(**login, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall()


@pytest.mark.parametrize("source", ["plain", "dicts", "sqlalchemy"])
def test_the_services_connections_share_leases_with_a_url(login, url, source):
    engine = sqlalchemy.create_engine(url)
    function = {
        "plain": functools.partial(pymysql.connect, **login),
        "dicts": functools.partial(
            pymysql.connect, **login, cursorclass=pymysql.cursors.DictCursor
        ),
        "sqlalchemy": engine.raw_connection,
    }[source]
    with (
        ticklease.connect(connection=function, timeout=MAX_WAIT) as pooled,
        ticklease.connect(url, timeout=MAX_WAIT) as other,
    ):
        with pooled.acquire("100% é'") as lease:
            lease.renew()
            assert [holder.key for holder in other.holders()] == ["100% é'"]
        assert other.holders() == []
    engine.dispose()


def test_a_connection_with_open_work_is_refused_and_keeps_it(login):
    query(login, "create table own (n int)")
    given = []

    def function():
        given.append(connection := pymysql.connect(**login))
        connection.cursor().execute("insert into own values (1)")
        return connection

    with pytest.raises(ticklease.UnavailableError, match="inside a transaction"):
        ticklease.connect(connection=function, timeout=MAX_WAIT)
    assert query(login, "select * from own") == ()
    for connection in given:
        connection.commit()
        connection.close()
    assert len(query(login, "select * from own")) == len(given)


def test_a_wrong_password_is_an_auth_error(login):
    with pytest.raises(ticklease.AuthError):
        ticklease.connect(connection=lambda: pymysql.connect(**login, password="wrong"))


def test_two_django_sites_run_each_tick_once(login, url, tmp_path):
    shutil.copytree(ROOT / "examples/django_site", tmp_path, dirs_exist_ok=True)
    database = {key.upper(): value for key, value in login.items() if key != "database"}
    database |= {"ENGINE": "django.db.backends.mysql", "NAME": login["database"]}
    with (tmp_path / "shop/settings.py").open("a") as settings:
        settings.write("import pymysql\npymysql.install_as_MySQLdb()\n")
        settings.write(f"DATABASES = {{'default': {database}}}\n")
    with Process(["manage.py", "migrate"], tmp_path) as migration:
        migration.succeed()
    command = ["manage.py", "ticklease", "run"]
    site = functools.partial(Process, command, tmp_path, REPORT_EVERY="500ms")
    with site() as one, site() as other:
        until(lambda: len(query(login, "select * from shop_report")) >= 6)
        for replica in (one, other):
            replica.signal(signal.SIGTERM)
            replica.wait()
    ticks = query(login, "select tick from shop_report")
    assert len(set(ticks)) == len(ticks)
    with ticklease.connect(url, timeout=MAX_WAIT) as observer:
        assert observer.job_status("shop.report").last_success
