"""The billing service's unit test: a month on a store whose time the test moves."""

import uuid
from datetime import date, datetime, timedelta, timezone

import ticklease
from billing import PAGES, ZONE, Charge, PaymentError, Settings, start_billing


def march(day: int, hour: int, minute: int = 0) -> datetime:
    return datetime(2027, 3, day, hour, minute, tzinfo=ZONE)


def test_each_day_of_march_is_billed_once_through_outages_and_the_clock_change() -> None:
    now = datetime(2027, 3, 1, tzinfo=timezone.utc)
    url = f"memory://{uuid.uuid4().hex}?now={now:%FT%TZ}"
    charged: list[tuple[date, int]] = []
    payments_are_up = True

    def pay(charge: Charge) -> None:
        if not payments_are_up:
            raise PaymentError("the payment service is down")
        charged.append((charge.day, charge.page))

    with ticklease.connect(url, owner="a") as a, ticklease.connect(url, owner="b") as b:

        def advance_to(time: datetime) -> None:
            nonlocal now
            a.advance(time - now)
            now = time.astimezone(timezone.utc)

        with start_billing(a, pay, Settings()), start_billing(b, pay, Settings()):
            advance_to(march(9, 12))
        advance_to(march(12, 12))  # no replica is up for three nights

        with start_billing(a, pay, Settings()), start_billing(b, pay, Settings()):
            advance_to(march(20, 0))
            payments_are_up = False
            advance_to(march(20, 4, 40))
            payments_are_up = True
            advance_to(march(31, 12))  # the clocks go forward on the 28th
        history = a.history("billing")[::-1]

    assert charged == [(date(2027, 3, day), page) for day in range(1, 32) for page in range(PAGES)]

    nights = [entry for entry in history if entry.outcome == "success"]
    assert [night.tick for night in nights] == [march(day, 3) for day in range(1, 32)]
    assert nights[27].tick - nights[26].tick == timedelta(hours=23)
    assert [(night.cause, night.started) for night in nights[9:13]] == [
        *[("catch_up", march(12, 12))] * 3,
        ("schedule", march(13, 3)),
    ]
    assert [(e.started, e.outcome) for e in history if e.tick == march(20, 3)] == [
        (march(20, 3, 0), "failure"),
        (march(20, 3, 10), "failure"),
        (march(20, 3, 30), "failure"),
        (march(20, 4, 10), "failure"),
        (march(20, 5, 30), "success"),
    ]
