"""What a mirror may not be, since it removes every row that its own source does not bring."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_noop

from common.names import first_names
from engine.connectors.base import Connector
from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode
from engine.schema import TableName
from jobs.checks.other_writers import OtherWriters, Written, raw_targets, usual_name
from jobs.models import Job
from jobs.parameters.literals import loosened
from jobs.parameters.variables import use_of
from jobs.plans.planner import Planner
from jobs.plans.shared_targets import sharing_refusal
from jobs.spec import JobSpec, TableSpec
from jobs.versions.references import datasource_of
from teams.access import current
from teams.models import Role

_HAS_PARAMETER = gettext_noop(
    "A mirror cannot choose its rows by the parameter %(name)s: each run would remove the rows of "
    "every other value. Choose upsert."
)
_WRITTEN_BY_OTHERS = gettext_noop(
    "%(table)s is also written by %(jobs)s, and a mirror would remove those rows. "
    "Choose another target, or append or upsert."
)
_MIRRORED_BY_OTHERS = gettext_noop(
    "%(table)s is a mirror of %(jobs)s, which would remove this job's rows. Choose another target."
)


def parameter_refusals(table: TableSpec, given: Collection[str]) -> dict[str, str]:
    """Why it cannot be a mirror, by the setting at fault. A bare `$name` counts if `given`."""
    steps = (step for column in table.columns if column.target for step in column.transforms)
    texts = {name: getattr(table, name) for name in ("source_schema", "source_table")}
    texts |= {"where": table.where, "query": table.query}
    texts["columns"] = " ".join(" ".join(s.arguments) for s in steps if s.name == "dx_filter")
    found = {}
    for setting, text in texts.items():
        if "$" not in text:
            continue
        braced = variable_names(loosened(text) if setting in ("where", "query") else text)
        unbraced = re.sub(r"\$\{\w+\}", "", text)
        if names := braced or [name for name in given if re.search(use_of(name), unbraced)]:
            found[setting] = _(_HAS_PARAMETER) % {"name": names[0]}
    return found


def declared(spec: JobSpec) -> list[str]:
    return [*spec.parameters, *spec.variables]


@dataclass(frozen=True)
class Ownership:
    """A job's targets, held against those of the other jobs."""

    others: OtherWriters
    may_name: Callable[[Job], bool]

    @classmethod
    def of(cls, job: Job, planner: Planner, names: Sequence[TableName]) -> Ownership:
        """For what is stored, and so may name only jobs that whoever sees this one may see."""
        others = OtherWriters(job, planner.target, names)
        return cls(others, lambda other: other.project_id == planner.spec.project_id)

    def refusal(self, name: TableName, *, is_mirror: bool) -> str:
        rivals = (each for each in self.others.namesakes(name) if is_mirror or _is_mirror(each))
        if not (jobs := {each.job for each in rivals if self.others.is_same(name, each)}):
            return ""
        named = first_names(sorted(job.name for job in jobs if self.may_name(job)))
        listed = ", ".join(named) if named else _("a job of another project")
        message = _WRITTEN_BY_OTHERS if is_mirror else _MIRRORED_BY_OTHERS
        return _(message) % {"table": name, "jobs": listed}


def refuse_unsafe_mirror(ownership: Ownership, planner: Planner, table: TableSpec) -> None:
    """What only a run can tell: the values that it was given, and what the names stand for."""
    name = planner.target_name(table)
    refusals = [*parameter_refusals(table, planner.values).values()]
    if refusal := next(iter(refusals), "") or ownership.refusal(name, is_mirror=True):
        raise SyncError(refusal)


def _at_save(
    job: Job, target: Connector, names: Sequence[TableName], *, mirrors: bool
) -> Ownership:
    """A job may be saved while its target is away, since a mirror's runs ask again."""
    others = OtherWriters(job, target, names, must_answer=False, only_mirrors=not mirrors)
    return Ownership(others, lambda other: current().has(Role.VIEWER, other.project_id))


def mirror_problems(job: Job, spec: JobSpec) -> dict[str, Any]:
    """Why the job cannot be saved so, as a serializer's errors."""
    if spec.is_raw:
        refusals = list(filter(None, _raw_refusals(job, spec)))
        return {"raw_json": refusals} if refusals else {}
    if (
        not spec.tables
        or Mode.MIRROR not in (datasource := datasource_of(spec.target)).system.modes
    ):
        return {}
    names = [usual_name(spec, table.target) for table in spec.tables]
    writers, found = defaultdict[str, list[TableSpec]](list), {}
    with datasource.connect() as target:
        mirrors = any(table.mode == Mode.MIRROR for table in spec.tables)
        ownership = _at_save(job, target, names, mirrors=mirrors)
        for index, (table, name) in enumerate(zip(spec.tables, names, strict=True)):
            is_mirror = table.mode == Mode.MIRROR
            problems = parameter_refusals(table, declared(spec)) if is_mirror else {}
            (earlier := writers[str(name)]).append(table)
            refusal = sharing_refusal(name, earlier) or ownership.refusal(name, is_mirror=is_mirror)
            if problems := problems | ({"target_table": refusal} if refusal else {}):
                found[index] = {setting: [text] for setting, text in problems.items()}
    return {"tables": found} if found else {}


def _raw_refusals(job: Job, spec: JobSpec) -> Iterator[str]:
    for each in raw_targets(job, spec):
        ownership = _at_save(job, each.system, [each.name], mirrors=False)
        # It comes without an account.
        ownership.others.can_ask = False
        yield ownership.refusal(each.name, is_mirror=False)


def _is_mirror(written: Written) -> bool:
    table = written.job.spec.tables_by_id.get(written.table_id) if written.table_id else None
    return bool(table and table.mode == Mode.MIRROR)
