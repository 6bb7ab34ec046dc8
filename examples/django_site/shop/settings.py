"""ticklease needs only its line in `INSTALLED_APPS`."""

import os

INSTALLED_APPS = ["ticklease.django", "shop"]
ROOT_URLCONF = "shop.urls"
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
SECRET_KEY = os.environ.get("SECRET_KEY", "this site signs nothing")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "shop"),
        "ATOMIC_REQUESTS": True,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5, "pool": {"min_size": 4, "max_size": 4}},
    }
}

REPORT_EVERY = os.environ.get("REPORT_EVERY", "1m")
REPORT_TTL = os.environ.get("REPORT_TTL", "30s")
