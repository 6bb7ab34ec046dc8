"""Usage: shared_file.py CASE. Uses data/app.db through ticklease and in other ways too."""

import contextlib
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable

import ticklease
from steps import OPTIONS, URL, pause

FILE = "data/app.db"


def database() -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(FILE, timeout=60, isolation_level=None))


def in_turn() -> None:
    with ticklease.connect(URL, **OPTIONS) as client:
        for number in range(300):
            with database() as app:
                app.execute("insert into orders values (?, ?)", (number, "x" * 500))
            assert client.job(f"job-{number}", every="3000d").try_run(lambda _: None)
        with database() as app:
            assert app.execute("pragma integrity_check").fetchall() == [("ok",)]
            assert app.execute("select count(*) from orders").fetchone() == (300,)
        pause("written")


def hold_after(touch: Callable[[], object]) -> None:
    with ticklease.connect(URL, **OPTIONS) as client:
        client.acquire("before").release()
        touch()
        pause("touched")
        with client.acquire("k", ttl=3600):
            pause("holding")


def select() -> None:
    with database() as app:
        app.execute("select count(*) from orders").fetchone()


def open_and_close() -> None:
    os.close(os.open(FILE, os.O_RDONLY))


def copy_the_folder() -> None:
    shutil.copytree("data", "backup")


def copy_while_open() -> None:
    """The copy drops the locks of the application's connection, so a client cannot see that."""
    with database() as app:
        for batch in range(4):
            with ticklease.connect(URL, **OPTIONS) as client:
                app.execute("insert into orders values (?, ?)", (2 * batch, "x" * 9000))
                if batch == 0:
                    copy_the_folder()
                for number in range(30):
                    client.job(f"job-{batch}-{number:0300}", every="3000d").try_run(lambda _: None)
            app.execute("insert into orders values (?, ?)", (2 * batch + 1, "x" * 9000))


def in_a_transaction() -> None:
    ticklease.connect(URL, **OPTIONS).close()
    with database() as app:
        app.execute("begin immediate")
        app.execute("insert into orders values (1, 'mine')")
        ticklease.connect(URL, **OPTIONS).close()
        pause("closed")
        app.execute("commit")


if sys.argv[1] == "hold_after":
    hold_after(globals()[sys.argv[2]])
else:
    globals()[sys.argv[1]]()
