"""The gunicorn recipe's application, with a lease that the master takes before it forks."""

import os

import app

lease = app.client.acquire("master", ttl=6)
recipes_cleanup = app.cleanup


def cleanup(tick):
    recipes_cleanup(tick)
    print("worker", os.getpid(), app.client.info().owner, lease.is_held())


app.cleanup = cleanup
application = app.application
