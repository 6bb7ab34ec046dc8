"""Nightly billing, with no table of its own. Start it on each replica: every day is billed once.

Usage: billing.py URL PAYMENTS_URL [--metrics-port PORT]
For example: billing.py postgres://app@db/app https://payments.internal/charges

At 03:00 in Paris it posts that day's 40 pages of accounts to the payment service. Nights that were
missed are billed in order, a night that is cut short goes on from its page, and a night that fails
is tried again. `ticklease history billing` shows what happened, and `ticklease trigger billing
--at TIME` bills a night that has failed for good. test_billing.py is its unit test.
"""

import argparse
import json
import logging
import signal
import sys
import threading
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import ticklease

PAGES = 40
ZONE = ZoneInfo("Europe/Paris")

log = logging.getLogger("billing")


@dataclass(frozen=True)
class Settings:
    """When the service bills, and how long it keeps trying."""

    cron: str = "0 3 * * *"
    catch_up: str = "7d"
    retry_delay: str = "10m"
    ttl: str = "30s"


@dataclass(frozen=True)
class Charge:
    """One page of one night's accounts."""

    tick: datetime
    page: int

    @property
    def day(self) -> date:
        """The day in Paris. A tick is in UTC, where it may be another."""
        return self.tick.astimezone(ZONE).date()


def start_billing(
    client: ticklease.Client, pay: Callable[[Charge], None], settings: Settings
) -> ticklease.Running:
    """Bill in the background each night that this replica wins."""

    def bill(tick: ticklease.Tick) -> None:
        first_page = int(tick.checkpoint or 0)
        log.info("billing %s from page %d, attempt %d", tick.at, first_page, tick.attempt)
        for page in range(first_page, PAGES):
            if tick.is_stopping():
                return tick.hand_over()  # another replica goes on from this page
            pay(Charge(tick.at, page))
            tick.save_checkpoint(b"%d" % (page + 1))

    job = client.job(
        "billing",
        cron=settings.cron,
        tz=ZONE.key,
        catch_up=settings.catch_up,
        attempts=6,
        retry_delay=settings.retry_delay,
        checkpoint_per_tick=True,
        history=400,
        ttl=settings.ttl,
    )
    return job.start(bill)


class PaymentError(Exception):
    """The payment service has not confirmed a charge."""


@dataclass(frozen=True)
class PaymentService:
    """The payment service's HTTP API."""

    url: str
    replica: str

    def pay(self, charge: Charge) -> None:
        """Charge one page of accounts."""
        body = {"day": str(charge.day), "page": charge.page, "tick": charge.tick.isoformat()}
        headers = {
            "Content-Type": "application/json",
            "User-Agent": f"billing {self.replica}",
            # A replica that dies between a charge and its checkpoint has that page sent again.
            "Idempotency-Key": f"{charge.day}/{charge.page}",
        }
        request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
        try:
            urllib.request.urlopen(request, timeout=10).close()
        except OSError as error:
            raise PaymentError(f"page {charge.page} of {charge.day} was not charged") from error


def serve_metrics(client: ticklease.Client, port: int) -> int:
    """Serve Prometheus's text on loopback in the background, and give the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                metrics = client.metrics()
            except ticklease.ClosedError:
                return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "Shutting down")
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(
                f"billing_missed_nights_total {metrics.missed_ticks}\n"
                f"billing_failed_attempts_total {metrics.failures}\n"
                f"billing_owed_nights {metrics.owed_ticks}\n".encode()
            )

        def log_message(self, format: str, *args: object) -> None:
            log.debug(format, *args)

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def main() -> None:
    """Bill until Ctrl-C or SIGTERM."""
    parser = argparse.ArgumentParser(description="Bills each day's accounts once.")
    parser.add_argument("url", help="the database that the replicas share")
    parser.add_argument("payments_url", help="where the charges are posted")
    parser.add_argument("--namespace", default="example")
    parser.add_argument("--metrics-port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--cron", default=Settings.cron, help="to try it out: '*/5 * * * * *'")
    parser.add_argument("--catch-up", default=Settings.catch_up, help="how long a night is owed")
    parser.add_argument("--retry-delay", default=Settings.retry_delay, help="the first wait")
    parser.add_argument("--ttl", default=Settings.ttl, help="how long a dead replica is waited for")
    args = parser.parse_args()
    settings = Settings(args.cron, args.catch_up, args.retry_delay, args.ttl)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s: %(message)s")

    # Leaving the block stops the loop, and waits until the page under way has been charged.
    with ticklease.connect(args.url, namespace=args.namespace) as client:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: sys.exit())
        replica = client.info().owner
        port = serve_metrics(client, args.metrics_port)
        running = start_billing(client, PaymentService(args.payments_url, replica).pay, settings)
        print(f"{replica} is ready, with metrics at http://127.0.0.1:{port}/metrics", flush=True)
        running.wait()


if __name__ == "__main__":
    main()
