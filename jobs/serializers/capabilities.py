"""What a job asks of its datasources that they cannot do. Nothing here connects."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from engine.connectors.base import Connector
from engine.errors import SyncError
from jobs.models import Job, Mode, Origin
from jobs.plans.shared_targets import shared_replaces

Problems = dict[str, Any]


def end_problems(job: Job, *ends: str) -> Problems:
    """`ends` are "source", "target" or both."""
    problems = {}
    for name in ends:
        datasource, session = getattr(job, name), f"{name}_session_sql"
        try:
            if not datasource:
                raise SyncError(_("Choose a datasource."))
            # This refuses a path that has left the file roots, and opens nothing.
            datasource.connect()
        except SyncError as error:
            problems[name] = [str(error)]
        else:
            if getattr(job, session) and not datasource.system.speaks_sql:
                problems[session] = no_sql(datasource.system)
    return problems


def table_problems(job: Job, tables: Sequence[Mapping[str, Any]]) -> Problems:
    source, target = (end.system for end in job.ends)
    found = {index: _problems(table, source, target) for index, table in enumerate(tables)}
    for index, message in shared_replaces(tables).items():
        found[index]["target_table"] = [message]
    by_table = {index: problems for index, problems in found.items() if problems}
    return {"tables": by_table} if by_table else {}


def no_sql(system: Connector) -> list[str]:
    return [_("%(system)s takes no SQL.") % {"system": _(system.label)}]


def _problems(table: Mapping[str, Any], source: Connector, target: Connector) -> Problems:
    problems: Problems = {}
    for system, names in (
        (source, ("query", "where", "split_key", "cursor")),
        (target, ("pre_sql", "post_sql")),
    ):
        if not system.speaks_sql:
            problems |= {name: no_sql(system) for name in names if table.get(name)}
    origins = {column["origin"] for column in table.get("columns", [])}
    if Origin.EXPRESSION in origins and not source.speaks_sql:
        problems["columns"] = no_sql(source)
    mode = Mode(table.get("mode", Mode.APPEND))
    if mode.value not in target.modes:
        message = _("%(system)s has no mode %(mode)s.")
        problems["mode"] = [message % {"system": _(target.label), "mode": mode.label}]
    return problems
