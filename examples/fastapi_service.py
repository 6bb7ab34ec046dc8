"""A FastAPI service that reports its database's size once a minute across its replicas.

It finds Postgres through `PGHOST`, `PGUSER`, `PGDATABASE` and the like. In this folder:

    TICKLEASE_URL=postgres://app@db/app uvicorn --workers 2 fastapi_service:app
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from psycopg_pool import AsyncConnectionPool

import ticklease.aio
from ticklease.asgi import Jobs
from ticklease.prometheus import Collector

EVERY = os.environ.get("REPORT_EVERY", "1m")
TTL = os.environ.get("REPORT_TTL", "30s")

pool = AsyncConnectionPool(open=False, min_size=2, check=AsyncConnectionPool.check_connection)
jobs = Jobs(os.environ["TICKLEASE_URL"])
REGISTRY.register(Collector(lambda: jobs.client))


@jobs.job(every=EVERY, ttl=TTL, catch_up="1h", attempts=5, history=1000)
async def report(tick: ticklease.aio.Tick) -> None:
    """Write one row for the tick."""
    async with pool.connection() as connection:
        await connection.execute(
            "create table if not exists reports (tick timestamptz, attempt int, bytes bigint)"
        )
        await connection.execute(
            "insert into reports values (%s, %s, pg_database_size(current_database()))",
            [tick.at, tick.attempt],
        )


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Enter the jobs' lifespan last, so that their work ends before the pool is closed."""
    async with pool, jobs.lifespan(app):
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/reports", status_code=202)
async def report_now() -> None:
    """Ask any replica for an extra report."""
    await jobs.client.trigger("report")


@app.get("/health")
async def health() -> None:
    """Answer without the database."""


@app.get("/metrics")
def metrics() -> Response:
    """Give this process's counts."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
