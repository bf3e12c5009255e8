"""Starting a comparison, and what its page shows of it."""

from collections import Counter
from functools import partial
from typing import Any

from django.db.models import Case, Q, When
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from common.controls import searched
from common.downloads import download
from common.filters import containing
from common.paging import ById, page_of
from common.redirects import show_refusal
from jobs.choices import Verdict
from jobs.models import Job
from runs import actions
from runs.comparison.differences import COUNTS, KINDS, differences_csv, shown_rows
from runs.models import FAILING, Run, Status, TableRun, Trigger
from runs.views.run_requests import queue_and_open
from teams.access import current
from teams.models import Role

_SHOWN_TABLES = 50


@require_POST
def compare(request: HttpRequest, pk: int, table: int | None = None) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    tables = [get_object_or_404(job.tables, pk=table).pk] if table else []
    with show_refusal(request):
        ask = partial(actions.queue_comparison, job, Trigger.PAGE, only_tables=tables)
        return queue_and_open(request, ask)
    return redirect(job)


@require_POST
def repair(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    with show_refusal(request):
        return queue_and_open(request, lambda: actions.repair(run, Trigger.PAGE))
    return redirect(run)


def download_differences(_request: HttpRequest, pk: int, table: int) -> HttpResponseBase:
    found = get_object_or_404(TableRun, run=pk, pk=table)
    return download(differences_csv(found), f"{found.run} differences {table}", "csv", "text/csv")


def comparison_context(request: HttpRequest, run: Run, chosen: TableRun | None) -> dict[str, Any]:
    everything = run.tables.defer("job_json", "publish_json")
    needs_look = Q(status__in=FAILING) | Q(verdict__in=(Verdict.DIFFERENT, Verdict.REPAIRED))
    ranked = everything.order_by(Case(When(needs_look, then=0), default=1), "pk")
    tables = list(ranked.filter(containing("name", searched(request)))[:_SHOWN_TABLES])
    outcomes = list(run.tables.values_list("status", "verdict", "compared"))
    counts = [compared for _status, _verdict, compared in outcomes if compared]
    shown = Counter(v if status == Status.SUCCEEDED else status for status, v, _counts in outcomes)
    focus = chosen or next(
        (table for table in tables if _found(table)), tables[0] if tables else None
    )
    context: dict[str, Any] = {
        "tables": tables,
        "focus": focus,
        "verdicts": [(verdict, shown[verdict]) for verdict in Verdict if shown[verdict]],
        "table_statuses": [(status, shown[status]) for status in Status if shown[status]],
        "totals": {name: sum(each[name] for each in counts) for name in COUNTS} if counts else {},
        "can_repair": not run.is_active and bool(actions.repairable_tables(run)),
    }
    if focus and _found(focus) and current().has(Role.OPERATOR, run.job.project_id):
        context["differences"] = _differences(request, focus)
    return context


def _found(table: TableRun) -> int:
    return sum(table.compared[kind] for kind in KINDS) if table.compared else 0


def _differences(request: HttpRequest, table: TableRun) -> dict[str, Any]:
    assert table.compared
    kind, rows = request.GET.get("kind", ""), table.differences.all()
    page = page_of(rows.filter(kind=kind) if kind in KINDS else rows, request, ById)
    # In a wide table, what differs must not lie far to the right.
    names, key = table.columns, table.compared["key"]
    differing = {place for row in page.items for place in row.cells}
    order = sorted(range(len(names)), key=lambda i: (names[i] not in key, i not in differing))
    return {
        "page": page,
        "rows": shown_rows(page.items, order, len(key)),
        "names": [(names[place], names[place] in key) for place in order],
        "kinds": [(name, KINDS[name], table.compared[name]) for name in KINDS],
        "kind": kind if kind in KINDS else "",
        "found": _found(table),
        "saved": rows.count(),
    }
