"""A Celery service that reports its database's size once a minute, with a beat on every replica.

It finds Postgres through `PGHOST`, `PGUSER`, `PGDATABASE` and the like. In this folder:

    export BROKER_URL=redis://cache TICKLEASE_URL=redis://cache
    celery --app celery_service worker --beat
"""

import os

import psycopg
from celery import Celery

import ticklease
from ticklease.celery import OncePerTick

SECONDS = float(os.environ.get("REPORT_SECONDS", "60"))
TTL = os.environ.get("REPORT_TTL", "30s")

app = Celery(broker=os.environ["BROKER_URL"], backend=os.environ["BROKER_URL"])
app.conf.ticklease = {"url": os.environ["TICKLEASE_URL"]}
app.conf.beat_schedule = {"report": {"task": "celery_service.report", "schedule": SECONDS}}


@app.task(
    base=OncePerTick, ticklease={"ttl": TTL, "catch_up": "1h", "attempts": 5, "history": 1000}
)
def report() -> str:
    """Write one row for the tick."""
    tick = ticklease.current_tick()
    with psycopg.connect(connect_timeout=5) as connection:
        connection.execute(
            "create table if not exists reports (tick timestamptz, attempt int, bytes bigint)"
        )
        connection.execute(
            "insert into reports values (%s, %s, pg_database_size(current_database()))",
            [tick.at, tick.attempt],
        )
    return tick.at.isoformat()
