"""The installed app. It finds the jobs and checks them, but runs none and connects to nothing."""

from django.apps import AppConfig
from django.core import checks
from django.utils.module_loading import autodiscover_modules

from ._checks import check_jobs, check_settings


class TickleaseConfig(AppConfig):
    """Imports each installed app's `jobs` module."""

    name = "ticklease.django"
    label = "ticklease"

    def ready(self) -> None:
        """Find the jobs, and register the checks."""
        autodiscover_modules("jobs")
        checks.register(check_settings, "ticklease")
        checks.register(check_jobs, "ticklease")
