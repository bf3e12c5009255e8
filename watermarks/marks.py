"""Which watermark a cursor goes on from, and its reset."""

import re
from copy import replace
from datetime import timedelta

import msgspec
from django.utils import timezone

from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode
from jobs.models import TableMapping
from jobs.parameters.values import parameters_of
from jobs.parameters.variables import Window, preview_values, render
from jobs.plans.planner import Planner, planning
from jobs.spec import TableSpec
from teams import audit
from teams.models import Verb
from watermarks import loads
from watermarks.dates import dates_in, picking_dates
from watermarks.definitions import definitions_of
from watermarks.models import Listing, LoadRecord, Watermark, WatermarkQuerySet
from watermarks.relation import short_digest
from watermarks.source import Source
from watermarks.state import CursorState
from watermarks.values import is_below

# With a watermark for each day, the hashes of past days would pile up.
_LISTINGS_KEPT = timedelta(days=7)
_LONGEST_DATE = 100
_GLUED = r"\w\$\{\w+\}|\$\{\w+\}[\w.]"


def marks_of(mapping: TableSpec) -> WatermarkQuerySet:
    return Watermark.objects.of_cursor(mapping.id)


def current_mark(planner: Planner, mapping: TableSpec) -> Watermark:
    """The watermark, with any load that was cut short accounted for."""
    mark, route = _find(planner, mapping)
    loads.recover(mark, _ask_about_file)
    if (mark.origin, mark.destination) == tuple(route.values()):
        return mark
    may_double = mapping.mode == Mode.APPEND or not has_one_target(mapping)
    if mark.destination == route["destination"] and mark.state and may_double:
        raise SyncError(
            _(
                "The source, query, filter or cursor has changed, so the watermark no longer tells "
                "which rows were copied. Reset it on the table's page: to the first row, or to "
                "the last value that the target has."
            )
        )
    # It may be the same table under another name.
    mark.move(CursorState(), was_reset=bool(mark.state), **route)
    return mark


def standing_mark(planner: Planner, mapping: TableSpec) -> Watermark | None:
    """The one that tells what this table's target was given, if any. It changes nothing."""
    name = _source_name(planner, mapping)[0]
    return marks_of(mapping).filter(source_table=name, **_route(planner, mapping)).first()


def has_one_target(mapping: TableSpec) -> bool:
    """Otherwise each run may write another table, which is not meant to have the older rows."""
    return not variable_names(mapping.target_schema + mapping.target_table)


def reset_mark(table: TableMapping, after: str | None = None, *, check: bool = True) -> None:
    """Start again from the first row, or from those whose cursor is greater than `after`.

    Without `check` the source is not asked whether it can read the value.
    """
    assert table.job
    job, mapping = table.job, table.spec
    if not mapping.cursor:
        raise SyncError(_("This table has no cursor, and so no watermark."))
    after = (after or "").strip() or None
    with planning(job.spec, preview_values(job.spec)) as planner:
        mark, route = _find(planner := planner.of(mapping), mapping)
        if after and check:
            source = Source(planner.source, planner.read_plan(mapping), mapping.cursor)
            _refuse_overshoot(source.unfiltered(), mark, after := source.value(after))
    definitions = definitions_of(mapping.columns)
    state = replace(CursorState.after(after), definitions=definitions) if after else CursorState()
    changes = {"state": msgspec.to_builtins(state), "updated_at": timezone.now(), **route}
    marks_of(mapping).filter(pk=mark.pk).reset(was_reset=True, **changes)
    audit.record(Verb.RESET, job, detail=f"{mapping}: {after or '—'}")


def _refuse_overshoot(source: Source, mark: Watermark, value: str) -> None:
    """The rows that are yet to be written up to that value would be passed over."""
    reached = (mark.value, *mark.loads.values_list("through", flat=True)[:1])
    if any(each and not (is_below(each, value) or is_below(value, each)) for each in reached):
        return
    if (floor := mark.cursor.settled.floor) and is_below(value, floor):
        return
    if source.newest(value, until_now=True) or source.has_rows(source.compare("=", value)):
        return
    raise overshoot_error(value, source.cursor.name, source.newest(None, until_now=True) or "—")


