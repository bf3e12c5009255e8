"""A load's record, from its start to the moved watermark, and its recovery after a crash."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.db import transaction

from engine.errors import SyncError
from watermarks.models import LoadRecord, LoadStatus, Watermark
from watermarks.receipts import COMMITTING, was_published
from watermarks.state import CursorState, WindowState

_LOADS_KEPT = 1000


def begin(watermark: Watermark, next_state: CursorState | WindowState, **facts: Any) -> LoadRecord:
    stored = msgspec.to_builtins(next_state)
    return watermark.loads.create(next_state=stored, mark_version=watermark.version, **facts)


def note_commit(load: LoadRecord) -> None:
    """From now on its rows may have arrived."""
    LoadRecord.objects.filter(pk=load.pk).update(receipt=load.receipt | {COMMITTING: True})


def revise(load: LoadRecord, next_state: CursorState | WindowState) -> None:
    """What the watermark is to become, now that the load's rejected rows are known."""
    if (stored := msgspec.to_builtins(next_state)) != load.next_state:
        LoadRecord.objects.filter(pk=load.pk).update(next_state=stored)
        load.next_state = stored


def note_failure(load: LoadRecord, error: Exception, *, can_repeat: bool) -> None:
    """A failed load may have been published all the same; the next run asks the target."""
    if can_repeat:
        finish(load, published=False)
    elif load.receipt and isinstance(error, SyncError) and not error.transient:
        # The engine was refused, and not cut off, so a missing file was never there.
        LoadRecord.objects.filter(pk=load.pk).update(receipt=load.receipt)


@transaction.atomic
def finish(load: LoadRecord, *, published: bool, rows: int | None = None) -> None:
    watermark, records = load.watermark, load.watermark.loads
    outcome = LoadStatus.PUBLISHED if published else LoadStatus.VOID
    pending = records.filter(pk=load.pk, outcome=LoadStatus.PENDING)
    won = pending.update(outcome=outcome, rows=rows, next_state={}, receipt={})
    if won and published and not load.is_repeat and watermark.version == load.mark_version:
        watermark.move(load.next_state)
    for oldest in records.values_list("pk", flat=True)[_LOADS_KEPT : _LOADS_KEPT + 1]:
        records.filter(pk__lte=oldest).exclude(outcome=LoadStatus.PENDING).delete()


def recover(
    watermark: Watermark,
    if_unknown: Callable[[LoadRecord], None],
    if_published: Callable[[LoadRecord], None] = lambda _load: None,
) -> None:
    """Finish the loads that were cut short. `if_unknown` raises if only the user can."""
    for load in watermark.loads.filter(outcome=LoadStatus.PENDING):
        published = was_published(load.receipt)
        if published is None and load.mark_version == watermark.version:
            if_unknown(load)
        with transaction.atomic():
            if published:
                if_published(load)
            finish(load, published=bool(published))
