"""The Python contenders, behind one interface."""

import uuid
import zlib
from collections.abc import Callable
from typing import Protocol

import psycopg
import redis
import redis_lock  # type: ignore[import-untyped]
from tooz import coordination

import ticklease


class Lock(Protocol):
    """One key. The peers' own objects have this shape, so nothing is added to their time."""

    def acquire(self, *, blocking: bool) -> object:
        """Take the key, and tell whether that worked."""

    def release(self) -> object:
        """Free the key."""


class Contender:
    """A client of one library, whose locks last `ttl` seconds."""

    def __init__(self, url: str, ttl: int) -> None:
        self.ttl = ttl
        self.connect(url)

    def connect(self, url: str) -> None:
        """Make the library's client."""
        raise NotImplementedError

    def lock(self, key: str) -> Lock:
        """Make a lock, which can be used again and again."""
        raise NotImplementedError

    def cycle(self, key: str) -> Callable[[], None]:
        """Give a function that takes the key and frees it."""
        lock = self.lock(key)

        def cycle() -> None:
            if not lock.acquire(blocking=False):
                raise RuntimeError(f"{key} is busy")
            lock.release()

        return cycle

    def job(self, period: float, work: Callable[[], None]) -> Callable[[], object]:
        """Give what a replica's timer calls."""
        lock = self.lock("job")

        def attempt() -> None:
            if lock.acquire(blocking=False):
                work()
                lock.release()

        return attempt

    def loop(self, period: float, work: Callable[[float], None]) -> Callable[[], object]:
        """Start the library's own loop, which gives `work` each tick's time. The result ends it."""
        raise NotImplementedError

    def hold(self, key: str) -> Callable[[], object]:
        """Take the key and keep it renewed. The result tells whether it is still held."""
        raise NotImplementedError


class _LeaseLock:
    def __init__(self, client: ticklease.Client, key: str) -> None:
        self._client, self._key = client, key

    def acquire(self, *, blocking: bool) -> bool:
        self._lease = self._client.acquire(self._key, wait=None if blocking else 0)
        return True

    def release(self) -> bool:
        return self._lease.release()


class _Ticklease(Contender):
    def connect(self, url: str) -> None:
        self._client = ticklease.connect(url, namespace="python")

    def lock(self, key: str) -> Lock:
        return _LeaseLock(self._client, key)

    def cycle(self, key: str) -> Callable[[], None]:
        client = self._client

        def cycle() -> None:
            lease = client.try_acquire(key)
            if not lease:
                raise RuntimeError(f"{key} is busy")
            lease.release()

        return cycle

    def job(self, period: float, work: Callable[[], None]) -> Callable[[], object]:
        job = self._client.job("job", every=period)
        return lambda: job.try_run(lambda _: work())

    def loop(self, period: float, work: Callable[[float], None]) -> Callable[[], object]:
        job = self._client.job("job", every=period)
        return job.start(lambda tick: work(tick.at.timestamp())).stop

    def hold(self, key: str) -> Callable[[], object]:
        return self._client.acquire(key, ttl=self.ttl).is_held


class _RedisPy(Contender):
    def connect(self, url: str) -> None:
        self._client = redis.Redis.from_url(url)
        self._client.ping()

    def lock(self, key: str) -> Lock:
        lock: Lock = self._client.lock(f"redis-py:{key}", timeout=self.ttl)
        return lock


class _RedisPyUnpooled(_RedisPy):
    def connect(self, url: str) -> None:
        self._client = redis.Redis.from_url(url, single_connection_client=True)


class _PythonRedisLock(Contender):
    def connect(self, url: str) -> None:
        # Its renewals come from a thread for each lock, and each may need a connection.
        self._client = redis.Redis.from_url(url, max_connections=10_000)

    def lock(self, key: str) -> Lock:
        lock: Lock = redis_lock.Lock(self._client, key, expire=self.ttl)
        return lock

    def hold(self, key: str) -> Callable[[], object]:
        lock = redis_lock.Lock(self._client, key, expire=self.ttl, auto_renewal=True)
        lock.acquire()
        return lambda: lock.get_owner_id() == lock.id


class _Tooz(Contender):
    def connect(self, url: str) -> None:
        url = url.replace("etcd://", "etcd3+http://")
        options = f"?lock_timeout={self.ttl}"
        self._coordinator = coordination.get_coordinator(url + options, uuid.uuid4().hex.encode())
        self._coordinator.start(start_heart=True)

    def lock(self, key: str) -> Lock:
        return self._coordinator.get_lock(key.encode())

    def hold(self, key: str) -> Callable[[], object]:
        lock = self._coordinator.get_lock(key.encode())
        lock.acquire()
        return lock.is_still_owner


class _AdvisoryLock:
    def __init__(self, connection: psycopg.Connection, key: str) -> None:
        self._connection, self._key = connection, [zlib.crc32(key.encode())]

    def acquire(self, *, blocking: bool) -> bool:
        function = "pg_advisory_lock" if blocking else "pg_try_advisory_lock"
        return self._connection.execute(f"select {function}(%s)", self._key).fetchone() != (False,)

    def release(self) -> None:
        self._connection.execute("select pg_advisory_unlock(%s)", self._key)


class _Advisory(Contender):
    def connect(self, url: str) -> None:
        self._connection = psycopg.connect(url, autocommit=True)

    def lock(self, key: str) -> Lock:
        return _AdvisoryLock(self._connection, key)


CONTENDERS: dict[str, type[Contender]] = {
    "ticklease": _Ticklease,
    "redis-py": _RedisPy,
    "redis-py-unpooled": _RedisPyUnpooled,
    "python-redis-lock": _PythonRedisLock,
    "tooz": _Tooz,
    "advisory": _Advisory,
}
