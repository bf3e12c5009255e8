"""What Check says of a job's targets: who else writes them, and which rows they would lose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from django.utils.translation import gettext_noop

from common.names import first_names
from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.connectors.sql.statements import expand_tables
from engine.errors import SyncError
from engine.findings import Finding
from engine.jobfile import parse_job
from engine.plans import ReadPlan
from engine.schema import TableName
from jobs.models import Job, Mode, TableMapping
from jobs.plans.planner import Planner
from jobs.plans.shared_targets import SHARED_REPLACE, SharedTargets, shares_replace
from jobs.raw_json import raw

FIRST_REPLACE = gettext_noop(
    "The first replace will remove the rows that %(tables)s already holds."
)
_OTHER_JOBS = gettext_noop("Other jobs write %(tables)s too: %(jobs)s.")
_OTHER_PROJECTS = gettext_noop("A job of another project writes %(tables)s too.")


def target_findings(planner: Planner, tables: Sequence[TableMapping]) -> list[Finding]:
    named = [(table, planner.target_name(table)) for table in tables]
    shared = SharedTargets(planner.target, named)
    findings = [
        Finding("error", SHARED_REPLACE, {"table": str(name)})
        for name in dict.fromkeys(name for _table, name in named)
        if shares_replace(shared.writers_of(name))
    ]
    return [*findings, *_first_replaces(planner, named), *_other_writers(planner, tables)]


def _first_replaces(
    planner: Planner, named: Sequence[tuple[TableMapping, TableName]]
) -> Iterator[Finding]:
    job = planner.job
    replaces = [(table, name) for table, name in named if table.mode == Mode.REPLACE]
    replaced = set(
        job.tables.values_list("replaced_target", flat=True) if job.pk and replaces else ()
    )
    filled = [
        name
        for table, name in replaces
        if table.target_in(job) not in replaced and _has_rows(planner.target, name)
    ]
    if filled:
        yield Finding("warning", FIRST_REPLACE, {"tables": _listed(filled)})


def _has_rows(target: Connector, name: TableName) -> bool:
    # It may be missing, or closed to reading.
    with suppress(SyncError):
        return bool(target.sample(ReadPlan(name), 1).rows)
    return False


def _other_writers(planner: Planner, tables: Sequence[TableMapping]) -> Iterator[Finding]:
    """Findings are stored, so they name only the jobs that whoever sees this job may see."""
    job, target = planner.job, planner.target
    ours = defaultdict(list)
    for table in tables:
        ours[table.target_table].append(table)
    others = [
        (other, name)
        for other, name in (*_mapped_writers(job, list(ours)), *_raw_writers(target))
        if name.name in ours and other.pk != job.pk
    ]
    default = target.schemas()[0] if others and target.speaks_sql else ""
    names, hidden = defaultdict(set), set()
    for other, name in others:
        for table in ours[name.name]:
            if (table.target_schema or default) != (name.schema or default):
                continue
            own_name = TableName(table.target_table, table.target_schema)
            if other.project_id == job.project_id:
                names[own_name].add(other.name)
            else:
                hidden.add(own_name)
    by_jobs = defaultdict(list)
    for own_name, jobs in names.items():
        by_jobs[_listed(list(jobs))].append(own_name)
    for listed, written in by_jobs.items():
        yield Finding("warning", _OTHER_JOBS, {"tables": _listed(written), "jobs": listed})
    if hidden:
        yield Finding("warning", _OTHER_PROJECTS, {"tables": _listed(list(hidden))})


def _mapped_writers(job: Job, names: Sequence[str]) -> Iterator[tuple[Job, TableName]]:
    own = job.ends[1]
    address = own.system.address
    namesakes = Datasource.objects.filter(kind=own.kind).only("kind", "settings")
    targets = [each.pk for each in namesakes if each.system.address == address]
    mappings = TableMapping.objects.filter(job__target__in=targets, target_table__in=names)
    fields = ("target_table", "target_schema", "job__name", "job__project")
    for mapping in mappings.select_related("job").only(*fields):
        yield mapping.job, TableName(mapping.target_table, mapping.target_schema)


def _raw_writers(target: Connector) -> Iterator[tuple[Job, TableName]]:
    if not target.speaks_sql:
        return
    database = target.as_database()
    candidates = Job.objects.filter(raw_json__contains=f"{target.plugin}writer")
    for job in candidates.only("name", "project", "raw_json"):
        # A variable may stand where the address or the table should.
        with suppress(SyncError):
            [(_reader, writer)] = raw.plugins(parse_job(job.raw_json))
            for entry in writer.block("parameter").blocks("connection"):
                settings = database.parse_url(entry.text("jdbcUrl"))
                if settings and type(database)(settings).address == database.address:
                    names = map(database.parse_name, expand_tables(entry.texts("table")))
                    yield from ((job, name) for name in names if name)


def _listed(names: Sequence[object]) -> str:
    return ", ".join(first_names(sorted(map(str, names))))
