"""What a person can do about a table that is paused, or whose source has vanished."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count

from django.db import transaction

from engine.drift.changes import ChangeKind, Remedy
from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.schema import Table
from jobs import schema_state
from jobs.checks.inspection import check_job
from jobs.models import Job, SchemaChange, TableMapping
from jobs.parameters.scrubber import scrubber_of, scrubbing_errors
from jobs.parameters.variables import preview_values
from jobs.plans.drift import Drift, drift_of, shards_with
from jobs.plans.flagged_rows import UniqueKeys
from jobs.plans.own_keys import Link
from jobs.plans.patterns import OLD_PREFIX
from jobs.plans.planner import Planner, planning
from jobs.spec import TableSpec
from jobs.versions.references import datasource_of
from jobs.versions.store import refuse_stale, save_spec
from teams import access, audit
from teams.models import Role, Verb


def resolve(mapping: TableMapping, remedy: str) -> None:
    """`remedy` is the one that the person was shown. Nothing else is ever applied."""
    job, table = mapping.job, mapping.spec
    assert job
    for thing in (job, datasource_of(job.spec.target)):
        access.require(Role.EDITOR, thing.project_id)
    if not mapping.remedy or mapping.remedy != remedy:
        raise _outdated()
    if mapping.remedy is Remedy.FORGET:
        _edit(job, table, None)
        return
    try:
        with scrubbing_errors(job.spec), planning(job.spec, preview_values(job.spec)) as planner:
            own = planner.of(table)
            _Resolution(job, own, table, drift_of(own, table), mapping.remedy).apply()
    finally:
        check_job(job)


@dataclass
class _Resolution:
    job: Job
    planner: Planner
    table: TableSpec
    drift: Drift
    remedy: Remedy
    _statements: list[str] = field(default_factory=list)

    def apply(self) -> None:
        noted, obstacles = self.planner.noted(self.table), self.drift.obstacles
        # What the server has refused shows only when it is tried.
        due = schema_state.first_remedy(obstacles) if obstacles else Remedy.AS_IT_IS
        if due is not self.remedy:
            raise _outdated()
        match self.remedy:
            case Remedy.NEW_TABLE:
                message = self._set_table_aside()
            case Remedy.NEW_COLUMN:
                names = [each.column for each in obstacles if each.remedy is Remedy.NEW_COLUMN]
                message = self._set_columns_aside(names)
            case Remedy.PLAIN_INDEX:
                message = self._make_indexes_plain()
            case Remedy.NO_CURSOR:
                _edit(self.job, self.table, replace(self.table, cursor="", look_back=None))
                message = _("It goes on without the cursor %(name)s.") % {"name": self.table.cursor}
            case _:
                self._accept(noted.known.refused)
                message = _("It goes on without the change to %(names)s.")
                message %= {"names": ", ".join(noted.known.refused)}
        with transaction.atomic():
            SchemaChange.objects.create(
                job=self.job,
                mapping=noted,
                kind=ChangeKind.RESUMED,
                message=message,
                sql=";\n".join(self._statements),
            )
            schema_state.resume(noted)
            audit.record(Verb.CHANGED, self.job, f"{self.table}: {self.remedy}")

    def _set_table_aside(self) -> str:
        survey, table = self.drift.survey, self.table
        target, name = survey.target, self._described().name
        old = self._free_name(name.name, target.tables(name.schema))
        schema_state.start_over(shards_with(self.planner, table))
        if not {*survey.plan.write.key} <= {*survey.plan.write.columns}:
            _edit(self.job, table, replace(table, key=()))
        # They would go with the old table, and hold back the rows of those that are still copied.
        for link in self.drift.links:
            self._drop(link)
        self._run(target.rename_statement(name, old))
        return _("The target is made anew. The old one is kept as %(name)s.") % {"name": old}

    def _set_columns_aside(self, names: Collection[str]) -> str:
        survey, olds = self.drift.survey, []
        schema_state.reconcile_next(shards_with(self.planner, self.table))
        for name in names:
            for link in self.drift.links:
                if link.joins(self._described().name, name):
                    self._drop(link)
            self._release(name, ChangeKind.NOT_NULL_RELAXED)
            # New rows load all the same if it keeps its default.
            with unless_refused():
                self._release(name, ChangeKind.DEFAULT_REMOVED)
            table = self._described()
            olds.append(self._free_name(name, [each.name for each in table.columns]))
            self._run(survey.target.rename_statement(table.name, olds[-1], name))
            # Here, or another shard might add it as it was.
            [wanted] = (each for each in survey.wanted.columns if each.name == name)
            self._run(survey.target.column_statement(table.name, wanted))
        message = _("%(names)s is made anew. The old values are kept in %(old)s.")
        return message % {"names": ", ".join(names), "old": ", ".join(olds)}

    def _make_indexes_plain(self) -> str:
        unique = UniqueKeys(self.drift.survey)
        for key in unique.keys:
            self._run(unique.statement(key))
        keys = "), (".join(", ".join(key) for key in unique.keys)
        return _("(%(key)s) is a plain index now, and no longer unique.") % {"key": keys}

    def _drop(self, link: Link) -> None:
        if statement := link.removal():
            link.owe_again()
            self._run(statement)

    def _release(self, name: str, kind: ChangeKind) -> None:
        column = (table := self._described()).column(name)
        for change in self.drift.survey.release(table, column) if column else ():
            if change.kind is kind:
                self._run(change.statement)

    def _accept(self, names: Collection[str]) -> None:
        noted, now = self.planner.noted(self.table), self.drift.survey.now
        lacking = {each.target: each.source for each in self.drift.new_columns}
        columns = {n: now.columns[n] for n in names if n in now.columns and n not in lacking}
        known = noted.known
        left_out = (*known.left_out, *(lacking[name] for name in names if name in lacking))
        known = replace(known, columns=known.columns | columns, left_out=left_out, refused=())
        schema_state.remember(noted, known)

    def _described(self) -> Table:
        return self.planner.target.describe(self.drift.survey.plan.write.table)

    def _free_name(self, name: str, taken: Collection[str]) -> str:
        target, folded = self.planner.target, {each.casefold() for each in taken}
        names = (target.column_name(target.usual_name(f"{OLD_PREFIX}{n}_{name}")) for n in count(1))
        return next(each for each in names if each.casefold() not in folded)

    def _run(self, statement: str) -> None:
        survey = self.drift.survey
        survey.target.run_alteration(survey.plan.write.table, statement)
        self._statements.append(shown := scrubber_of(self.job.spec)(statement))
        audit.record(Verb.CHANGED, datasource_of(self.job.spec.target), shown)


@transaction.atomic
def _edit(job: Job, old: TableSpec, new: TableSpec | None) -> None:
    refuse_stale(job, job.version)
    tables = tuple(filter(None, (new if each == old else each for each in job.spec.tables)))
    if not tables:
        raise SyncError(_("A job needs at least one table."))
    save_spec(job, replace(job.spec, tables=tables), rematch=False)


def _outdated() -> SyncError:
    return SyncError(
        _("Nothing was changed, because the table no longer calls for this. Run the job again.")
    )
