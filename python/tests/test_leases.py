import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

import ticklease
from support import LONG, MAX_WAIT, until


def test_a_with_block_releases_and_lets_its_exception_through(client):
    with pytest.raises(KeyError), client.acquire("k", ttl=LONG):
        raise KeyError
    assert client.holders() == []


def test_a_collected_lease_warns_and_is_not_released(client, other, caplog):
    lease = client.acquire("k", ttl=LONG)
    with pytest.warns(ResourceWarning, match="never released"):  # noqa: PT031
        del lease
        gc.collect()
    until(lambda: "never released" in caplog.text)
    with pytest.raises(ticklease.BusyError):
        other.acquire("k", wait=0.2)


def test_a_collected_lease_is_no_longer_renewed(client, other):
    with pytest.warns(ResourceWarning):
        client.acquire("k", ttl=2)
    assert other.acquire("k", wait=MAX_WAIT).release()


def test_a_waiting_call_lets_other_threads_run(client, other):
    with ThreadPoolExecutor() as threads:
        with client.acquire("k", ttl=LONG):
            waiting = threads.submit(other.acquire, "k", wait=MAX_WAIT)
            until(lambda: other.metrics().store_latency.count > 1)
        assert waiting.result().release()


def test_a_lease_is_renewed_while_the_gil_is_held_past_its_ttl(client):
    with client.acquire("k", ttl=3) as lease:
        # Unlike CDLL, PyDLL keeps the GIL during the call.
        assert ctypes.PyDLL(None).sleep(4) == 0
        assert lease.is_held()


def test_closing_ends_the_wait_of_another_thread(client, other):
    with ThreadPoolExecutor() as threads, client.acquire("k", ttl=LONG):
        waiting = threads.submit(other.acquire, "k", wait=MAX_WAIT)
        until(lambda: other.metrics().store_latency.count > 1)
        other.close()
        assert isinstance(waiting.exception(), ticklease.ClosedError)


@pytest.mark.store
def test_threads_that_share_a_client_take_turns(client):
    def add_five(_):
        for _ in range(5):
            with client.acquire("k", wait=MAX_WAIT) as lease:
                lease.save_checkpoint(b"%d" % (int(lease.checkpoint or 0) + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_five, range(4)))
    with client.acquire("k") as lease:
        assert lease.checkpoint == b"20"


def test_holders_come_in_pages(client):
    with client.acquire(iter("abc"), label="three") as lease:
        (holder,) = client.holders(after="a", limit=1)
    assert (holder.key, holder.lease_id, holder.fence) == ("b", lease.id, lease.fence)
    assert (holder.owner, holder.label, holder.revoked) == ("here", "three", False)
    assert holder.since < holder.until
