"""The watermarks of `${start_time}` and `${start_id}`, which say where the next window starts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from engine.datax.jobfile import substitute
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import ReadPlan
from jobs.models import Job
from jobs.parameters.literals import loosened
from jobs.parameters.variables import EPOCH, Window, render, variables_in
from jobs.spec import JobSpec
from jobs.versions.references import datasource_of
from watermarks import loads
from watermarks.marks import overshoot_error
from watermarks.models import LoadRecord, LoadStatus, Watermark, WatermarkKind
from watermarks.state import WindowState

_PENDING = LoadRecord.objects.filter(watermark=OuterRef("pk"), outcome=LoadStatus.PENDING)


@dataclass(frozen=True)
class NextWindow:
    """The window of one table that follows on from its watermark."""

    watermark: Watermark
    bounds: Window
    # Where the watermark is to be once the window is loaded.
    end: WindowState
    is_empty: bool
    # What the table is run with for this window, or for another.
    values_for: Callable[[Window], Mapping[str, str]]
    # The clock's time at which its last row could be stamped or numbered.
    ended_at: float


def new_watermark(job: Job, table_id: int | None) -> Watermark:
    return Watermark(kind=WatermarkKind.WINDOW, job=job, mapping_id=table_id)


def listed_watermarks(job: Job) -> QuerySet[Watermark]:
    """Those that say something of the job as it is now, each with `is_in_doubt`."""
    is_in_doubt = Q(was_reset=True) | Q(Exists(_PENDING.exclude(receipt={})))
    current = job.window_watermarks.filter(mapping__removed_from=None).order_by("pk")
    return current.annotate(is_in_doubt=is_in_doubt).exclude(state={}, is_in_doubt=False)


def watermarks_by_table(job: Job) -> dict[int | None, Watermark]:
    """Each has `needs_recovery`, which spares an idle run a query for each table."""
    found = job.window_watermarks.annotate(needs_recovery=Q(was_reset=True) | Q(Exists(_PENDING)))
    return {each.mapping_id: each for each in found}


def recover_window(
    watermark: Watermark,
    spec: JobSpec,
    may_double: Callable[[], bool],
    if_published: Callable[[WindowState], None],
) -> None:
    """Account for a restore, or a load that was cut short, or raise if only the user can."""

    def ask_user(load: LoadRecord) -> None:
        message = _(
            "The last load was cut off when its rows may have arrived. If they did, move the "
            "job's next window to %(after)s. If not, or once you have deleted them, move it to "
            "%(before)s."
        )
        if may_double():
            end = _end(load)
            before = end.at(*watermark.window.start(spec))
            raise SyncError(message % {"after": end, "before": before})

    if watermark.was_reset and may_double():
        raise SyncError(
            _(
                "Syncdeck was restored from a backup, so the target may have later rows, which "
                "would be doubled. Move the job's next window to where those rows end."
            )
        )
    loads.recover(watermark, ask_user, lambda load: if_published(_end(load)))
    if watermark.was_reset:
        watermark.move(watermark.state)


def move_windows(job: Job, table_ids: Iterable[int | None], start: WindowState) -> None:
    """The user's word ends any doubt. With no start, the next window is the first again."""
    ids = list(table_ids)
    Watermark.objects.bulk_create((new_watermark(job, pk) for pk in ids), ignore_conflicts=True)
    chosen = job.window_watermarks.filter(Q(mapping__in=ids) | Q(mapping=None))
    LoadRecord.objects.filter(watermark__in=chosen, outcome=LoadStatus.PENDING).delete()
    chosen.reset(
        state={} if start == WindowState() else msgspec.to_builtins(start), was_reset=False
    )


def refuse_overshoot(job: Job, start: WindowState) -> None:
    """The rows that are yet to be written up to there would be passed over."""
    now, last_id = timezone.now(), start.last_id
    if start.time and start.time > now:
        raise SyncError(_("%(time)s has not come yet.") % {"time": WindowState(start.time)})
    if not (last_id and job.spec.id_query and job.spec.id_datasource):
        return
    reached = job.window_watermarks.values_list("state__last_id", "loads__next_state__last_id")
    if any(each and last_id <= each for pair in reached.order_by().distinct() for each in pair):
        return
    if last_id > (highest := highest_id(job.spec, now, job.parameters) or 0):
        raise overshoot_error(last_id, "id", highest)


def highest_id(spec: JobSpec, time: datetime, parameters: Mapping[str, str]) -> int | None:
    dates = render(spec, variables_in(spec, spec.id_query), Window(EPOCH, time))
    with datasource_of(spec.id_datasource).connect() as source:
        query = substitute(loosened(spec.id_query), {**dates, **parameters})
        rows = source.sample(ReadPlan(query=query), 2).rows
    if rows in ([], [(None,)]):
        return None
    try:
        ((text,),) = rows
        if (highest := int(text or "")).bit_length() > 63:
            raise ValueError
    except ValueError:
        raise SyncError(_("The query for ${end_id} must give one whole number.")) from None
    return highest


def _end(load: LoadRecord) -> WindowState:
    return msgspec.convert(load.next_state, WindowState)
