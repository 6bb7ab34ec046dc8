"""Runs the recipes for the fence and for advisory locks, on Postgres."""

import shlex
import subprocess
from types import SimpleNamespace

import pytest
from pages import blocks

import ticklease

SEGMENTS, UPDATE, FENCES, REPAIR = blocks("docs/recipes/fence.md", "sql")
(COMMAND,) = blocks("docs/recipes/fence.md", "sh")
NESTED, ALONE = blocks("docs/recipes/advisory-lock.md", "python")
PSQL = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1"]


@pytest.fixture
def variables(hosts):
    search_path = f"-c search_path={hosts.namespace}"
    return {**hosts.store, "DATABASE_URL": hosts.url, "PGOPTIONS": search_path}


@pytest.fixture
def sql(hosts, variables):
    """Runs SQL in a schema of its own, which has the recipe's tables and one segment."""

    def run(script, fence=0):
        (hosts.folder / "script.sql").write_text(script)
        arguments = [*PSQL, "-v", f"fence={fence}", "-f", "script.sql", hosts.url]
        return hosts.run(arguments, variables).strip()

    run(f"create schema {hosts.namespace}; {SEGMENTS} {FENCES}")
    run("insert into segments values (7, 'broken');")
    yield run
    run(f"drop schema {hosts.namespace} cascade;")


def next_fence(hosts):
    return hosts.run("ticklease lock repair -- printenv TICKLEASE_FENCE", hosts.store).strip()


def test_a_row_refuses_an_earlier_holder_and_accepts_the_latest_again(hosts, sql):
    old, new = next_fence(hosts), next_fence(hosts)
    script = f"update segments set state = 'broken'; {UPDATE} select state from segments;"
    states = [sql(script, fence) for fence in (old, new, old, new)]
    assert states == ["repaired", "repaired", "broken", "repaired"]


def test_an_earlier_holders_transaction_is_aborted(hosts, sql, variables):
    (hosts.folder / "repair.sql").write_text(REPAIR)
    old = next_fence(hosts)
    hosts.run(COMMAND, variables)
    assert sql("select state from segments;") == "repaired"

    sql("update segments set state = 'broken';")
    late_write = shlex.split(COMMAND)[-1]
    assert "is stale" in hosts.run(late_write, {**variables, "TICKLEASE_FENCE": old}, status=3)
    assert sql("select state from segments;") == "broken"

    sql(REPAIR, sql("select fence from fences;"))
    assert sql("select state from segments;") == "repaired"


class Session:
    """As much of a database driver as the recipe uses, for statements that give one boolean."""

    def __init__(self, psql):
        self.psql = psql

    def execute(self, statement):
        print(statement + ";", file=self.psql.stdin, flush=True)
        row = ({"t\n": True, "f\n": False}[self.psql.stdout.readline()],)
        return SimpleNamespace(fetchone=lambda: row)


@pytest.fixture
def sessions(hosts):
    def psql():
        pipe = subprocess.PIPE
        return subprocess.Popen([*PSQL, hosts.url], stdin=pipe, stdout=pipe, text=True)

    with psql() as first, psql() as second:
        yield Session(first), Session(second)


def test_each_release_of_the_move_excludes_the_one_before_it(hosts, sessions):
    old, new = sessions
    old_got_the_lock = []

    def try_as_an_old_replica():
        return old.execute("select pg_try_advisory_lock(42)").fetchone()[0]

    def clean_up(tick):
        old_got_the_lock.append(try_as_an_old_replica())

    with ticklease.connect(hosts.url, namespace=hosts.namespace) as client:

        def on_timer_of(release):
            names = {"client": client, "clean_up": clean_up}
            exec(release.replace('every="1h"', 'every="3000d"'), names)
            return names["on_timer"]

        assert try_as_an_old_replica()
        on_timer_of(NESTED)(new)
        assert old_got_the_lock == []
        old.execute("select pg_advisory_unlock(42)")

        on_timer_of(NESTED)(new)
        on_timer_of(NESTED)(new)
        on_timer_of(ALONE)()
        assert old_got_the_lock == [False]

        client.job("cleanup", every="3000d").forget()
        on_timer_of(ALONE)()
        assert old_got_the_lock == [False, True]
