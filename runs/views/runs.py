"""The history, and one run."""

from collections import Counter
from typing import Any

from django.db.models import Case, Q, When
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.controls import Control, filter_controls, searched
from common.downloads import download
from common.filters import containing, matching
from common.paging import ById, LatestQueuedFirst, page_of
from common.redirects import show_refusal
from datasources.models import Datasource
from jobs.models import Job
from runs import actions
from runs.history.filters import RunFilter, listed_runs
from runs.history.logs import log_length, whole_log
from runs.history.rejects import rejects_csv, value_names
from runs.models import FAILING, GOOD, Run, Status, TableRun, Trigger
from runs.queue.wait_reasons import waiting_for
from runs.views.comparisons import comparison_context
from runs.views.run_requests import queue_and_open
from teams.access import current, visible
from teams.models import Role

_SHOWN_TABLES = 50
_SUGGESTED_JOBS = 200
_URGENT = (*FAILING, Status.WITH_REJECTS, Status.RUNNING)


class _Rejects(ById):
    """For a page that has another list with pages."""

    cursor_query_param = "rejects"


def history(request: HttpRequest) -> HttpResponse:
    runs = listed_runs()
    everything = Control("all", _("Also those with nothing new"), "all" in request.GET, "checkbox")
    if not (everything.value or request.GET.get("status") or request.GET.get("quiet")):
        runs = runs.filter(quiet=False)
    filters = RunFilter(request.GET, runs)
    page = page_of(matching(filters), request, LatestQueuedFirst)
    fields = filter_controls(filters) | {"quiet": everything}
    names = visible(Job.objects.all()).values_list("name", flat=True)
    fields["job"].suggestions = list(names[:_SUGGESTED_JOBS])
    context = {
        "page": page,
        "fields": fields,
        "filtered": any(field.value for field in fields.values()),
        "active": any(run.is_active for run in page.items),
    }
    return render(request, "runs/list.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("job"), pk=pk)
    counts = Counter(run.tables.values_list("status", flat=True))
    tables = _tables(run, searched(request), counts.total())
    wanted = request.GET.get("table", "")
    chosen = (
        run.tables.filter(pk=wanted).first() if wanted.isdecimal() and len(wanted) < 19 else None
    )
    # Unless one is chosen, the table that most needs a look.
    focus = chosen or max(
        tables, key=lambda table: (bool(table.rows_rejected), bool(table.cause)), default=None
    )
    start, end = (chosen.log_start or 0, chosen.log_end) if chosen else (0, None)
    retry = last if (last := run.last_try) != run else None
    context: dict[str, Any] = {
        "run": run,
        "tables": tables,
        "table_count": counts.total(),
        "table_statuses": [(status, counts[status]) for status in Status if counts[status]],
        "parameters": run.shown_parameters.items(),
        "chosen": chosen,
        "focus": focus,
        "log": {"start": start, "end": end, "length": end or log_length(run)},
        "waits": waiting_for([retry or run]).get((retry or run).pk),
        "retry": retry,
        "awaits_commit": run.stop_requested
        and any(each.committing and each.is_active for each in tables),
        "is_partly_done": run.can_retry and any(counts[status] for status in GOOD),
    }
    if run.status in FAILING:
        held = run.tables.exclude(shrinkage=None).values_list("name", "shrinkage")
        context["shrunk"] = shrunk = list(held)
        context["may_shrink"] = shrunk and actions.shrunk_tables(run)
    if not run.is_load:
        context |= comparison_context(request, run, chosen)
        focus = context["focus"]
    if focus and focus.rows_rejected and current().has(Role.OPERATOR, run.job.project_id):
        # A database's rows all come from the table itself.
        ends = Datasource.objects.filter(pk=run.source_id or 0)
        is_database = any(each.system.speaks_sql for each in ends)
        context |= {
            "page": page_of(
                focus.rejects.all(), request, _Rejects if "differences" in context else ById
            ),
            "has_sources": not is_database and focus.rejects.exclude(source="").exists(),
            "saved_rejects": focus.rejects.count(),
            "value_names": value_names(focus),
        }
    return render(request, "runs/detail.html" if run.is_load else "runs/comparison.html", context)


def _tables(run: Run, search: str, count: int) -> list[TableRun]:
    """In their order; of more than can be shown, first those that need a look."""
    tables = run.tables.defer("job_json", "publish_json", "columns")
    if count > _SHOWN_TABLES:
        tables = tables.order_by(Case(When(Q(status__in=_URGENT), then=0), default=1), "pk")
    return list(tables.filter(containing("name", search))[:_SHOWN_TABLES])


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    with show_refusal(request):
        actions.request_stop(run)
    return redirect(run)


@require_POST
def again(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    with show_refusal(request):
        return queue_and_open(request, lambda: actions.run_again(run, Trigger.PAGE))
    return redirect(run)


@require_POST
def anyway(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    with show_refusal(request):
        return queue_and_open(request, lambda: actions.run_anyway(run, Trigger.PAGE))
    return redirect(run)


def download_log(_request: HttpRequest, pk: int) -> HttpResponseBase:
    run = get_object_or_404(Run, pk=pk)
    return download(whole_log(run), str(run), "log", "text/plain")


def download_rejects(_request: HttpRequest, pk: int, table: int) -> HttpResponseBase:
    found = get_object_or_404(TableRun, run=pk, pk=table)
    return download(rejects_csv(found), f"{found.run} rejects {table}", "csv", "text/csv")
