"""A SQLite store in a file that the application uses too, and across a fork.

The test's own process is the other process, and never has the file open in two ways at once.
"""

import contextlib
import fcntl
import os
import signal
import sqlite3

import pytest

import ticklease
from support import MAX_WAIT, PROGRAMS


class SharedFile:
    def __init__(self, folder, namespace):
        (folder / "data").mkdir()
        self.path = folder / "data/app.db"
        self.url = f"sqlite://{self.path}"
        self._namespace = namespace
        with self.database() as app:
            app.execute("pragma journal_mode = wal")
            app.execute("create table orders (id integer primary key, note text)")

    def database(self, timeout=MAX_WAIT):
        return contextlib.closing(sqlite3.connect(self.path, timeout=timeout, isolation_level=None))

    def client(self):
        return ticklease.connect(self.url, namespace=self._namespace, timeout=MAX_WAIT)

    def intact_orders(self):
        with self.database() as app:
            assert app.execute("pragma integrity_check").fetchall() == [("ok",)]
            return [id for (id,) in app.execute("select id from orders order by id")]

    def jobs_that_ran(self):
        with self.client() as client:
            return {job.name for job in client.jobs() if job.last_success}


@pytest.fixture
def file(tmp_path, namespace):
    return SharedFile(tmp_path, namespace)


def test_inserts_and_jobs_in_turn_on_one_file_all_last(start, file):
    def check():
        assert file.intact_orders() == list(range(300))
        assert file.jobs_that_ran() == {f"job-{number}" for number in range(300)}

    process = start(PROGRAMS / "shared_file.py", "in_turn", url=file.url)
    with process.paused_at("written"):
        check()
    process.succeed()
    check()


@pytest.mark.parametrize("touch", ["select", "open_and_close", "copy_the_folder"])
def test_a_look_at_the_file_does_not_lead_to_two_holders(start, file, touch):
    process = start(PROGRAMS / "shared_file.py", "hold_after", touch, url=file.url)
    with process.paused_at("touched"):
        # A connection that sees no other's lock deletes the write-ahead log as it closes.
        assert file.intact_orders() == []
    with process.paused_at("holding"), file.client() as client:
        assert isinstance(client.try_acquire("k"), ticklease.Skip), "there are two holders"
    process.succeed()
    assert file.intact_orders() == []


def test_clients_that_close_after_a_copy_leave_the_applications_log(start, file):
    start(PROGRAMS / "shared_file.py", "copy_while_open", url=file.url).succeed()
    assert file.intact_orders() == list(range(8))
    assert len(file.jobs_that_ran()) == 120


def test_the_last_client_to_close_leaves_everything_in_the_file_itself(file):
    with file.client() as client:
        client.acquire("k").release()
    assert file.path.with_name("app.db-wal").stat().st_size == 0


def test_a_client_that_comes_and_goes_leaves_the_applications_write_lock(start, file):
    process = start(PROGRAMS / "shared_file.py", "in_a_transaction", url=file.url)
    with (
        process.paused_at("closed"),
        file.database(timeout=0) as app,
        pytest.raises(sqlite3.OperationalError, match="locked"),
    ):
        app.execute("begin immediate")
    process.succeed()
    assert file.intact_orders() == [1]


def fork_on_a_busy_file(start, file, waiting_in, child):
    """Give the process, and the seconds that its fork took. The file is locked until it is over."""
    process = start(PROGRAMS / "busy_fork.py", waiting_in, child, url=file.url)
    with file.database() as app:
        with process.paused_at("ready"):
            app.execute("begin immediate")
            app.execute("insert into orders values (1, 'mine')")
        (forked,) = process.await_lines("forked")
        app.execute("commit")
    return process, float(forked.split()[1])


@pytest.mark.parametrize("waiting_in", ["connect", "call"])
def test_a_fork_does_not_wait_for_a_busy_file_and_nothing_is_lost(start, file, waiting_in):
    process, seconds = fork_on_a_busy_file(start, file, waiting_in, "work")
    # A fork that waits for the file gives up after 10 s.
    assert seconds < 9
    with process.paused_at("the child has written"):
        with process.paused_at("the parent has written"):
            pass
        process.await_lines("the parent has closed")
    with process.paused_at("the child has written again"):
        assert file.jobs_that_ran() == {"parent", "child-before", "child-after"}
    process.succeed()
    assert file.jobs_that_ran() == {"parent", "child-before", "child-after"}
    assert file.intact_orders() == [1]


@pytest.mark.parametrize("waiting_in", ["connect", "call"])
def test_a_killed_parent_leaves_no_lock_behind_in_its_child(start, file, waiting_in):
    process, _ = fork_on_a_busy_file(start, file, waiting_in, "linger")
    child = int(process.await_lines("child")[0].split()[1])
    try:
        process.await_lines("the parent has written")
        process.signal(signal.SIGKILL)
        process.wait()
        for path in file.path.parent.iterdir():
            with path.open("r+b") as opened:
                fcntl.lockf(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert file.jobs_that_ran() == {"parent"}
    finally:
        # This fails if the child has not lived on.
        os.kill(child, signal.SIGKILL)
