import contextlib
import socket
import threading


class Relay:
    """Stands before the server, and can forget its connections as a gateway does."""

    def __init__(self, host, port):
        self._server = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._forgotten = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def forget(self):
        """Pass on no more data of the connections that are open now."""
        self._forgotten.update(self._sockets)

    def close(self):
        for one in [self._listener, *self._sockets]:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, sender, receiver):
        with contextlib.suppress(OSError):
            while data := sender.recv(65536):
                if sender not in self._forgotten:
                    receiver.sendall(data)
        with contextlib.suppress(OSError):
            receiver.shutdown(socket.SHUT_RDWR)
