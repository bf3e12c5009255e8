"""Keeps one table of a run from undoing what another has written to the same target."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from common.outages import if_reachable
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode
from engine.schema import TableName
from engine.target_tables import upsert_key
from jobs.checks.mirrors import Ownership, refuse_unsafe_mirror
from jobs.models import Job, TableMapping
from jobs.plans.planner import Planner
from jobs.plans.shared_targets import SHARED_REPLACE, SharedTargets, shares_replace, sharing_refusal
from jobs.spec import TableSpec
from runs.execution.steps import Steps, StoppedError
from runs.history.logs import storable
from runs.models import RejectedRow
from watermarks.marks import has_one_target
lazy from engine.shared_keys import SharedKey, find_shared_key


class TargetGuard:
    """It looks at all of the job's tables, since a run of just one can do the same harm."""

    def __init__(
        self, planner: Planner, values_of: Callable[[TableSpec], Mapping[str, str]]
    ) -> None:
        self._planner = planner
        self._values_of = values_of
        # Each set of sources is read once in a run.
        self._shared_keys: dict[Hashable, SharedKey | None] = {}
        self._ownership: Ownership | None = None

    def check(self, plan: CopyPlan, steps: Steps) -> None:
        """Raises if the load must not go ahead. Its target must exist."""
        write = plan.write
        writers = self._targets.writers_of(write.table)
        if shares_replace(writers):
            raise SyncError(_(SHARED_REPLACE) % {"table": write.table})
        if refusal := sharing_refusal(write.table, writers):
            raise SyncError(refusal)
        if mapping := self._planner.spec.tables_by_id.get(steps.table.mapping_id):
            self._check_mirror(mapping, steps.table.run.job)
        # A key that an append repeats is rejected by the target, unless an upsert comes after it.
        may_clash = len(writers) > 1 and not all(each.shard for each in writers)
        if may_clash and any(each.mode == Mode.UPSERT for each in writers):
            self._check_keys(plan, writers, steps)

    def note_load(self, mapping: TableSpec) -> None:
        target, noted = self._planner.target_key(mapping), self._planner.mappings[mapping.id]
        if mapping.mode == Mode.REPLACE and noted.replaced_target != target:
            # The rows are published, so a fault here must not fail the table.
            with if_reachable():
                TableMapping.objects.filter(pk=noted.pk).update(replaced_target=target)

    def _check_mirror(self, mapping: TableSpec, job: Job) -> None:
        if mapping.mode == Mode.MIRROR:
            names = [name for _mapping, name in self._named]
            self._ownership = self._ownership or Ownership.of(job, self._planner, names)
            refuse_unsafe_mirror(self._ownership, self._planner_of(mapping), mapping)

    @cached_property
    def _targets(self) -> SharedTargets:
        return SharedTargets(self._planner.target, self._named)

    @cached_property
    def _named(self) -> list[tuple[TableSpec, TableName]]:
        named = []
        for mapping in self._planner.load_order:
            # A table that cannot be named writes nothing.
            with suppress(SyncError):
                planner = self._planner if has_one_target(mapping) else self._planner_of(mapping)
                named.append((mapping, planner.target_name(mapping)))
        return named

    def _planner_of(self, mapping: TableSpec) -> Planner:
        return replace(self._planner.of(mapping), values=self._values_of(mapping))

    def _check_keys(self, plan: CopyPlan, writers: Sequence[TableSpec], steps: Steps) -> None:
        source, target = self._planner.source, self._planner.target.as_database()
        table = target.describe(plan.write.table)
        key = upsert_key(table, plan.write.columns, plan.write.key)
        if not key:
            return

        def on_progress() -> None:
            steps.heartbeat.moved()
            if steps.heartbeat.must_stop():
                raise StoppedError

        own = frozenset(plan.write.columns) - set(key)
        group = (table.name, key, own)
        if group not in self._shared_keys:
            plans = []
            for each in writers:
                # A source that cannot be read fails by itself, and writes nothing.
                with suppress(SyncError):
                    other = self._planner_of(each).compare(each).plan
                    written = set(other.write.columns)
                    # Sources that fill different columns of one row are meant to share its key.
                    if written >= set(key) and (written & own or written == own | set(key)):
                        plans.append(other)
            self._shared_keys[group] = find_shared_key(source, target, plans, key, on_progress)
        if shared := self._shared_keys[group]:
            _refuse(shared, key, steps)


def _refuse(shared: SharedKey, key: Sequence[str], steps: Steps) -> None:
    """The key itself is a rejected row, which only those who may see rows are shown."""
    first, second = (plan.read.table or _("query") for plan in shared.plans)
    message = _(
        "%(first)s and %(second)s bring the same %(key)s, so one would overwrite the other's row. "
        "Add to the target's key a constant that tells the sources apart."
    ) % {"first": first, "second": second, "key": ", ".join(key)}
    table = steps.table
    table.columns, table.rows_rejected = list(key), 1
    steps.save("columns", "rows_rejected")
    RejectedRow.objects.create(
        table=table,
        column=storable(key[0]),
        reason=_("Two sources bring this key."),
        values_json=json.dumps(shared.values),
    )
    raise SyncError(message)
