"""The gunicorn recipe's application, with a lease that the master takes before it forks."""

import contextlib
import os

import app

import ticklease

lease = app.client.acquire("master", ttl=6)
recipes_cleanup = app.cleanup


def cleanup(tick):
    recipes_cleanup(tick)
    # A worker that is exiting lets its tick finish, but its client takes no new call.
    with contextlib.suppress(ticklease.ClosedError):
        print("worker", os.getpid(), app.client.info().owner, lease.is_held())


app.cleanup = cleanup
application = app.application
