"""What Check says of a job's targets: who else writes them, and which rows they would lose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from django.db.models import F
from django.utils.translation import gettext_noop

from common.names import first_names
from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.datax import jdbc
from engine.datax.jobfile import parse_job
from engine.errors import SyncError
from engine.findings import Finding
from engine.plans import Mode, ReadPlan
from engine.schema import TableName
from jobs.choices import JobKind
from jobs.models import Job, JobVersion, TableMapping
from jobs.plans.planner import Planner
from jobs.plans.shared_targets import SHARED_REPLACE, SharedTargets, shares_replace
from jobs.raw_json import raw
from jobs.spec import JobSpec, TableSpec
from jobs.versions.references import datasource_of

FIRST_REPLACE = gettext_noop(
    "The first replace will remove the rows that %(tables)s already holds."
)
_OTHER_JOBS = gettext_noop("Other jobs write %(tables)s too: %(jobs)s.")
_OTHER_PROJECTS = gettext_noop("A job of another project writes %(tables)s too.")


def target_findings(planner: Planner, job: Job, tables: Sequence[TableSpec]) -> list[Finding]:
    named = [(table, planner.target_name(table)) for table in tables]
    shared = SharedTargets(planner.target, named)
    findings = [
        Finding("error", SHARED_REPLACE, {"table": str(name)})
        for name in dict.fromkeys(name for _table, name in named)
        if shares_replace(shared.writers_of(name))
    ]
    return [*findings, *_first_replaces(planner, named), *_other_writers(planner, job, tables)]


def _first_replaces(
    planner: Planner, named: Sequence[tuple[TableSpec, TableName]]
) -> Iterator[Finding]:
    replaces = [(table, name) for table, name in named if table.mode == Mode.REPLACE]
    replaced = {mapping.replaced_target for mapping in planner.mappings.values()}
    filled = [
        name
        for table, name in replaces
        if planner.target_key(table) not in replaced and _has_rows(planner.target, name)
    ]
    if filled:
        yield Finding("warning", FIRST_REPLACE, {"tables": _listed(filled)})


def _has_rows(target: Connector, name: TableName) -> bool:
    # It may be missing, or closed to reading.
    with suppress(SyncError):
        return bool(target.sample(ReadPlan(name), 1).rows)
    return False


def _other_writers(planner: Planner, job: Job, tables: Sequence[TableSpec]) -> Iterator[Finding]:
    """Findings are stored, so they name only the jobs that whoever sees this job may see."""
    spec, target = planner.spec, planner.target
    ours = defaultdict(list)
    for table in tables:
        ours[table.target_table].append(table)
    others = [
        (other, name)
        for other, name in (*_mapped_writers(spec, list(ours)), *_raw_writers(target))
        if name.name in ours and other.pk != job.pk
    ]
    default = target.schemas()[0] if others and target.speaks_sql else ""
    names, hidden = defaultdict(set), set()
    for other, name in others:
        for table in ours[name.name]:
            if (table.target_schema or default) != (name.schema or default):
                continue
            if other.project_id == spec.project_id:
                names[table.target].add(other.name)
            else:
                hidden.add(table.target)
    by_jobs = defaultdict(list)
    for own_name, jobs in names.items():
        by_jobs[_listed(list(jobs))].append(own_name)
    for listed, written in by_jobs.items():
        yield Finding("warning", _OTHER_JOBS, {"tables": _listed(written), "jobs": listed})
    if hidden:
        yield Finding("warning", _OTHER_PROJECTS, {"tables": _listed(list(hidden))})


def _mapped_writers(spec: JobSpec, names: Sequence[str]) -> Iterator[tuple[Job, TableName]]:
    own = datasource_of(spec.target)
    address = own.system.address
    namesakes = Datasource.objects.filter(kind=own.kind).only("kind", "settings")
    targets = [each.pk for each in namesakes if each.system.address == address]
    mappings = TableMapping.objects.filter(job__target__in=targets, target_table__in=names)
    fields = ("target_table", "target_schema", "job__name", "job__project")
    for mapping in mappings.select_related("job").only(*fields):
        assert mapping.job
        yield mapping.job, TableName(mapping.target_table, mapping.target_schema)


def _raw_writers(target: Connector) -> Iterator[tuple[Job, TableName]]:
    if not target.speaks_sql:
        return
    database = target.as_database()
    current = JobVersion.objects.filter(job__kind=JobKind.RAW, number=F("job__version"))
    for each in current.filter(spec_json__contains=f"{target.plugin}writer").select_related("job"):
        # A variable may stand where the address or the table should.
        with suppress(SyncError):
            [(_reader, writer)] = raw.plugins(parse_job(each.spec.raw_json))
            for entry in jdbc.connections(writer.block("parameter")):
                settings = database.parse_url(entry.text("jdbcUrl"))
                if settings and type(database)(settings).address == database.address:
                    names = map(database.parse_name, entry.tables)
                    yield from ((each.job, name) for name in names if name)


def _listed(names: Sequence[object]) -> str:
    return ", ".join(first_names(sorted(map(str, names))))
