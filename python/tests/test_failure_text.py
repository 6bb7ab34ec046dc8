import builtins
import json

import pytest

from support import ONE_TICK, place


@pytest.fixture
def recorded(client):
    def run(work):
        job = client.job("j", every=ONE_TICK)
        with pytest.raises(Exception):  # noqa: B017, PT011
            job.try_run(work)
        (entry,) = job.history()
        assert entry.error == job.status().last_run.error
        return entry.error

    return run


def connect():
    raise OSError("refused")


def test_it_names_the_line_that_raised_and_the_works_own(recorded):
    def work(_):
        json.loads("{")

    text = recorded(work)
    assert text.startswith("JSONDecodeError: Expecting property name")
    assert text.endswith(f" in raw_decode, from {place(work)})")


def test_it_follows_the_chain_of_causes(recorded):
    def work(_):
        try:
            try:
                connect()
            except OSError:
                raise KeyError("no fallback")  # noqa: B904
        except KeyError as error:
            raise RuntimeError("not billed") from error

    assert recorded(work) == (
        f"RuntimeError: not billed (at {place(work, 7)})"
        f"; caused by KeyError: 'no fallback' (at {place(work, 5)})"
        f"; while handling OSError: refused (at {place(connect)}, from {place(work, 3)})"
    )


def test_a_cause_that_was_suppressed_is_left_out(recorded):
    def work(_):
        try:
            connect()
        except OSError:
            raise RuntimeError("not billed") from None

    assert recorded(work) == f"RuntimeError: not billed (at {place(work, 4)})"


@pytest.mark.skipif(not hasattr(builtins, "ExceptionGroup"), reason="needs Python 3.11")
def test_a_group_shows_its_members(recorded):
    def work(_):
        raise builtins.ExceptionGroup("tasks", [KeyError("a"), OSError("b")])

    assert recorded(work).endswith("; including KeyError: 'a'; including OSError: b")


def test_a_circle_of_causes_is_followed_once(recorded):
    def work(_):
        first, second = OSError("first"), OSError("second")
        second.__cause__ = first
        raise first from second

    assert recorded(work) == f"OSError: first (at {place(work, 3)}); caused by OSError: second"


def test_a_huge_message_leaves_room_for_the_place_and_the_cause(recorded):
    def work(_):
        raise ValueError("é" * 5000) from OSError("ü" * 5000)

    text = recorded(work)
    assert text.startswith("ValueError: " + "é" * 600)
    assert f"... (at {place(work)}); caused by OSError: üü" in text
    assert len(text.encode()) <= 2048


def test_a_message_that_fits_is_kept_whole(recorded):
    def work(_):
        raise ValueError("x" * 2030)

    assert recorded(work).startswith("ValueError: " + "x" * 2030)


def test_a_with_block_records_the_place_too(client):
    job = client.job("j", every=ONE_TICK)
    with pytest.raises(OSError, match="refused"), job.try_tick():
        connect()
    assert job.history()[0].error.startswith(f"OSError: refused (at {place(connect)}, from ")
