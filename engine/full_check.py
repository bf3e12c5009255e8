"""`check`, with what is too slow to ask before each load: the account's rights, and cures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine import checks
from engine.connectors.abilities import Alterable
from engine.connectors.base import Connector
from engine.drift.changes import Change, ChangeKind
from engine.errors import MissingTableError, unless_refused
from engine.findings import Cure, CureKind, Finding
from engine.plans import CopyPlan
from engine.schema import Column, Table
from engine.target_tables import new_table
from engine.widening import wider_type

_CURES = {
    ChangeKind.COLUMN_ADDED: (checks.NO_COLUMN,),
    ChangeKind.COLUMN_WIDENED: (checks.NARROWER, checks.NARROWER_CHARSET),
    ChangeKind.NOT_NULL_RELAXED: (checks.NO_NULL, checks.NO_VALUE),
}


def full_check(
    source: Connector,
    target: Connector,
    plan: CopyPlan,
    *,
    on_datax: bool,
    changes: Sequence[Change] = (),
) -> list[Finding]:
    """It changes nothing, so both connectors may be in `cached_catalog`.

    `changes` are those that the run will make, and stand in place of the findings that they cure.
    """
    findings = checks.separate_findings(source, target, plan, on_datax=on_datax)
    cured = {(each.name, template) for each in changes for template in _CURES.get(each.kind, ())}
    findings = [each for each in findings if (each.column, each.template) not in cured]
    findings += [Finding("warning", each.forecast, each.values, each.name) for each in changes]
    # A plan that cannot even be described has its finding already.
    with unless_refused():
        table, is_new = _described(source, target, plan)
        if is_new:
            findings = [each for each in findings if each.template != checks.NARROWER]
        elif isinstance(target, Alterable):
            misfits = _Misfits(source, target, plan, table)
            findings = [misfits.with_cure(each) for each in findings if not misfits.is_own(each)]
        is_staged = on_datax and not plan.write.direct_writes
        # The account will own a schema that it makes.
        if all(each.kind is not ChangeKind.SCHEMA_CREATED for each in changes):
            findings += target.write_findings(plan.write, table, is_new=is_new, is_staged=is_staged)
    return checks.arranged(findings)


def _described(source: Connector, target: Connector, plan: CopyPlan) -> tuple[Table, bool]:
    try:
        return target.describe_target(plan.write.table), False
    except MissingTableError:
        return new_table(source, plan), True


@dataclass
class _Misfits:
    """A target that exists, held against the one that Syncdeck would create."""

    source: Connector
    target: Alterable
    plan: CopyPlan
    table: Table

    def is_own(self, finding: Finding) -> bool:
        """Whether it is about the very type that Syncdeck gives such a column."""
        if finding.template != checks.NARROWER or not (column := self.table.column(finding.column)):
            return False
        return self.target.is_type(column.type, self._own_types[column.name])

    def with_cure(self, finding: Finding) -> Finding:
        # Seeing how a column is declared may take a right of its own.
        with unless_refused():
            kind, statement = self._cure(finding)
            if statement and not self.table.is_view:
                cure = Cure(kind, (statement,), self.table.name, may_apply=self._may_alter)
                return replace(finding, cure=cure)
        return finding

    def _cure(self, finding: Finding) -> tuple[CureKind, str]:
        name = self.table.name
        if finding.template in (checks.NO_KEY, checks.NO_SUCH_KEY):
            key = self.plan.write.key or next(iter(self._wanted.keys), ())
            is_whole = key and all(map(self.table.column, key))
            return CureKind.ADD_KEY, self.target.key_statement(name, key) if is_whole else ""
        if finding.template == checks.NO_COLUMN and (wanted := self._wanted.column(finding.column)):
            # The job's own SQL may be about to add it, and would then fail.
            is_free = not self.plan.write.pre_sql
            return CureKind.ADD_COLUMN, self.target.column_statement(name, wanted) * is_free
        if finding.template in (checks.NARROWER, checks.NARROWER_CHARSET):
            wanted, written = self._wanted.column(finding.column), self.table.column(finding.column)
            return CureKind.WIDEN, self._widening(wanted, written) if wanted and written else ""
        return CureKind.WIDEN, ""

    def _widening(self, wanted: Column, written: Column) -> str:
        """One statement for both size and character set, or the second would undo the first."""
        wider = wider_type(wanted.type, written.type)
        to_unicode = bool(self.target.narrower_charset(wanted.type, written.type))
        if not (wider or to_unicode):
            return ""
        return self.target.widening_statement(self.table, written, wider, to_unicode=to_unicode)

    @cached_property
    def _wanted(self) -> Table:
        return new_table(self.source, self.plan)

    @cached_property
    def _own_types(self) -> dict[str, str]:
        names = (column.name for column in self._wanted.columns)
        return dict(zip(names, self.target.column_types(self._wanted), strict=True))

    @cached_property
    def _may_alter(self) -> bool:
        return self.target.may_alter(self.table)
