"""Every change of a mark: moving it after a load, recovering from a crash, and resetting it."""

import hashlib
import re

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from datasources.models import Datasource
from engine.errors import SyncError
from engine.jobfile import variable_names
from engine.plans import Mode
from engine.schema import TableName
from increments.models import Mark, Outcome, Window
from increments.source import Source
from increments.windows import State
from jobs.models import TableMapping
from jobs.parameters import parameters_of
from jobs.planning import Planner, planning
from jobs.variables import preview_values
from teams import audit
from teams.models import Verb

_WINDOWS_KEPT = 1000
_GLUED = r"\w\$\{\w+\}|\$\{\w+\}[\w.]"


def current_mark(planner: Planner, mapping: TableMapping) -> Mark:
    """The mark, with any load that was cut short accounted for."""
    mark, route = _find(planner, mapping)
    if (mark.origin, mark.destination) == tuple(route.values()):
        return mark
    may_double = mapping.mode == Mode.APPEND or not has_one_target(mapping)
    if mark.destination == route["destination"] and mark.state and may_double:
        raise SyncError(
            _(
                "The source, query, filter or cursor has changed, so the mark no longer tells "
                "which rows were copied. Reset it on the table's page: to the first row, or to "
                "the last value that the target has."
            )
        )
    # It may be the same table under another name.
    move(mark, State(), was_reset=bool(mark.state), **route)
    return mark


def has_one_target(mapping: TableMapping) -> bool:
    """Otherwise each run may write another table, which is not meant to have the older rows."""
    return not variable_names(mapping.target_schema + mapping.target_table)


def move(mark: Mark, state: State, **more: object) -> bool:
    """False if the mark has been moved meanwhile, as by a reset, which then stands."""
    changes = {"state": state.to_json(), "was_reset": False, "updated_at": timezone.now(), **more}
    unmoved = Mark.objects.filter(pk=mark.pk, version=mark.version)
    if not unmoved.update(version=F("version") + 1, **changes):
        return False
    for name, value in (changes | {"version": mark.version + 1}).items():
        setattr(mark, name, value)
    return True


def conclude(window: Window, mark: Mark, *, published: bool, rows: int | None = None) -> None:
    outcome = Outcome.PUBLISHED if published else Outcome.VOID
    with transaction.atomic():
        pending = Window.objects.filter(pk=window.pk, outcome=Outcome.PENDING)
        won = pending.update(outcome=outcome, rows=rows, next_state={}, receipt={})
        if won and published and not window.is_repeat and mark.version == window.mark_version:
            move(mark, State.from_json(window.next_state))
        for oldest in mark.windows.values_list("pk", flat=True)[_WINDOWS_KEPT : _WINDOWS_KEPT + 1]:
            mark.windows.filter(pk__lte=oldest).exclude(outcome=Outcome.PENDING).delete()


def reset_mark(mapping: TableMapping, after: str | None = None, *, check: bool = True) -> Mark:
    """Start again from the first row, or from those whose cursor is greater than `after`.

    Without `check` the source is not asked whether it can read the value.
    """
    if not mapping.cursor:
        raise SyncError(_("This table has no cursor, and so no mark."))
    after = (after or "").strip() or None
    with planning(mapping.job, preview_values(mapping.job)) as planner:
        if after and check:
            after = Source(planner.source, planner.read_plan(mapping), mapping.cursor).value(after)
        mark, route = _find(planner, mapping, recover=False)
    while not move(mark, State.after(after) if after else State(), was_reset=True, **route):
        mark.refresh_from_db()
    audit.record(Verb.RESET, mapping.job, detail=f"{mapping}: {after or '—'}")
    return mark


def _find(
    planner: Planner, mapping: TableMapping, *, recover: bool = True
) -> tuple[Mark, dict[str, str]]:
    job = planner.job
    # As written, so that a date which slides is no change.
    sql = " ".join(f"{mapping.query} {mapping.where}".split())
    route = {
        "origin": f"{job.source_id} {mapping.cursor}" + (sql and f" #{_digest(sql)}"),
        "destination": f"{job.target_id} {TableName(mapping.target_table, mapping.target_schema)}",
    }
    name, is_one_of_many = _source_name(planner, mapping)
    mark = mapping.marks.filter(source_table=name).first()
    if mark is None:
        overlaps = not is_one_of_many and mapping.marks.exists()
        mark, _made = mapping.marks.get_or_create(
            source_table=name, defaults=route | {"was_reset": overlaps}
        )
    for window in mark.windows.filter(outcome=Outcome.PENDING) if recover else ():
        conclude(window, mark, published=_was_published(window))
    return mark, route


def _source_name(planner: Planner, mapping: TableMapping) -> tuple[str, bool]:
    """What tells apart the sets of rows that one mapping reads, and whether they are tables.

    A date in a condition slides over the same rows. A parameter, or a date in a name, picks others.
    """
    name, sql = str(planner.read_plan(mapping).table or ""), f"{mapping.query} {mapping.where}"
    in_names = {*variable_names(f"{mapping.source_schema} {mapping.source_table}")}
    picking = set()
    if used := set(variable_names(sql)):
        outside_literals = re.sub("'[^']*'", "", sql)
        in_names |= set(variable_names(" ".join(re.findall(_GLUED, outside_literals))))
        given = {each.name for each in parameters_of(planner.job) if not each.automatic}
        picking = used & (given | in_names)
    if picking:
        # Hashed, as a value may be long or secret.
        values = repr([(each, planner.values.get(each)) for each in sorted(picking)])
        name = f"{name} #{_digest(values)}".strip()
    return name, bool(in_names)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def restart_marks(mark: Mark) -> None:
    """For a target that is gone or empty: every table that fed it starts again."""
    others = Mark.objects.filter(destination=mark.destination).exclude(pk=mark.pk)
    others.update(state={}, was_reset=False, version=F("version") + 1)
    move(mark, State())


def _was_published(window: Window) -> bool:
    receipt = window.receipt
    # Without a receipt the rows can safely be written again, or the job has waived that promise.
    target = Datasource.objects.filter(pk=receipt["target"]).first() if receipt else None
    if target is None:
        return False
    with target.connect() as connector:
        return connector.was_published(TableName(*receipt["table"]), receipt["number"])
