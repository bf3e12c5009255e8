from datetime import UTC, datetime

from django.db import models
from django.utils.translation import gettext_lazy as _

from jobs.models import TableMapping
from watermarks.windows import State


class Mark(models.Model):
    """How far a table has been copied. It is no part of the job, so saving a job leaves it be."""

    mapping = models.ForeignKey(TableMapping, models.CASCADE, related_name="marks", db_index=False)
    # With parameters filled in: orders_${month} has a watermark for each month.
    source_table = models.CharField(max_length=1001)
    # The datasource, cursor and SQL that it is a value of, and the table that has its rows.
    origin = models.TextField()
    destination = models.TextField()
    state = models.JSONField(default=dict)
    # The next window may hold rows that the target has already.
    was_reset = models.BooleanField(default=False)
    # Every change is made on condition that this has not moved.
    version = models.PositiveBigIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at"]
        constraints = [
            models.UniqueConstraint(fields=["mapping", "source_table"], name="one_mark_per_table")
        ]

    def __str__(self) -> str:
        return self.value or ""

    @property
    def value(self) -> str | None:
        """The highest value of the cursor that has been copied."""
        return State.from_json(self.state).value

    @property
    def floor(self) -> str | None:
        """Rows from this value up are still watched for late commits."""
        return State.from_json(self.state).settled.floor

    @property
    def is_waiting(self) -> bool:
        return State.from_json(self.state).is_waiting

    @property
    def sees_transactions(self) -> bool:
        """Otherwise the look-back is all that catches a late commit."""
        return State.from_json(self.state).settled.is_exact

    @property
    def checked_at(self) -> datetime | None:
        """When the oldest rows were last checked in the source. None if each run checks all."""
        seconds = State.from_json(self.state).inventory.checked_at
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


class Listing(models.Model):
    """The hashes of one band's rows. It is never changed, so a watermark can move in one step."""

    mark = models.ForeignKey(Mark, models.CASCADE, related_name="listings")
    hashes = models.TextField()

    def __str__(self) -> str:
        return str(self.pk)


class Outcome(models.TextChoices):
    PENDING = "pending", _("Under way")
    PUBLISHED = "published", _("Copied")
    VOID = "void", _("Not copied")


class Window(models.Model):
    """One load of a table's new rows."""

    mark = models.ForeignKey(Mark, models.CASCADE, related_name="windows")
    # Not a key, since runs are purged and know of increments, not the other way round.
    run_id = models.BigIntegerField()
    # The watermark before and after. Late rows from below `after` may be in it too.
    after = models.TextField(null=True)  # noqa: DJ001 - NULL is the start, and "" a value
    through = models.TextField(null=True)  # noqa: DJ001
    # A range that a user asked for again, which leaves the watermark alone.
    is_repeat = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.PENDING)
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
