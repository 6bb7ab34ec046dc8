import pytest

from support import PROGRAMS


@pytest.fixture
def run(start):
    def run(case):
        process = start(PROGRAMS / "many_greenlets.py", case, url="memory://")
        process.succeed()
        return process.errors

    return run


def test_a_loop_runs_with_1100_files_open(run):
    assert run("many_files") == ""


def test_600_greenlets_wait_within_a_limit_of_1024_files(run):
    assert run("many_waiters") == ""


def test_a_killed_waiter_keeps_no_grant_through_its_traceback(run):
    assert run("a_killed_waiter") == ""


def test_a_loop_whose_greenlet_is_killed_says_so(run):
    assert "the job 'j' runs no more: the loop was ended by GreenletExit" in run("a_killed_loop")


def test_a_fork_ends_a_wait_in_the_child_and_not_in_the_parent(run):
    assert run("a_fork") == ""
