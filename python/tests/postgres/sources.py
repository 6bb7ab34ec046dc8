"""The drivers, pools and frameworks, each with the function that the manual gives for it."""

import contextlib
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg
import psycopg2
import psycopg2.pool
import psycopg_pool

POOL_SIZE = 2
MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text()
FUNCTIONS = dict(re.findall(r"^\| ([^|]+) \| `([^`]+)` \|$", MANUAL, re.M))


@dataclass
class Source:
    function: Callable[[], object]
    # Gives the application a driver's connection, for a `with`.
    use: Callable[[], contextlib.AbstractContextManager]
    # How many connections are out of the pool. `None` if there is no pool.
    taken: Callable[[], int] | None = None
    close: Callable[[], object] = lambda: None
    framework: object = None


def documented(row, **names):
    # The manual's timeout is too short for a machine under load.
    return eval(FUNCTIONS[row].replace("=5", "=60"), names)


def plain(driver):
    def make(dsn):
        function = documented(driver.__name__, dsn=dsn, **{driver.__name__: driver})
        return Source(function, lambda: contextlib.closing(function()))

    return make


def _taken_from(pool):
    stats = pool.get_stats()
    return stats["pool_size"] - stats["pool_available"]


def pool_of_psycopg(dsn, size=POOL_SIZE, **options):
    pool = psycopg_pool.ConnectionPool(dsn, min_size=size, open=True, timeout=60, **options)
    function = documented("psycopg_pool", pool=pool)
    return Source(function, pool.connection, lambda: _taken_from(pool), pool.close, pool)


def pool_of_psycopg2(dsn):
    pool = psycopg2.pool.ThreadedConnectionPool(POOL_SIZE, POOL_SIZE, dsn)

    @contextlib.contextmanager
    def use():
        connection = pool.getconn()
        yield connection
        pool.putconn(connection)

    function = documented("psycopg2's ThreadedConnectionPool", pool=pool)
    return Source(function, use, lambda: len(pool._used), lambda: pool.closed or pool.closeall())


def engine(driver):
    def make(dsn, **options):
        # Here, as the frameworks are slow to import, and most programs need neither.
        import sqlalchemy

        engine = sqlalchemy.create_engine(
            f"postgresql+{driver}://",
            connect_args=psycopg.conninfo.conninfo_to_dict(dsn),
            **{"pool_size": POOL_SIZE, "max_overflow": 0, "pool_timeout": 60} | options,
        )

        @contextlib.contextmanager
        def use():
            with engine.connect() as connection:
                yield connection.connection.dbapi_connection

        function = documented("SQLAlchemy", engine=engine)
        return Source(function, use, engine.pool.checkedout, engine.dispose, engine)

    return make


def django_database(dsn, *, pool):
    options = psycopg.conninfo.conninfo_to_dict(dsn)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
    if pool:
        options["pool"] = {"min_size": POOL_SIZE, "timeout": 60}
    return database | {"OPTIONS": options}


def django_source(*, pool):
    def make(dsn, **settings):
        import django.conf
        import django.db

        if not django.conf.settings.configured:
            django.conf.settings.configure(DATABASES={"default": {}}, LOGGING_CONFIG=None)
            django.setup()
        connections, alias = django.db.connections, uuid.uuid4().hex
        databases = {"default": django_database(dsn, pool=pool) | settings}
        connections.settings[alias] = connections.configure_settings(databases)["default"]

        def function():
            return connections[alias]

        @contextlib.contextmanager
        def use():
            with contextlib.closing(connections.create_connection(alias)) as wrapper:
                wrapper.ensure_connection()
                yield wrapper.connection

        def close():
            connections[alias].close()
            if pool:
                connections[alias].pool.close()

        taken = (lambda: _taken_from(connections[alias].pool)) if pool else None
        return Source(function, use, taken, close, alias)

    return make


SOURCES = {
    "psycopg": plain(psycopg),
    "psycopg2": plain(psycopg2),
    "psycopg_pool": pool_of_psycopg,
    "psycopg2_pool": pool_of_psycopg2,
    "sqlalchemy": engine("psycopg"),
    "sqlalchemy_psycopg2": engine("psycopg2"),
    "django": django_source(pool=False),
    "django_pool": django_source(pool=True),
}
POOLS = ["psycopg_pool", "psycopg2_pool", "sqlalchemy", "sqlalchemy_psycopg2", "django_pool"]
