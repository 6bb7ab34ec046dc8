"""Visits, and the reports about them."""

from django.db import models


class Visit(models.Model):
    """One request for the front page."""

    at = models.DateTimeField(auto_now_add=True)


class Report(models.Model):
    """The number of visits up to a tick."""

    tick = models.DateTimeField()
    attempt = models.IntegerField()
    visits = models.IntegerField()
