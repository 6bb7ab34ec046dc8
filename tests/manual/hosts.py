"""Runs the manual's commands, with the test's store, namespace and scripts."""

import os
import shutil
import subprocess
import time

PATIENCE = 60
SCRIPTS = ["cleanup.sh", "digest.sh", "invoices.sh", "migrate.sh"]
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
echo "${TICKLEASE_TICK:-$TICKLEASE_FENCE}" >>runs
[ ! -e fail ]
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


class Hosts:
    """Processes that share a store and a folder. Each run of a script there is noted."""

    def __init__(self, folder, url, namespace):
        self.folder, self.url, self.namespace = folder, url, namespace
        self.store = {"TICKLEASE_URL": url, "TICKLEASE_NAMESPACE": namespace}
        self.processes = []
        program = shutil.which("ticklease")
        assert program, "ticklease must be on the PATH"
        self.replacements = {
            "/usr/local/bin/ticklease": os.path.abspath(program),
            "/opt/billing": str(folder),
            "=billing": f"={namespace}",
            "value: billing": f"value: {namespace}",
            "postgres://app@db/app": url,
            # Ticks that are due now, and whose successors are far off.
            "0 3 * * *": f"{time.gmtime().tm_min} * * * *",
            "--every 1h": "--every 3000d --early 0",
            # A loop that does not keep the test waiting.
            "--every 1m": "--every 1s",
            '"--every", "1m"': '"--every", "1s"',
        }
        (folder / "runs").touch()
        for name in SCRIPTS:
            (folder / name).write_text(SCRIPT)
            (folder / name).chmod(0o755)

    def adapt(self, text):
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return text

    def runs(self):
        return (self.folder / "runs").read_text().split()

    def start(self, command, variables):
        """Starts a shell's script or a list of arguments, with no variables but PATH and these."""
        process = subprocess.Popen(
            ["sh", "-ec", command] if isinstance(command, str) else command,
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.processes.append(process)
        return process

    def run(self, command, variables, status=0):
        return finish(self.start(command, variables), status)

    def assert_one_of_three_runs(self, command, variables):
        """Two hosts fire at once, and one after they have ended. All are silent."""
        pair = [self.start(command, variables) for _ in "ab"]
        assert [*map(finish, pair), self.run(command, variables)] == ["", "", ""]
        assert len(self.runs()) == 1

    def assert_two_loops_share_ticks(self, command, variables):
        pair = [self.start(command, variables) for _ in "ab"]
        until(lambda: len(self.runs()) >= 3 and all(map(handles_term, pair)))
        for loop in pair:
            loop.terminate()
            finish(loop)
        assert len(set(self.runs())) == len(self.runs())

    def close(self):
        for process in self.processes:
            with process:
                process.kill()


def finish(process, status=0):
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, output
    return output


def handles_term(process):
    with open(f"/proc/{process.pid}/status") as status:
        caught = next(line for line in status if line.startswith("SigCgt"))
    return bool(int(caught.split()[1], 16) & 1 << 14)
