"""Run these with `python manage.py test`."""

from django.test import TestCase, TransactionTestCase, override_settings

from ticklease.django import get_client, get_job, start, stop

from .jobs import report
from .models import Report


class OneRun(TestCase):
    """The work runs on the test's thread, inside its transaction."""

    def test_a_report_is_for_its_tick(self) -> None:
        """The tick is claimed in the test database."""
        with get_job("shop.report").force_tick() as tick:
            report(tick)
        self.assertEqual(Report.objects.get().tick, tick.at)


@override_settings(TICKLEASE={"URL": "memory://shop?now=2027-01-01T00:00:30Z"})
class ManyRuns(TransactionTestCase):
    """The work runs on threads of its own, and the test moves the time."""

    def test_there_is_a_report_for_each_minute(self) -> None:
        """Ten minutes pass at once."""
        start()
        self.addCleanup(stop)
        get_client().advance("10m")
        minutes = [one.tick.minute for one in Report.objects.order_by("tick")]
        self.assertEqual(minutes, list(range(1, 11)))
