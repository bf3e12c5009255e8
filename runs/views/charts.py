"""The charts of the overview and of a job's page."""

from collections.abc import Sequence
from datetime import date, timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from common.charts import Bar, Chart, bar_chart, compact
from common.templatetags.parts import duration
from runs.history.overview import Day
from runs.models import Run, Status


def history_link(first: date, last: date, **filters: str) -> str:
    bounds = {"since": f"{first}T00:00", "until": f"{last + timedelta(days=1)}T00:00"}
    return reverse("run-list", query=bounds | filters)


def daily_charts(days: Sequence[Day]) -> dict[str, Chart]:
    runs, rows = [], []
    for day in days:
        label, link = f"{day.day:%m-%d}", history_link(day.day, day.day)
        title = _("%(day)s: %(succeeded)s succeeded, %(failed)s failed, %(unchanged)s nothing new")
        amounts = [(Status.SUCCEEDED.value, day.succeeded), (Status.FAILED.value, day.failed)]
        runs.append(Bar(label, title % vars(day), link, amounts))
        title = _("%(day)s: %(rows)s rows") % {"day": day.day, "rows": f"{day.rows_written:,}"}
        rows.append(Bar(label, title, link, [(Status.SUCCEEDED.value, day.rows_written)]))
    return {"runs": bar_chart(runs, compact), "rows": bar_chart(rows, compact)}


def run_charts(runs: Sequence[Run]) -> dict[str, Chart]:
    """`runs` come newest first. There are no charts until two have started."""
    durations, rows = [], []
    for run in reversed(runs):
        if (span := run.duration) is None:
            continue
        label, link = f"{timezone.localtime(run.queued_at):%m-%d %H:%M}", run.get_absolute_url()
        lead = f"#{run.pk} · {label} · {run.get_status_display()} · "
        seconds, written = span.total_seconds(), run.rows_written or 0
        durations.append(Bar(label, lead + duration(span), link, [(run.status, seconds)]))
        rows.append(Bar(label, f"{lead}{written:,}", link, [(run.status, written)]))
    if len(rows) < 2:
        return {}
    return {"duration": bar_chart(durations, compact), "rows": bar_chart(rows, compact)}
