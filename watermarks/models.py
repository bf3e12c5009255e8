from datetime import datetime
from typing import Any, Self

import msgspec
from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from jobs.models import Job, TableMapping
from watermarks.state import CursorState, WindowState


class WatermarkKind(models.TextChoices):
    CURSOR = "cursor"
    # Of ${start_time} and ${start_id}.
    WINDOW = "window"


class WatermarkQuerySet(models.QuerySet["Watermark"]):
    def of_cursor(self, table_id: int | None) -> Self:
        return self.filter(kind=WatermarkKind.CURSOR, mapping=table_id)

    def reset(self, **changes: Any) -> int:
        """Whatever was begun from the earlier version can then no longer move them."""
        return self.update(version=F("version") + 1, **changes)


class Watermark(models.Model):
    """How far a table has been copied. It is no part of the job, so saving a job leaves it be."""

    kind = models.CharField(max_length=10, choices=WatermarkKind, default=WatermarkKind.CURSOR)
    # Only a window's has a job. That of a raw job or a SQL step has no table.
    job = models.ForeignKey(Job, models.CASCADE, related_name="window_watermarks", null=True)
    mapping = models.ForeignKey(
        TableMapping, models.CASCADE, related_name="marks", null=True, db_index=False
    )
    # With parameters filled in: the cursor of orders_${month} has a watermark for each month.
    source_table = models.CharField(max_length=1001)
    # The datasource, cursor and SQL that it is a value of, and the table that has its rows.
    origin = models.TextField()
    destination = models.TextField()
    state = models.JSONField(default=dict)
    # The next load may hold rows that the target has already.
    was_reset = models.BooleanField(default=False)
    # A run makes each change on condition that this has not moved.
    version = models.PositiveBigIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    objects = WatermarkQuerySet.as_manager()

    class Meta:
        ordering = ["-updated_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["mapping", "kind", "source_table"], name="one_watermark_per_table"
            ),
            models.UniqueConstraint(
                fields=["job"], condition=Q(mapping=None), name="one_watermark_per_job"
            ),
        ]

    def __str__(self) -> str:
        return str(self.mapping or self.job)

    @property
    def cursor(self) -> CursorState:
        return msgspec.convert(self.state, CursorState)

    @property
    def window(self) -> WindowState:
        return msgspec.convert(self.state, WindowState)

    @property
    def value(self) -> str | None:
        """The highest value of the cursor that has been copied."""
        return self.cursor.value

    @property
    def time(self) -> datetime | None:
        return self.window.time

    @property
    def last_id(self) -> int | None:
        return self.window.last_id

    def move(self, state: CursorState | WindowState | dict[str, Any], **more: object) -> None:
        """Unless it has been moved meanwhile, as by a reset, which then stands."""
        stored = msgspec.to_builtins(state)
        changes = {"state": stored, "was_reset": False, "updated_at": timezone.now(), **more}
        if Watermark.objects.filter(pk=self.pk, version=self.version).reset(**changes):
            vars(self).update(changes, version=self.version + 1)


class Listing(models.Model):
    """The hashes of one band's rows. It is never changed, so a watermark can move in one step."""

    watermark = models.ForeignKey(Watermark, models.CASCADE, related_name="listings")
    hashes = models.TextField()

    def __str__(self) -> str:
        return str(self.pk)


class LoadStatus(models.TextChoices):
    PENDING = "pending", _("Under way")
    PUBLISHED = "published", _("Copied")
    VOID = "void", _("Not copied")


class LoadRecord(models.Model):
    """One load of the rows beyond a watermark."""

    watermark = models.ForeignKey(Watermark, models.CASCADE, related_name="loads")
    # Not a key, since runs are purged and know of watermarks, not the other way round.
    run_id = models.BigIntegerField()
    # A cursor's value before and after. Late rows from below `after` may be in it too.
    after = models.TextField(null=True)  # noqa: DJ001 - NULL is the start, and "" a value
    through = models.TextField(null=True)  # noqa: DJ001
    # A range that a user asked for again, which leaves the watermark alone.
    is_repeat = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, choices=LoadStatus, default=LoadStatus.PENDING)
    rows = models.BigIntegerField(null=True)
    # While it is pending: how to ask the target about it, and what the watermark is to become.
    receipt = models.JSONField(default=dict)
    next_state = models.JSONField(default=dict)
    mark_version = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.after or ''} – {self.through or ''}"
