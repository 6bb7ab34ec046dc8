"""A store, and the `ticklease` processes that share it."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import redis

import ticklease

PATIENCE = 120
TOKEN = "s3cret; =%token"
# Its tick came long ago and its next is years away, so that no test meets an edge.
RARELY = "3000d"
HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;/../%41#?\u202e\n</script>"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    return False


class Redis:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.url = folder, f"redis://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        flags = f"--bind 127.0.0.1 --port {self.port} --appendonly yes".split()
        self.process = subprocess.Popen(
            ["redis-server", *flags], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        until(self.is_up)

    def is_up(self):
        with contextlib.suppress(redis.ConnectionError), redis.from_url(self.url) as connection:
            return connection.ping()

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Process(subprocess.Popen):
    def log(self):
        return self.log_path.read_text()

    def wait_for_log(self, text, times=1):
        def is_logged():
            has_ended = self.poll() is not None
            found = self.log().count(text) >= times
            assert found or not has_ended, self.log()
            return found

        until(is_logged)

    def stop(self):
        self.send_signal(signal.SIGTERM)
        assert self.wait(PATIENCE) == 0, self.log()


class Cluster(contextlib.ExitStack):
    def __init__(self, folder, store, namespace):
        super().__init__()
        self.folder, self.store, self.namespace, self.started = folder, store, namespace, 0
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TZ": "UTC",
            "TICKLEASE_URL": store.url,
            "TICKLEASE_NAMESPACE": namespace,
        }

    def client(self, owner="test"):
        client = ticklease.connect(self.store.url, namespace=self.namespace, owner=owner)
        return self.enter_context(client)

    def run(self, *arguments, status=0, **variables):
        """A variable that is None is left out."""
        variables = {
            name: it for name, it in (self.variables | variables).items() if it is not None
        }
        ran = subprocess.run(
            ["ticklease", *arguments],
            cwd=self.folder,
            env=variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert ran.returncode == status, ran.stderr
        return ran

    def start(self, *arguments, **variables):
        self.started += 1
        path = self.folder / f"process-{self.started}.log"
        with path.open("ab") as log:
            process = Process(
                ["ticklease", *arguments],
                cwd=self.folder,
                env=self.variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        process.log_path = path
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def serve(self, *flags, token=None):
        variables = {"TICKLEASE_SERVE_TOKEN": token} if token else {}
        refresh = [] if "--refresh" in flags else ["--refresh", "500ms"]
        return Server(
            self.start("serve", "--listen", "127.0.0.1:0", *refresh, *flags, **variables), token
        )

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def history(self, name):
        return json.loads(self.run("history", name, "--json", "--limit", "1000").stdout)["entries"]


class Server:
    def __init__(self, process, token):
        process.wait_for_log("The dashboard is at")
        self.url, self.port, self.prefix = re.search(
            r"(http://127.0.0.1:(\d+)(\S*))", process.log()
        ).groups()
        self.process, self.headers = process, {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, method, path, body=None, headers=None):
        """With the token, unless other headers are given."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(
                method, self.prefix + path, body, self.headers if headers is None else headers
            )
            response = connection.getresponse()
            return SimpleNamespace(
                status=response.status, headers=response.headers, text=response.read().decode()
            )

    def get(self, path="", status=200, headers=None, **params):
        response = self.ask("GET", f"{path}?{urlencode(params)}", headers=headers)
        assert response.status == status, response.text
        return response.text

    def json(self, path, status=200, **params):
        return json.loads(self.get(path, status, **params))

    def act(self, action, status=200, **fields):
        headers = self.headers | {"Content-Type": "application/json"}
        response = self.ask("POST", f"api/{action}", json.dumps(fields), headers)
        assert response.status == status, response.text
        return json.loads(response.text)


def ran(client, name, error=None):
    """Gives a job one run."""
    client.job(name, every=RARELY).try_tick().finish(error)
