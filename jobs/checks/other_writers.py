"""The tables that other jobs write, as far as they may be the same as a job's own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Lower

from datasources.models import Datasource
from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.connectors.base import Connector
from engine.datax import jdbc
from engine.datax.jobfile import parse_job, substitute
from engine.errors import SyncError
from engine.overlaps import are_one_target
from engine.plans import Mode
from engine.schema import TableName
from jobs.choices import JobKind
from jobs.models import Job, JobVersion, TableMapping
from jobs.parameters.literals import unescaped
from jobs.parameters.variables import preview_values
from jobs.raw_json import raw
from jobs.spec import JobSpec
lazy from engine.connectors.sql.connector import DatabaseConnector
lazy from engine.connectors.sql.server import ServerConnector

_LOOPBACK = re.compile(r"^(?:localhost|\[::1\])(?=:)")
_MIRROR = f'"mode":"{Mode.MIRROR}"'
_MOST_SEARCHED = 20


@dataclass(frozen=True)
class Written:
    """One table that a job writes. Nothing connects to `system`."""

    job: Job
    system: Connector
    name: TableName
    # A raw job has none.
    table_id: int | None = None


class OtherWriters:
    """It asks `target` only about names that are spelt differently and may be one table."""

    def __init__(
        self,
        job: Job,
        target: Connector,
        names: Sequence[TableName],
        *,
        must_answer: bool = True,
        only_mirrors: bool = False,
    ) -> None:
        self._target, self._namesakes = target, defaultdict(list)
        self._must_answer, self.can_ask = must_answer, target.speaks_sql
        mapped = _mapped(job, target, names, only_mirrors=only_mirrors)
        for each in (*mapped, *(() if only_mirrors else _raw(job, target, names))):
            self._namesakes[_bare(each.name)].append(each)

    def namesakes(self, name: TableName) -> list[Written]:
        """Those that may be the same table, as far as the names alone tell."""
        schema, database, found = _split(name).schema.casefold(), _database(self._target), []
        for each in self._namesakes.get(_bare(name), ()):
            theirs = _split(each.name).schema.casefold()
            if schema and theirs:
                found += [each] * (schema == theirs)
            elif schema or theirs or database == _database(each.system):
                found.append(each)
        return found

    def of(self, name: TableName) -> list[Written]:
        return [each for each in self.namesakes(name) if self.is_same(name, each)]

    def is_same(self, name: TableName, other: Written) -> bool:
        """For one of its `namesakes`."""
        if _database(self._target) == _database(other.system) and str(name) == str(other.name):
            return True
        try:
            return self.can_ask and self._ask(_split(name), _split(other.name), other.system)
        except SyncError as error:
            # A table that this account may not look at is not one that it writes.
            if not (error.transient or error.setting):
                return False
            if self._must_answer:
                raise
            self.can_ask = False
            return False

    def _ask(self, name: TableName, theirs: TableName, system: Connector) -> bool:
        target, own_database, database = self._target, _database(self._target), _database(system)
        if own_database != database:
            # Only where a schema is a database can one be reached from another.
            if target.schemas()[0] != own_database:
                return False
            theirs = replace(theirs, schema=theirs.schema or database)
        return are_one_target(target, name, theirs)


def usual_name(spec: JobSpec, name: TableName) -> TableName:
    """With the values that a run would fill in now, where it has them all."""
    return TableName(_filled(spec, name.name), _filled(spec, name.schema))


def raw_targets(job: Job, spec: JobSpec) -> Iterator[Written]:
    """Those that its writer names. A parameter with no default may hide one."""
    with suppress(SyncError):
        _reader, writer = raw.plugins(parse_job(spec.raw_json))[0]
        kind = KIND_OF_PLUGIN.get(writer.text("name").removesuffix("writer"))
        if not (kind and issubclass(dialect := connector_class(kind), DatabaseConnector)):
            return
        for entry in jdbc.connections(writer.block("parameter")):
            url, *tables = (_filled(spec, each) for each in (entry.text("jdbcUrl"), *entry.tables))
            if settings := dialect.parse_url(url):
                database = dialect(settings)
                names = filter(None, map(database.parse_name, tables))
                yield from (Written(job, database, name) for name in names)


def _filled(spec: JobSpec, text: str) -> str:
    with suppress(SyncError):
        return unescaped(substitute(text, preview_values(spec))) if "$" in text else text
    return text


def _database(system: Connector) -> str:
    return system.settings.get("database", "")


def _split(name: TableName) -> TableName:
    schema, dot, rest = name.name.partition(".")
    return TableName(rest, schema) if dot and rest and not name.schema else name


def _bare(name: TableName) -> str:
    return name.name.rpartition(".")[2].casefold()


def _site(system: Connector) -> str:
    """Where it is, as far as that can be told without connecting."""
    if isinstance(system, ServerConnector):
        return _LOOPBACK.sub("127.0.0.1", system.authority.casefold())
    return system.server_id() if system.speaks_sql else system.address


def _current_versions() -> QuerySet[JobVersion]:
    return JobVersion.objects.filter(number=F("job__version"))


def _mapped(
    job: Job, target: Connector, names: Sequence[TableName], *, only_mirrors: bool
) -> Iterator[Written]:
    site, of_kind = _site(target), Datasource.objects.filter(kind=target.kind)
    systems = {each.pk: each.system for each in of_kind.only("kind", "settings")}
    here = [pk for pk, system in systems.items() if _site(system) == site]
    # SQLite folds only ASCII letters.
    alike = Q(folded__in=set(map(_bare, names))) | Q(target_table__in={n.name for n in names})
    alike |= Q(target_table__contains=".") | Q(target_table__contains="$")
    mappings = TableMapping.objects.filter(job__target__in=here).exclude(job=job.pk or 0)
    if only_mirrors:
        # So that an import of 500 jobs does not read each one's spec 500 times.
        mirroring = _current_versions().filter(job__target__in=here, spec_json__contains=_MIRROR)
        mappings = mappings.filter(job__in=mirroring.values("job"))
    found = mappings.alias(folded=Lower("target_table")).filter(alike)
    rows = list(found.values_list("pk", "job", "target_table", "target_schema"))
    jobs = Job.objects.defer("findings").in_bulk({row[1] for row in rows})
    for pk, job_id, table, schema in rows:
        if (other := jobs.get(job_id)) and other.target_id in systems:
            name = TableName(table, schema)
            name = usual_name(other.spec, name) if "$" in str(name) else name
            yield Written(other, systems[other.target_id], name, pk)


def _raw(job: Job, target: Connector, names: Sequence[TableName]) -> Iterator[Written]:
    if not target.speaks_sql:
        return
    current = _current_versions().filter(job__kind=JobKind.RAW)
    writers = current.filter(spec_json__contains=f"{target.plugin}writer").exclude(job=job.pk or 0)
    words = set(map(_bare, names))
    if len(words) <= _MOST_SEARCHED and all(re.fullmatch(r"\w+", w, re.ASCII) for w in words):
        writers = writers.filter(reduce(or_, (Q(spec_json__icontains=w) for w in (*words, "$"))))
    for version in writers.select_related("job"):
        written = raw_targets(version.job, version.spec)
        yield from (each for each in written if _site(each.system) == _site(target))
