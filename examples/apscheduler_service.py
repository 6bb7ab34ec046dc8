"""A service that keeps its APScheduler. Start it several times, and each tick still runs once.

Usage: apscheduler_service.py URL [--namespace NAME] [--every SECONDS]
For example, with `pip install . "apscheduler<4"`, the URL sqlite:///tmp/ticks.db needs no server.
"""

import argparse
import logging
import signal
import sys

from apscheduler.schedulers.blocking import BlockingScheduler

import ticklease


def send_reminders(sender: str) -> None:
    """Do the service's work. Nothing here has to know of ticklease, unless it wants the tick."""
    print(f"tick {ticklease.current_tick().at.isoformat()} ran on {sender}", flush=True)


def main() -> None:
    """Run the scheduler until Ctrl-C or SIGTERM."""
    parser = argparse.ArgumentParser()
    parser.add_argument("url")
    parser.add_argument("--namespace", default="example")
    parser.add_argument("--every", type=float, default=5)
    args = parser.parse_args()
    logging.basicConfig()

    with ticklease.connect(args.url, namespace=args.namespace) as client:
        owner = client.info().owner
        job = client.job("reminders", every=args.every)
        scheduler = BlockingScheduler(timezone="UTC")
        scheduler.add_job(
            job.once_per_tick(send_reminders), "interval", seconds=args.every, args=[owner]
        )
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: sys.exit())
        print(f"{owner} is ready", flush=True)
        try:
            scheduler.start()
        finally:
            if scheduler.running:
                scheduler.shutdown()


if __name__ == "__main__":
    main()
