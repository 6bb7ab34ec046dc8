"""The pages."""

from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from ticklease.django import get_job

from .models import Visit


def front(request: HttpRequest) -> JsonResponse:
    """Count this visit."""
    Visit.objects.create()
    return JsonResponse({"visits": Visit.objects.count()})


@require_POST
def report_now(request: HttpRequest) -> JsonResponse:
    """Ask any replica for an extra report, once this request's writes can be seen."""
    transaction.on_commit(get_job("shop.report").trigger)
    return JsonResponse({}, status=202)


@transaction.non_atomic_requests
def health(request: HttpRequest) -> JsonResponse:
    """Answer without the database."""
    return JsonResponse({})


urlpatterns = [path("", front), path("reports", report_now), path("health", health)]
