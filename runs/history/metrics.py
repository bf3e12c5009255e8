"""Figures for Prometheus, of the projects that the token's user sees."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from jobs.models import Job
from runs.history import overview
from runs.models import FAILING, Tally, Worker, live_workers
from teams.access import visible


class _Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        counts = overview.counts()
        yield GaugeMetricFamily("syncdeck_jobs", "Jobs.", counts["jobs"])
        for state in ("failing", "stale", "scheduled"):
            yield GaugeMetricFamily(
                f"syncdeck_jobs_{state}", f"Jobs that are {state}.", counts[state]
            )
        for state in ("running", "waiting"):
            yield GaugeMetricFamily(
                f"syncdeck_runs_{state}", f"Runs that are {state}.", counts[state]
            )
        yield from _totals()
        yield from _jobs()
        alive = live_workers()
        for role in Worker.Role.values:
            count = alive.filter(role=role).count()
            yield GaugeMetricFamily(f"syncdeck_{role}s", f"Live {role}s.", count)


def _totals() -> Iterator[Metric]:
    runs = CounterMetricFamily(
        "syncdeck_runs", "Runs that have ended.", labels=["project", "result"]
    )
    rows = CounterMetricFamily("syncdeck_rows_written", "Rows written.", labels=["project"])
    for project, sums in overview.tally_sums(visible(Tally.objects.all()), "project__name").items():
        rows.add_metric([project], sums.pop("rows_written"))
        for result, count in sums.items():
            runs.add_metric([project, result], count)
    yield from (runs, rows)


def _jobs() -> Iterator[Metric]:
    # Prometheus keeps the label `job` for its own scrape job.
    labels = ["project", "name"]
    success = GaugeMetricFamily(
        "syncdeck_job_last_success_timestamp_seconds", "When it last succeeded.", labels=labels
    )
    failing = GaugeMetricFamily("syncdeck_job_failing", "1 if its last run failed.", labels=labels)
    jobs = visible(Job.objects.exclude(last_status="")).order_by()
    for *names, status, at in jobs.values_list(
        "project__name", "name", "last_status", "last_success_at"
    ):
        failing.add_metric(names, status in FAILING)
        if at:
            success.add_metric(names, at.timestamp())
    yield from (success, failing)


class _WhateverIsAccepted(DefaultContentNegotiation):
    def select_renderer(self, _request: Request, renderers: Any, *_suffix: Any) -> Any:
        return renderers[0], renderers[0].media_type


@extend_schema(exclude=True)
class Metrics(APIView):
    content_negotiation_class = _WhateverIsAccepted

    def get(self, _request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(_Figures()), CONTENT_TYPE_LATEST)
