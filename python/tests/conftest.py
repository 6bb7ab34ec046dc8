import asyncio
import contextlib
import inspect
import os
import uuid

import pytest

import ticklease
import ticklease.aio
from support import MAX_WAIT, Process

# These need servers, so they run only when their folder is named.
collect_ignore = ["frameworks", "mysql", "postgres"]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run an async test on an event loop of its own."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    asyncio.run(asyncio.wait_for(test(**arguments), 2 * MAX_WAIT))
    return True


@pytest.fixture
def url():
    return os.environ.get("TICKLEASE_TEST_URL") or "memory://tests"


@pytest.fixture
def shared_url(url, tmp_path):
    """A store that other processes see too."""
    return f"sqlite://{tmp_path}/store.db" if url.startswith("memory:") else url


@pytest.fixture
def manual_url():
    """A store whose time stands at midnight on 1 January 2027, in UTC."""
    return f"memory://{uuid.uuid4().hex}?now=2027-01-01T00:00:00Z"


@pytest.fixture
def namespace():
    return f"python-{uuid.uuid4().hex}"


@pytest.fixture
def connect(url, namespace):
    with contextlib.ExitStack() as clients:
        yield lambda url=url, **options: clients.enter_context(
            ticklease.connect(url, namespace=namespace, timeout=MAX_WAIT, **options)
        )


@pytest.fixture
def client(connect):
    return connect(owner="here")


@pytest.fixture
def other(connect):
    return connect(owner="there")


@pytest.fixture
def observer(connect, shared_url):
    """A client on the store of the processes that `start` starts."""
    return connect(shared_url, owner="observer")


@pytest.fixture
def connect_aio(url, namespace):
    return lambda owner="here": ticklease.aio.connect(
        url, namespace=namespace, owner=owner, timeout=MAX_WAIT
    )


@pytest.fixture
def start(shared_url, namespace, tmp_path):
    """Start Python with these arguments, in the test's folder."""
    with contextlib.ExitStack() as processes:
        yield lambda *arguments, url=shared_url: processes.enter_context(
            Process(arguments, tmp_path, TICKLEASE_URL=url, TICKLEASE_NAMESPACE=namespace)
        )
