"""`manage.py ticklease`."""

from __future__ import annotations

import contextlib
import signal
from datetime import datetime
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import autoreload

from ...._errors import Error
from ... import _jobs, _running


class Command(BaseCommand):
    """Runs the jobs, shows them or triggers them."""

    help = "Run the installed apps' jobs, show their status, or ask for an extra run."

    def add_arguments(self, parser: CommandParser) -> None:
        """Use no subparsers, so that Django's own options may come anywhere."""
        # Else argparse refuses a name after an option, as in `run --reload NAME`.
        vars(parser)["parse_args"] = parser.parse_intermixed_args
        parser.add_argument("action", choices=["run", "status", "trigger"])
        parser.add_argument(
            "jobs", nargs="*", default=[], help="Without any: all, except for trigger."
        )
        parser.add_argument(
            "--reload",
            action="store_true",
            help="With run, start again when the code changes, as runserver does.",
        )

    def handle(self, *_: Any, **options: Any) -> None:
        """Do the action, and report an error of ticklease's without a traceback."""
        action, names = options["action"], options["jobs"]
        if options["reload"] and action != "run":
            raise CommandError("--reload goes only with run.")
        if action == "trigger" and not names:
            raise CommandError("Name the job to trigger.")
        if not _jobs.declared:
            raise CommandError("No installed app has a jobs.py with a function under @job.")
        try:
            names = [_jobs.find(name).name for name in dict.fromkeys(names or _jobs.declared)]
            if action == "run":
                self._run(names, options["reload"])
            elif action == "status":
                self._show(names)
            else:
                self._trigger(names)
        except Error as error:
            raise CommandError(str(error)) from error

    def _run(self, names: list[str], reloads: bool) -> None:
        def start() -> None:
            _running.start(*names)
            self.stdout.write(f"Running {', '.join(names)}.")
            self.stdout.flush()

        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                if reloads:
                    autoreload.run_with_reloader(start)
                else:
                    start()
                    _running.wait()
        finally:
            # A second signal ends the process without waiting.
            signal.signal(signal.SIGTERM, previous)
            _running.stop()

    def _show(self, names: list[str]) -> None:
        rows = [("JOB", "SCHEDULE", "STATE", "LAST TICK", "OUTCOME", "NEXT TICK")]
        for name in names:
            status = _jobs.get_job(name).status()
            run = status.last_run
            last = (_time(run.tick), run.outcome_name) if run else ("-", "-")
            rows.append((name, status.schedule or "-", status.state, *last, _time(status.next_at)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())

    def _trigger(self, names: list[str]) -> None:
        for name in names:
            _jobs.get_job(name).trigger()
            self.stdout.write(f"Requested a run of {name}.")


def _time(time: datetime | None) -> str:
    return "-" if time is None else f"{time:%Y-%m-%dT%H:%M:%SZ}"
