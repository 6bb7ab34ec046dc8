"""Tasks that go wrong, for a real worker. Each has one tick in the test's time."""

import os
import signal
import time
from pathlib import Path

from celery import Celery

import ticklease
from ticklease.celery import OncePerTick

app = Celery(broker=os.environ["BROKER_URL"], backend=os.environ["BROKER_URL"])
app.conf.ticklease = {"url": os.environ["TICKLEASE_URL"]}


def task(**options):
    options = {"every": "3000d", "early": 0, "ttl": 3} | options
    return app.task(base=OncePerTick, bind=True, ticklease=options)


def die_at_first():
    if (attempt := ticklease.current_tick().attempt) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return attempt


@task(attempts=2)
def killed_once(self):
    return die_at_first()


@task()
def killed_for_good(self):
    return die_at_first()


@task(every=1)
def killed_before_later_ticks(self):
    if not Path("was-killed").exists():
        Path("was-killed").touch()
        die_at_first()


@task(attempts=3, retry_delay=2, ttl=60)
def fails_once(self):
    if (attempt := ticklease.current_tick().attempt) == 1:
        raise KeyError("first")
    return attempt, self.request.retries


@task(attempts=2, ttl=60)
def always_fails(self):
    raise KeyError(ticklease.current_tick().attempt)


@task(ttl=60)
def retries_itself(self):
    raise self.retry(countdown=0)


@task(ttl=60)
def hands_over(self):
    tick = ticklease.current_tick()
    if tick.checkpoint is None:
        tick.save_checkpoint(b"half")
        return tick.hand_over()
    return tick.checkpoint.decode(), tick.attempt


@task(max_hold=1, ttl=1)
def loses_its_lease(self):
    while ticklease.current_tick().is_held():
        time.sleep(0.05)


@task(ttl=60)
def succeeds(self, value):
    return value


@app.task
def callback(value):
    with Path("callbacks").open("a") as file:
        print(value, file=file)


@task(every=None, cron="0 25 * * *")
def misscheduled(self):
    pass
