"""A stand-in for a network: it delays each request, and notes each round trip."""

import queue
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from .servers import HOST, Server

DELAY_SECONDS = 0.002


@dataclass
class _Link:
    client: socket.socket
    server: socket.socket
    awaits_reply: bool = False


class Proxy:
    """Leads to a server. A round trip is a request, or several sent together, and its reply."""

    def __init__(self, server: Server) -> None:
        self._listener = socket.create_server((HOST, 0))
        self._server_port = server.port
        self._replies: list[float] = []
        self.url = server.url.replace(f":{server.port}", f":{self._listener.getsockname()[1]}")
        threading.Thread(target=self._accept, daemon=True).start()

    def round_trips(self, start: float, end: float) -> int:
        """Count those, on all connections, whose replies came between two `time.time()`s."""
        return sum(start <= at <= end for at in self._replies)

    def close(self) -> None:
        """Take no more connections. The open ones end with their clients."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                link = _Link(
                    self._listener.accept()[0], socket.create_connection((HOST, self._server_port))
                )
                for end in (link.client, link.server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=[link], daemon=True).start()

    def _serve(self, link: _Link) -> None:
        # For TCP's handshake.
        time.sleep(DELAY_SECONDS)
        self._replies.append(time.time())
        # A queue, so that a request's delay runs from its arrival, and not from the one before it.
        requests: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        helpers = [
            threading.Thread(target=self._send, args=[link, requests], daemon=True),
            threading.Thread(target=self._reply, args=[link], daemon=True),
        ]
        for helper in helpers:
            helper.start()
        with link.client, link.server:
            with suppress(OSError):
                while data := link.client.recv(1 << 16):
                    requests.put((time.monotonic() + DELAY_SECONDS, data))
            requests.put((0, b""))
            for helper in helpers:
                helper.join()

    def _send(self, link: _Link, requests: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            for due, data in iter(requests.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                link.awaits_reply = True
                link.server.sendall(data)
            link.server.shutdown(socket.SHUT_RDWR)

    def _reply(self, link: _Link) -> None:
        with suppress(OSError):
            while data := link.server.recv(1 << 16):
                if link.awaits_reply:
                    link.awaits_reply = False
                    self._replies.append(time.time())
                link.client.sendall(data)
            link.client.shutdown(socket.SHUT_RDWR)
