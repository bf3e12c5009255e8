"""Appending rows that the target may have already: by its key, or else only if it lacks them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode, ReadPlan
from engine.target_tables import target_table, upsert_key
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks.marks import has_one_target
from watermarks.relation import any_of
from watermarks.source import Source
from watermarks.state import Band
from watermarks.target_history import TargetSearch, target_names
from watermarks.values import lower


@dataclass(frozen=True)
class DuplicateGuard:
    """Each method gives a plan that doubles no row, or raises."""

    planner: Planner
    mapping: TableSpec
    source: Source
    plan: CopyPlan
    # If the run has searched it before.
    searched: TargetSearch | None

    def for_new_rows(self, condition: str, *, is_first: bool) -> CopyPlan:
        """The target is ahead of the watermark if Syncdeck's own database was put back."""
        if self.planner.target.speaks_sql and self._holds(condition, by_cursor=not is_first):
            return self._by_key() or self._refuse()
        return self.plan

    def for_late_rows(self, condition: str) -> CopyPlan:
        if not self.planner.target.speaks_sql:
            raise self._doubled_files()
        return self.for_new_rows(condition, is_first=True)

    def for_range(
        self, after: str | None, through: str | None, late: str, *, was_asked: bool
    ) -> CopyPlan:
        if upsert := self._by_key():
            return upsert
        if not self.planner.target.speaks_sql:
            if not was_asked and has_one_target(self.mapping):
                raise self._doubled_files()
            return self.plan
        has_rows = self._has_range(after, through) or self._holds(late, by_cursor=False)
        return self._refuse() if has_rows else self.plan

    def for_earlier_dates(self) -> CopyPlan:
        if not has_one_target(self.mapping):
            return self.for_new_rows("", is_first=True)
        if self.planner.target.speaks_sql:
            return self._by_key() or self.for_new_rows("", is_first=True)
        message = _(
            "The filter may give the same rows for several dates, so this run could double rows "
            "in %(table)s. Compare a column with the date by =, put the date in the target's "
            "name, or remove the cursor."
        )
        raise SyncError(message % {"table": self.plan.write.table})

    def _by_key(self) -> CopyPlan | None:
        planner, write = self.planner, self.plan.write
        table = target_table(planner.source, planner.target, self.plan)
        if Mode.UPSERT in planner.target.modes and upsert_key(table, write.columns, ()):
            return replace(self.plan, write=replace(write, mode=Mode.UPSERT))
        return None

    def _holds(self, condition: str, *, by_cursor: bool) -> bool:
        target = self.searched or TargetSearch(self.planner.target, self.plan.write.table)
        return target.holds(self.source, self.plan, condition, by_cursor=by_cursor)

    def _has_range(self, after: str | None, through: str | None) -> bool:
        """Without the cursor's column, any row may be of that range."""
        if not (there := target_by_cursor(self.planner, self.plan, self.mapping.cursor)):
            return bool(self.planner.target.sample(_own_rows(self.planner, self.plan), 1).rows)
        return there.has_rows(there.within(after, through))

    def _refuse(self) -> CopyPlan:
        message = _(
            "%(table)s has rows of this range already, and no key by which to replace them: "
            "delete them first, or they would be doubled."
        )
        advice = _("To pass over them, reset the watermark to the last value that the target has.")
        raise SyncError(compose(t"{message % {'table': self.plan.write.table}} {advice}"))

    def _doubled_files(self) -> SyncError:
        """Files cannot be searched for a range, so it takes a reset to say what they hold."""
        message = _(
            "%(table)s may have rows beyond the watermark, which would be doubled. Reset the "
            "watermark on the table's page: to the last value there, or to the first row once the "
            "old files are deleted."
        )
        return SyncError(message % {"table": self.plan.write.table})


def target_by_cursor(planner: Planner, plan: CopyPlan, cursor: str) -> Source | None:
    """None if the target lacks the cursor's column."""
    name = target_names(plan).get(cursor)
    return Source(planner.target, _own_rows(planner, plan), name) if name else None


def _own_rows(planner: Planner, plan: CopyPlan) -> ReadPlan:
    """Those of the target that are not another shard's."""
    target, name, shard = planner.target, plan.write.table, plan.write.mirror.shard
    if not (shard and target.speaks_sql):
        return ReadPlan(name)
    return ReadPlan(name, where=target.as_database().shard_rows(target.describe(name), shard))


def mixed_rows_error(source: Source, bands: Sequence[Band]) -> SyncError:
    """It names a range that has all those bands, as the form takes it."""
    low = reduce(lower, (band.low for band in bands))
    after = low and source.last(source.compare("<", low))
    through = source.last(any_of(*(source.compare("<", band.high) for band in bands)))
    message = _(
        "Rows have turned up below the watermark, with %(cursor)s after %(after)s and up to "
        "%(through)s, and cannot be told from those that were appended. Run that range again on "
        "the table's page, or reset the watermark to its own value to pass over them."
    )
    return SyncError(
        message % {"cursor": source.cursor.name, "after": after or "—", "through": through or "—"}
    )
