"""Replicas of an example, whose job writes a row for each tick, and the faults that they meet."""

import contextlib
import http.client
import itertools
import os
import shutil
import signal
import socket
import urllib.parse

import psycopg

import ticklease
from relay import Relay
from support import MAX_WAIT, ROOT, Process, assert_each_once, until


class Deployment:
    """The replicas reach the store through a relay. The test goes straight to it."""

    def __init__(self, job, table, database, store, folder, cleanup):
        self.job, self.folder = job, folder
        self.replicas = []
        self._table, self._database, self._cleanup = table, database, cleanup
        self.observer = cleanup.enter_context(ticklease.connect(store, timeout=MAX_WAIT))
        self.sql = cleanup.enter_context(psycopg.connect(database, autocommit=True)).execute
        address, postgres = map(urllib.parse.urlsplit, (store, database))
        self.store = Relay(address.hostname, address.port)
        cleanup.callback(self.store.close)
        relayed = address.netloc.replace(f":{address.port}", f":{self.store.port}")
        self.variables = {
            "TICKLEASE_URL": address._replace(netloc=relayed).geturl(),
            "PGHOST": postgres.hostname,
            "PGPORT": str(self.store.port if store == database else postgres.port),
            "PGUSER": postgres.username,
            "PGPASSWORD": postgres.password or "",
            "PGDATABASE": postgres.path[1:],
            "PGSSLMODE": "disable",
            "REPORT_TTL": "5s",
        }
        self._names = (f"replica-{number}" for number in itertools.count())
        shutil.copytree(ROOT / "examples/django_site", folder, dirs_exist_ok=True)
        for name in ("celery_service.py", "fastapi_service.py"):
            shutil.copy(ROOT / "examples" / name, folder)

    def start(self, command, **variables):
        """Start Python. `{name}` in the command is one that no other process has."""
        name = next(self._names)
        arguments = command.format(name=name).split()
        process = Process(arguments, self.folder, **self.variables | variables)
        process.name = name
        return self._cleanup.enter_context(process)

    def add_replica(self, command):
        self.replicas.append(replica := self.start(command))
        return replica

    def request(self, replica, path, method="GET"):
        """Give the status and the body, or `None` if it is not listening yet."""
        with contextlib.closing(http.client.HTTPConnection("localhost")) as web:
            web.sock = socket.socket(socket.AF_UNIX)
            web.sock.settimeout(MAX_WAIT)
            # The folder's own path may be too long for a socket.
            folder = os.open(self.folder, os.O_RDONLY)
            try:
                web.sock.connect(f"/proc/self/fd/{folder}/{replica.name}")
            except (FileNotFoundError, ConnectionRefusedError):
                return None
            finally:
                os.close(folder)
            web.request(method, path)
            response = web.getresponse()
            return response.status, response.read().decode()

    def await_health(self, replica):
        assert until(lambda: self.request(replica, "/health"))[0] == 200

    def history(self):
        return self.observer.history(self.job) if self.observer.job_status(self.job) else []

    def successes(self):
        return [run for run in self.history() if run.outcome == "success"]

    def await_ticks(self, count):
        wanted = len(self.successes()) + count
        until(lambda: len(self.successes()) >= wanted)

    def await_success(self, tick):
        return until(lambda: next((run for run in self.successes() if run.tick == tick), None))

    @contextlib.contextmanager
    def run_held_up(self):
        """Stop a run in the middle of its transaction. Give it, and its replica."""
        waiters = (
            "select count(*) from pg_stat_activity where datname = current_database() "
            "and wait_event = 'relation' and query ilike 'insert%'"
        )
        until(lambda: self.sql(waiters).fetchone() == (0,))
        with psycopg.connect(self._database) as blocker:
            blocker.execute(f"lock table {self._table}")
            until(lambda: self.sql(waiters).fetchone() != (0,))
            run = until(lambda: self.observer.job_status(self.job).current_run)
            (replica,) = (one for one in self.replicas if one.pid == os.getpgid(pid_of(run)))
            yield run, replica

    def survive_a_kill(self, command):
        with self.run_held_up() as (run, replica):
            os.killpg(replica.pid, signal.SIGKILL)
            replica.wait()
            self.replicas.remove(replica)
        self.add_replica(command)
        assert self.await_success(run.tick).attempt > run.attempt

    def survive_an_outage(self):
        with self.store.down():
            until(lambda: self.store.refusals >= 10)
            # Ticks go by that nobody can claim.
            until(lambda: self.observer.job_status(self.job).owed >= 2)
            last = self.observer.job_status(self.job).next_at
        self.await_success(last)

    def stop(self, statuses=(0,)):
        for replica in self.replicas:
            replica.signal(signal.SIGTERM)
        for replica in self.replicas:
            assert replica.wait() in statuses, replica.errors
        assert self.observer.holders() == []

    def assert_each_tick_ran_once(self, period):
        """Each tick has one success. Any other row is of an attempt that the history shows."""
        runs = [run for run in self.history() if not run.extra]
        ticks = sorted(run.tick for run in runs if run.outcome == "success")
        assert {(b - a).total_seconds() for a, b in itertools.pairwise(ticks)} == {period}
        rows = self.sql(f"select tick, attempt from {self._table}").fetchall()
        assert_each_once(rows)
        assert {(run.tick, run.attempt) for run in self.successes()} <= set(rows)
        assert set(rows) <= {(run.tick, run.attempt) for run in self.history()}


def pid_of(run):
    return int(run.owner.rpartition(":")[2])
