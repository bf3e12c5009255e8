"""The home page, and the workers."""

from collections import defaultdict

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from datasources.models import Datasource
from jobs.models import Job
from runs.history import overview
from runs.models import Run, Status, Worker, live_workers
from runs.queue.wait_reasons import waiting_for
from runs.views.charts import daily_charts, history_link
from teams.access import visible


def home(request: HttpRequest) -> HttpResponse:
    counts = overview.counts()
    if not counts["jobs"]:
        datasources = visible(Datasource.objects.all()).count()
        return render(request, "runs/welcome.html", {"datasources": datasources})
    days, active = overview.last_days(), overview.active_runs()
    reasons, span = waiting_for(active), (days[0].day, days[-1].day)
    alive = set(live_workers().values_list("role", flat=True))
    failures = overview.failures() if counts["failing"] else []
    context = {
        "counts": counts,
        "failures": failures,
        "other_failures": counts["failing"] - sum(each.jobs for each in failures),
        "is_paused": not counts["scheduled"]
        and visible(Job.objects.filter(schedule__paused=True)).exists(),
        "stale": overview.stalest() if counts["stale"] else [],
        "active": [(run, reasons.get(run.pk, "")) for run in active],
        "due": overview.next_due(),
        "charts": daily_charts(days),
        "totals": {
            name: sum(getattr(day, name) for day in days)
            for name in ("succeeded", "failed", "rows_written")
        },
        "links": {name: history_link(*span, status=name) for name in ("published", "failing")},
        "lacks_worker": counts["waiting"] and Worker.Role.WORKER not in alive,
        "lacks_scheduler": counts["scheduled"] and Worker.Role.SCHEDULER not in alive,
    }
    return render(request, "runs/overview.html", context)


def workers(request: HttpRequest) -> HttpResponse:
    running = Run.objects.filter(status=Status.RUNNING)
    busy = list(running.values_list("worker", flat=True))
    runs = defaultdict(list)
    for run in visible(running, "job__project").select_related("job"):
        runs[run.worker].append(run)
    rows = [(each, busy.count(each.name), runs[each.name]) for each in Worker.objects.all()]
    return render(request, "runs/workers.html", {"rows": rows})