def overshoot_error(value: object, cursor: str, newest: object) -> SyncError:
    message = _("%(value)s is beyond the source's newest %(cursor)s, which is %(newest)s.")
    return SyncError(message % {"value": value, "cursor": cursor, "newest": newest})


def _route(planner: Planner, mapping: TableSpec) -> dict[str, str]:
    source, target = planner.spec.source, planner.spec.target
    assert source and target
    # As written, so that a date which slides is no change.
    sql = " ".join(f"{mapping.query} {mapping.where}".split())
    return {
        "origin": f"{source.id} {mapping.cursor}" + (sql and f" #{short_digest(sql)}"),
        "destination": f"{target.id} {mapping.target}",
    }


def _find(planner: Planner, mapping: TableSpec) -> tuple[Watermark, dict[str, str]]:
    route = _route(planner, mapping)
    name, is_one_of_many = _source_name(planner, mapping)
    mark = marks_of(mapping).filter(source_table=name).exclude(origin="").first()
    if mark is None:
        _name_marks(planner, mapping, name, route)
        idle_since = timezone.now() - _LISTINGS_KEPT
        idle = marks_of(mapping).filter(updated_at__lt=idle_since)
        Listing.objects.filter(watermark__in=idle).delete()
        overlaps = not is_one_of_many and marks_of(mapping).exists()
        mark, _made = marks_of(mapping).get_or_create(
            mapping_id=mapping.id, source_table=name, defaults=route | {"was_reset": overlaps}
        )
    return mark, route


def _name_marks(planner: Planner, mapping: TableSpec, name: str, route: dict[str, str]) -> None:
    """Take over the watermark that a restore left, and one that was shared by all dates."""
    marks_of(mapping).filter(origin="").update(source_table=name, **route)
    if not picking_dates(planner, mapping):
        return
    shared = _source_name(planner, mapping, by_dates=False)[0]
    for mark in marks_of(mapping).filter(source_table=shared, **route):
        last = mark.loads.filter(is_repeat=False).first()
        time = last.created_at if last else mark.updated_at
        dates = render(planner.spec, dates_in(planner, mapping), Window(time, time))
        own = _source_name(replace(planner, values={**planner.values, **dates}), mapping)[0]
        if not marks_of(mapping).filter(source_table=own).exists():
            marks_of(mapping).filter(pk=mark.pk).update(source_table=own)


def _source_name(
    planner: Planner, mapping: TableSpec, *, by_dates: bool = True
) -> tuple[str, bool]:
    """What tells apart the sets of rows that one mapping reads, and whether they share no row.

    A parameter, a date in a name, and a date that a column must equal each pick other rows.
    """
    name, sql = str(planner.read_plan(mapping).table or ""), f"{mapping.query} {mapping.where}"
    in_names = {*variable_names(f"{mapping.source_schema} {mapping.source_table}")}
    picking, dates = set(), set()
    if used := set(variable_names(sql)):
        outside_literals = re.sub("'[^']*'", "", sql)
        in_names |= set(variable_names(" ".join(re.findall(_GLUED, outside_literals))))
        given = {each.name for each in parameters_of(planner.spec) if not each.automatic}
        picking = used & (given | in_names)
        dates = picking_dates(planner, mapping) - picking if by_dates else set()
    if picking:
        # Hashed, as a value may be long or secret.
        values = repr([(each, planner.values.get(each)) for each in sorted(picking)])
        name = f"{name} #{short_digest(values)}"
    shown = (planner.values.get(each, "")[:_LONGEST_DATE] for each in sorted(dates))
    return " ".join([name, *shown]).strip(), bool(in_names or dates)


def restart_marks(mark: Watermark) -> None:
    """For a target that is gone or empty: every table that fed it starts again."""
    others = Watermark.objects.filter(destination=mark.destination).exclude(pk=mark.pk)
    others.reset(state={}, was_reset=False)
    mark.move(CursorState())


def _ask_about_file(load: LoadRecord) -> None:
    message = _(
        "The last load was cut off as it published its file, and that file is not there now. "
        "If it was taken from there, reset the watermark to %(through)s. If it never arrived, "
        "reset the watermark to %(after)s."
    )
    ends = {"after": load.after, "through": load.through}
    raise SyncError(message % {name: end or _("the first row") for name, end in ends.items()})
