"""A connection's socket, which is the only hold on a driver that is blocked in native code."""

from __future__ import annotations

import _socket  # gevent leaves this one as it is.
import contextlib
import os
import stat
from typing import Any, NamedTuple


class Socket(NamedTuple):
    """The driver may close its descriptor at any time, so the inode tells whose the number is."""

    fd: int
    inode: int

    @staticmethod
    def at(fd: int) -> Socket | None:
        try:
            status = os.fstat(fd)
        except OSError:
            return None
        return Socket(fd, status.st_ino) if stat.S_ISSOCK(status.st_mode) else None

    @staticmethod
    def of(connection: Any) -> Socket | None:
        """Give `None` if it is closed, or its driver shows no descriptor."""
        try:
            # PyMySQL has no `fileno` of its own.
            return Socket.at(getattr(connection, "_sock", connection).fileno())
        except Exception:
            return None

    def cut(self) -> None:
        """End the connection, and with it the driver's wait."""
        with contextlib.suppress(OSError):
            twin = os.dup(self.fd)
            try:
                if os.fstat(twin).st_ino == self.inode:
                    socket = _socket.socket(fileno=twin)
                    try:
                        socket.shutdown(_socket.SHUT_RDWR)
                    finally:
                        socket.detach()
            finally:
                os.close(twin)

    def disown(self) -> None:
        """In a forked child: leave it to the parent, whatever the driver goes on to send."""
        if Socket.at(self.fd) == self:
            with contextlib.suppress(OSError), open(os.devnull, "r+b", buffering=0) as nothing:
                os.dup2(nothing.fileno(), self.fd, inheritable=False)


def open_inodes() -> set[int]:
    """List this process's sockets."""
    try:
        numbers = os.listdir("/dev/fd")
    except OSError:
        return set()
    return {socket.inode for number in numbers if (socket := Socket.at(int(number)))}
