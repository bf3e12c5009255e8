"""What Check says of a job's targets: who else writes them, and which rows they would lose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from django.utils.translation import gettext_noop

from common.names import first_names
from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.findings import Finding
from engine.plans import Mode, ReadPlan
from engine.schema import TableName
from jobs.checks.mirrors import Ownership
from jobs.models import Job
from jobs.plans.planner import Planner
from jobs.plans.shared_targets import SHARED_REPLACE, SharedTargets, shares_replace, sharing_refusal
from jobs.spec import TableSpec

FIRST_REPLACE = gettext_noop(
    "The first replace will remove the rows that %(tables)s already holds."
)
_OTHER_JOBS = gettext_noop("Other jobs write %(tables)s too: %(jobs)s.")
_OTHER_PROJECTS = gettext_noop("A job of another project writes %(tables)s too.")


def target_findings(planner: Planner, job: Job, tables: Sequence[TableSpec]) -> list[Finding]:
    named = [(table, planner.target_name(table)) for table in tables]
    shared = SharedTargets(planner.target, named)
    findings = []
    for name in dict.fromkeys(name for _table, name in named):
        if shares_replace(writers := shared.writers_of(name)):
            findings.append(Finding("error", SHARED_REPLACE, {"table": str(name)}))
        elif refusal := sharing_refusal(name, writers):
            findings.append(Finding.of(refusal))
    return [*findings, *_first_replaces(planner, named), *_other_writers(planner, job, named)]


def _first_replaces(
    planner: Planner, named: Sequence[tuple[TableSpec, TableName]]
) -> Iterator[Finding]:
    replaces = [(table, name) for table, name in named if table.mode == Mode.REPLACE]
    replaced = {mapping.replaced_target for mapping in planner.mappings.values()}
    filled = [
        name
        for table, name in replaces
        if planner.target_key(table) not in replaced and has_rows(planner.target, name)
    ]
    if filled:
        yield Finding("warning", FIRST_REPLACE, {"tables": _listed(filled)})


def has_rows(target: Connector, name: TableName) -> bool:
    # It may be missing, or closed to reading.
    with suppress(SyncError):
        return bool(target.sample(ReadPlan(name), 1).rows)
    return False


def _other_writers(
    planner: Planner, job: Job, named: Sequence[tuple[TableSpec, TableName]]
) -> Iterator[Finding]:
    ownership = Ownership.of(job, planner, [name for _table, name in named])
    names, hidden = defaultdict(set), set()
    for table, name in named:
        if refusal := ownership.refusal(name, is_mirror=table.mode == Mode.MIRROR):
            yield Finding.of(refusal, table=str(table))
            continue
        for other in ownership.others.of(name):
            if ownership.may_name(other.job):
                names[table.target].add(other.job.name)
            else:
                hidden.add(table.target)
    by_jobs = defaultdict(list)
    for own_name, jobs in names.items():
        by_jobs[_listed(list(jobs))].append(own_name)
    for listed, written in by_jobs.items():
        yield Finding("warning", _OTHER_JOBS, {"tables": _listed(written), "jobs": listed})
    if hidden:
        yield Finding("warning", _OTHER_PROJECTS, {"tables": _listed(list(hidden))})


def _listed(names: Sequence[object]) -> str:
    return ", ".join(first_names(sorted(map(str, names))))
