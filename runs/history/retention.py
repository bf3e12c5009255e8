"""Old runs and their logs are removed, a few at a time so that no lock is held for long."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from alerts.models import Delivery
from jobs.models import TableMapping
from jobs.parameters.variables import EPOCH
from runs.history.overview import DAYS, tally_sums
from runs.models import (
    ACTIVE,
    Difference,
    IdempotencyKey,
    LogChunk,
    RejectedRow,
    Run,
    Status,
    TableRun,
    Tally,
    Worker,
)
from runs.queue.lock import queue_lock

_UNCHANGED_LIFE = timedelta(hours=1)
# Long enough to find the partition that one should have written.
_SKIPPED_LIFE = timedelta(days=7)
_KEY_LIFE = timedelta(days=7)
_WORKER_LIFE = timedelta(days=1)
_TALLY_LIFE = timedelta(days=DAYS + 2)
_AT_ONCE = 200


def purge() -> None:
    now = timezone.now()
    recent, old = now - _UNCHANGED_LIFE, now - timedelta(days=settings.RETENTION_DAYS)
    # However seldom a job runs, its last run stays.
    ended = Run.objects.exclude(status__in=ACTIVE).exclude(pk=F("job__last_run_id"))
    _delete(ended.filter(status=Status.UNCHANGED, queued_at__lt=recent))
    _delete(ended.filter(status=Status.SKIPPED, queued_at__lt=now - _SKIPPED_LIFE))
    # No index finds such tables, so only the runs that have just come of age are searched.
    just_aged = (recent - _UNCHANGED_LIFE / 6, recent)
    _delete(
        TableRun.objects.filter(
            status=Status.UNCHANGED, run__quiet=False, run__queued_at__range=just_aged
        )
    )
    if settings.RETENTION_DAYS:
        _delete(ended.filter(queued_at__lt=old))
        Delivery.objects.filter(created_at__lt=old).delete()
    busy = Run.objects.filter(status__in=ACTIVE).values("job")
    _delete(TableMapping.objects.filter(job=None).exclude(removed_from__in=busy))
    _delete(IdempotencyKey.objects.filter(created_at__lt=now - _KEY_LIFE))
    Worker.objects.filter(heartbeat_at__lt=now - _WORKER_LIFE).delete()
    _fold_tallies(now - _TALLY_LIFE)


def _fold_tallies(before: datetime) -> None:
    """Hours that no chart shows become one row, since the counters of /metrics must never fall."""
    old = Tally.objects.filter(hour__lt=before)
    if not old.exclude(hour=EPOCH).exists():
        return
    with queue_lock():
        totals = [
            Tally(project_id=project, hour=EPOCH, **amounts)
            for project, amounts in tally_sums(old, "project").items()
        ]
        old.delete()
        Tally.objects.bulk_create(totals)


def _delete(rows: QuerySet[Any]) -> None:
    while ids := list(rows.order_by().values_list("pk", flat=True)[:_AT_ONCE]):
        if rows.model is Run:
            _delete(LogChunk.objects.filter(run__in=ids))
            for model in (RejectedRow, Difference):
                _delete(model.objects.filter(table__run__in=ids))
        rows.model.objects.filter(pk__in=ids).only("pk").delete()
