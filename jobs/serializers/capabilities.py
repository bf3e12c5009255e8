"""What a job asks of its datasources that they cannot do. Nothing here connects."""

from typing import Any

from django.utils.translation import gettext as _

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.plans import Origin
from jobs.plans.shared_targets import shard_problems, shared_replaces
from jobs.spec import JobSpec, TableSpec
from jobs.versions.references import datasource_of, ends_of

Problems = dict[str, Any]


def end_problems(spec: JobSpec, *ends: str) -> Problems:
    """`ends` are "source", "target" or both."""
    problems = {}
    for name in ends:
        reference, session = getattr(spec, name), f"{name}_session_sql"
        try:
            if not reference:
                raise SyncError(_("Choose a datasource."))
            # This refuses a path that has left the file roots, and opens nothing.
            references = spec.sources if name == "source" else [reference]
            systems = [datasource_of(each).connect() for each in references]
        except SyncError as error:
            problems[name] = [str(error)]
        else:
            for system in systems if getattr(spec, session) else ():
                if not system.speaks_sql:
                    problems[session] = no_sql(system)
    return problems


def table_problems(spec: JobSpec) -> Problems:
    first, second, *more = ends_of(spec)
    sources = {None: first.system} | {each.pk: each.system for each in (first, *more)}
    target, tables = second.system, enumerate(spec.tables)
    found = {at: _problems(table, sources[table.datasource_id], target) for at, table in tables}
    for index, message in shared_replaces(spec.tables).items():
        found[index] |= {} if spec.tables[index].shard else {"target_table": [message]}
    for index, setting, message in shard_problems(spec.tables):
        found[index][setting] = [message]
    by_table = {index: problems for index, problems in found.items() if problems}
    return {"tables": by_table} if by_table else {}


def no_sql(system: Connector) -> list[str]:
    return [_("%(system)s takes no SQL.") % {"system": _(system.label)}]


def _problems(table: TableSpec, source: Connector, target: Connector) -> Problems:
    problems: Problems = {}
    for system, names in (
        (source, ("query", "where", "split_key", "cursor")),
        (target, ("pre_sql", "post_sql")),
    ):
        if not system.speaks_sql:
            problems |= {name: no_sql(system) for name in names if getattr(table, name)}
    origins = {column.origin for column in table.columns}
    if Origin.EXPRESSION in origins and not source.speaks_sql:
        problems["columns"] = no_sql(source)
    if source.has_catalog and any(column.as_written for column in table.columns):
        problems["columns"] = [_("Only the columns of a file can be kept as written.")]
    if table.max_shrink is not None and not target.speaks_sql:
        problems["max_shrink"] = [_("This is for a mirror, or a replace into a database.")]
    if table.mode.value not in target.modes:
        message = _("%(system)s has no mode %(mode)s.")
        problems["mode"] = [message % {"system": _(target.label), "mode": table.mode.label}]
    return problems
