"""How many of a target's rows a mirror would remove, told before it does."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread

from django.utils.translation import gettext_noop

from engine.connectors.sql.shrinkage import count_rows
from engine.errors import SyncError
from engine.events import Compared
from engine.findings import Finding
from engine.jobjson import Document, comparison_json
from engine.plans import CopyPlan, Deletes
from jobs.checks.targets import has_rows
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
lazy from engine.comparison.job import compare
lazy from engine.comparison.plans import key_plan

# For all the tables of a job together, since somebody is waiting for the page.
COUNTING_SECONDS = 8

_REMOVES = gettext_noop(
    "The first run will remove %(removed)s of the %(rows)s rows that %(table)s holds, "
    "because the source does not have them."
)
_FLAGS = gettext_noop(
    "The first run will flag %(removed)s of the %(rows)s rows of %(table)s as deleted, "
    "because the source does not have them."
)
_AT_LEAST = gettext_noop(
    "The first run will delete at least %(removed)s of the %(rows)s rows of %(table)s, "
    "because the source has fewer. Their keys could not be compared in time."
)
_UNCOUNTED = gettext_noop(
    "The first run will delete the rows of %(table)s that the source does not have. "
    "They could not be counted here."
)
FIRST_RUN_TEMPLATES = (_REMOVES, _FLAGS, _AT_LEAST, _UNCOUNTED)


@dataclass(frozen=True)
class Removal:
    plan: CopyPlan
    rows: int = 0
    removed: int = 0
    # Otherwise `removed` is only the least that it can be.
    is_exact: bool = False

    @property
    def finding(self) -> Finding | None:
        """None if no row will go."""
        if not self.is_exact:
            template = _AT_LEAST if self.removed else _UNCOUNTED
        elif self.removed:
            template = _FLAGS if self.plan.write.mirror.deletes is Deletes.FLAG else _REMOVES
        else:
            return None
        counts = {"removed": f"{self.removed:,}", "rows": f"{self.rows:,}"}
        return Finding("warning", template, counts | {"table": str(self.plan.write.table)})


def first_run_findings(
    planner: Planner, mirrors: Sequence[tuple[TableSpec, CopyPlan]]
) -> Iterator[Finding]:
    deadline = time.monotonic() + COUNTING_SECONDS
    for table, plan in mirrors:
        planner, noted = planner.of(table), planner.mappings.get(table.id)
        if not (noted and noted.swept_at) and (found := removal(planner, plan, deadline).finding):
            yield Finding(found.level, found.template, found.values, table=str(table))


def removal(planner: Planner, plan: CopyPlan, deadline: float) -> Removal:
    source, target = planner.source, planner.target
    if not has_rows(target, plan.write.table):
        return Removal(plan, is_exact=True)
    if time.monotonic() > deadline:
        return Removal(plan)
    with suppress(SyncError):
        keys = key_plan(source, target, plan) or plan
        try:
            totals = _compare(comparison_json(source, target, keys, most_rows=0), deadline)
        except TimeoutError:
            return _by_counts(planner, plan)
        return Removal(plan, totals.target_rows, totals.extra, is_exact=True)
    return Removal(plan)


def _compare(document: Document, deadline: float) -> Compared:
    """In a thread, which is left behind if a server keeps it waiting for its first rows."""
    result = Future[Compared]()

    def work() -> None:
        try:
            result.set_result(compare(document, lambda _row: None, lambda: not result.cancelled()))
        except Exception as error:
            if result.set_running_or_notify_cancel():
                result.set_exception(error)

    Thread(target=work, daemon=True).start()
    try:
        return result.result(deadline - time.monotonic())
    finally:
        result.cancel()


def _by_counts(planner: Planner, plan: CopyPlan) -> Removal:
    if not planner.source.speaks_sql:
        return Removal(plan)
    source, target = planner.source.as_database(), planner.target.as_database()
    table = target.describe(plan.write.table)
    own = target.live_rows(table, plan.write.mirror)
    with target.browsing():
        rows = count_rows(target, table.name, own)
    with source.browsing():
        [(coming,)] = source.execute(source.select(plan.read, ["count(*)"]))
    return Removal(plan, rows, max(rows - int(coming), 0))
