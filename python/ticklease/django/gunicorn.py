"""Hooks that run the jobs in each of gunicorn's workers, and never in its master.

Start gunicorn with `--config python:ticklease.django.gunicorn`, or import both hooks in your
`gunicorn.conf.py`.
"""

from ._running import start, stop

__all__ = ["post_worker_init", "worker_exit"]


def post_worker_init(worker: object) -> None:
    """Start the jobs, once the worker has loaded the application."""
    start()


def worker_exit(server: object, worker: object) -> None:
    """Stop the jobs, and wait for their work."""
    stop()
