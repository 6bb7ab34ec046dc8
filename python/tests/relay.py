import contextlib
import socket
import threading


def _end(sockets):
    for one in list(sockets):
        with contextlib.suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)


class Relay:
    """Stands before the server, and can forget its connections as a gateway does, or be down."""

    def __init__(self, host, port):
        self._server = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._forgotten = set()
        self._is_down = False
        self.refusals = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def forget(self):
        """Pass on no more data of the connections that are open now."""
        self._forgotten.update(self._sockets)

    @contextlib.contextmanager
    def down(self):
        """End the open connections, and each new one until the block is over."""
        self._is_down, self.refusals = True, 0
        _end(self._sockets)
        yield
        self._is_down = False

    def close(self):
        _end([self._listener, *self._sockets])
        for one in [self._listener, *self._sockets]:
            one.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += pair
                if self._is_down:
                    self.refusals += 1
                    _end(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, sender, receiver):
        with contextlib.suppress(OSError):
            while data := sender.recv(65536):
                if sender not in self._forgotten:
                    receiver.sendall(data)
        _end([receiver])
