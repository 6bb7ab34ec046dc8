"""Servers with their default settings, on free loopback ports."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import psycopg
import pymongo
import redis

from .build import MYSQL, tool

HOST = "127.0.0.1"
NOBODY = 65534
START_SECONDS = 90
STOP_SECONDS = 20


@dataclass(frozen=True)
class Server:
    """A running server."""

    url: str
    port: int
    pid: int

    def cpu_seconds(self) -> float:
        """Add up the time of all its processes, those that have ended too."""
        parent, total = psutil.Process(self.pid), 0.0
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total

    def connections_of(self, pid: int) -> int:
        """Count a process's open connections to this server."""
        return sum(
            each.status == psutil.CONN_ESTABLISHED and each.raddr[1:] == (self.port,)
            for each in psutil.Process(pid).net_connections("tcp")
        )


def _free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as first, socket.create_server((HOST, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextmanager
def _running(
    folder: Path,
    command: list[str],
    is_ready: Callable[[], object],
    stop: signal.Signals = signal.SIGKILL,
    **options: Any,
) -> Iterator[int]:
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [tool(command[0]), *command[1:]],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )
    try:
        deadline, complaint = time.monotonic() + START_SECONDS, None
        while process.poll() is None and time.monotonic() < deadline:
            try:
                if is_ready():
                    break
            except Exception as error:
                complaint = error
            time.sleep(0.1)
        else:
            tail = log.read_text()[-2000:]
            raise RuntimeError(f"{command[0]} did not start:\n{tail}") from complaint
        yield process.pid
    finally:
        process.send_signal(stop)
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def _postgres(folder: Path) -> Iterator[Server]:
    user: dict[str, Any] = {}
    # Postgres refuses to run as root.
    if os.geteuid() == 0:
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        folder.parent.chmod(0o711)
        os.chown(folder, NOBODY, NOBODY)
    flags = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "-D", "data"]
    subprocess.run(
        [tool("initdb"), *flags], cwd=folder, check=True, stdout=subprocess.DEVNULL, **user
    )
    port, _ = _free_ports()
    url = f"postgres://postgres@{HOST}:{port}/postgres"

    def is_ready() -> bool:
        psycopg.connect(url).close()
        return True

    command = ["postgres", "-D", "data", "-h", HOST, "-p", str(port), "-k", ""]
    # KILL would orphan its workers.
    with _running(folder, command, is_ready, signal.SIGQUIT, **user) as pid:
        yield Server(url, port, pid)


@contextmanager
def _mysql(folder: Path) -> Iterator[Server]:
    # Its other defaults are a socket in /tmp, and a second port on every address.
    flags = f"--no-defaults --user=root --datadir={folder}/data --socket={folder}/socket --mysqlx=0"
    server = [str(MYSQL / "mysqld"), *flags.split()]
    subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
    port, _ = _free_ports()
    client = f"--no-defaults --user=root --host={HOST} --port={port}".split()
    create = [str(MYSQL / "mysql"), *client, "--execute=create database if not exists bench"]
    with _running(
        folder,
        [*server, f"--bind-address={HOST}", f"--port={port}"],
        lambda: subprocess.run(create, capture_output=True, check=True),
    ) as pid:
        yield Server(f"mysql://root@{HOST}:{port}/bench", port, pid)


@contextmanager
def _redis(folder: Path) -> Iterator[Server]:
    port, _ = _free_ports()
    url = f"redis://{HOST}:{port}"

    def is_ready() -> object:
        with redis.Redis.from_url(url) as client:
            return client.ping()

    command = ["redis-server", "--bind", HOST, "--port", str(port)]
    # TERM also ends a child that is saving a snapshot.
    with _running(folder, command, is_ready, signal.SIGTERM) as pid:
        yield Server(url, port, pid)


@contextmanager
def _etcd(folder: Path) -> Iterator[Server]:
    port, peer_port = _free_ports()
    clients, peers = f"http://{HOST}:{port}", f"http://{HOST}:{peer_port}"
    command = [
        "etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    health = [str(tool("etcdctl")), f"--endpoints={clients}", "endpoint", "health"]
    with _running(
        folder, command, lambda: subprocess.run(health, capture_output=True, check=True)
    ) as pid:
        yield Server(f"etcd://{HOST}:{port}", port, pid)


@contextmanager
def _mongodb(folder: Path) -> Iterator[Server]:
    port, _ = _free_ports()

    def is_ready() -> object:
        with pymongo.MongoClient[dict[str, Any]](
            HOST, port, directConnection=True, serverSelectionTimeoutMS=1000
        ) as client:
            hello = client.admin.command("hello")
            if "setName" not in hello:
                members = [{"_id": 0, "host": f"{HOST}:{port}"}]
                client.admin.command("replSetInitiate", {"_id": "rs", "members": members})
            return hello["isWritablePrimary"]

    command = f"mongod --bind_ip {HOST} --port {port} --nounixsocket --dbpath . --replSet rs"
    with _running(folder, command.split(), is_ready) as pid:
        yield Server(f"mongodb://{HOST}:{port}/bench", port, pid)


STARTERS: dict[str, Callable[[Path], AbstractContextManager[Server]]] = {
    "Postgres": _postgres,
    "MySQL": _mysql,
    "Redis": _redis,
    "etcd": _etcd,
    "MongoDB": _mongodb,
}
