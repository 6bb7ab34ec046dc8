"""ticklease finds this module by its name."""

from django.conf import settings
from django.db import transaction

from ticklease import Tick
from ticklease.django import job

from .models import Report, Visit


@job(every=settings.REPORT_EVERY, ttl=settings.REPORT_TTL, catch_up="1h", attempts=5, history=1000)
@transaction.atomic
def report(tick: Tick) -> None:
    """Count the visits up to the tick, which is in the past if the site has been down."""
    visits = Visit.objects.filter(at__lte=tick.at).count()
    Report.objects.create(tick=tick.at, attempt=tick.attempt, visits=visits)
