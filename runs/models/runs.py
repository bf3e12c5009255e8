"""A run, and each of its tables."""

from datetime import timedelta
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.message_field import MessageField
from datasources.encryption import Encrypted
from datasources.models import Datasource
from engine.plans import Mode
from jobs.choices import Engine, Verdict
from jobs.models import Job, TableMapping
from jobs.spec import JobSpec


class Status(models.TextChoices):
    QUEUED = "queued", _("Queued")
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    # It stayed within the job's error limit, but not every row arrived.
    WITH_REJECTS = "with_rejects", _("Rows rejected")
    # There was nothing new, so no subprocess was started.
    UNCHANGED = "unchanged", _("Nothing new")
    # Its time came while the job was busy.
    SKIPPED = "skipped", _("Skipped")
    FAILED = "failed", _("Failed")
    STOPPED = "stopped", _("Stopped")
    # Its worker died.
    LOST = "lost", _("Lost")


ACTIVE = (Status.QUEUED, Status.RUNNING)
PUBLISHED = (Status.SUCCEEDED, Status.WITH_REJECTS)
GOOD = (*PUBLISHED, Status.UNCHANGED)
FAILING = (Status.FAILED, Status.LOST)
QUIET = (Status.UNCHANGED, Status.SKIPPED)
_NOT_QUIET = models.Q(quiet=False)
_UNCHECKED: dict[str, Any] = {
    "related_name": "+",
    "null": True,
    "db_constraint": False,
    "db_index": False,
}


class Trigger(models.TextChoices):
    PAGE = "page", _("Dashboard")
    API = "api", _("API")
    COMMAND = "command", _("Command line")
    SCHEDULE = "schedule", _("Schedule")
    PARENT = "parent", _("After its parents")
    BACKFILL = "backfill", _("Backfill")
    VERIFY = "verify", _("Scheduled comparison")


class Purpose(models.TextChoices):
    LOAD = "load", _("Load")
    COMPARE = "compare", _("Comparison")
    # A comparison that goes on to put right what it finds.
    REPAIR = "repair", _("Repair")


AUTOMATIC = (Trigger.SCHEDULE, Trigger.PARENT)
BY_HAND = (Trigger.PAGE, Trigger.API, Trigger.COMMAND)


class Statistics(models.Model):
    """How far some work got: a whole run, or one table of it."""

    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    exit_code = models.IntegerField(null=True)
    rows_read = models.BigIntegerField(default=0)
    # Unknown after a failed load that was not all or nothing.
    rows_written = models.BigIntegerField(null=True, default=0)
    rows_rejected = models.BigIntegerField(default=0)
    # Only a mirror, or a repair, tells these apart.
    rows_inserted = models.BigIntegerField(null=True)
    rows_updated = models.BigIntegerField(null=True)
    rows_deleted = models.BigIntegerField(null=True)
    bytes_read = models.BigIntegerField(default=0)
    # From 0 to 1.
    progress = models.FloatField(default=0)
    cause = MessageField(blank=True)
    # Another try may pass.
    transient = models.BooleanField(default=False)
    # Only a comparison that has succeeded has one.
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def duration(self) -> timedelta | None:
        return (self.finished_at or timezone.now()) - self.started_at if self.started_at else None

    @property
    def rows_per_second(self) -> int:
        return self._rate(self.rows_read)

    @property
    def bytes_per_second(self) -> int:
        return self._rate(self.bytes_read)

    def _rate(self, amount: int) -> int:
        return round(amount / self.duration.total_seconds()) if self.duration else 0


class Run(Statistics):
    job = models.ForeignKey(Job, models.CASCADE, related_name="runs", db_index=False)
    trigger = models.CharField(max_length=12, choices=Trigger)
    # A comparison is never `whole`, and nothing takes it for a load.
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.LOAD.value)
    # A name and not a key, so that it outlives the user.
    requested_by = models.CharField(max_length=150, blank=True)
    sealed_parameters = models.TextField(blank=True)
    parameters = Encrypted()
    shown_parameters = models.JSONField(default=dict)
    # The version that it executes, and what the queue must know of that. A datasource may be gone.
    job_version = models.PositiveIntegerField(default=0)
    engine = models.CharField(max_length=10, choices=Engine, blank=True)
    source = models.ForeignKey(Datasource, models.DO_NOTHING, **_UNCHECKED)
    target = models.ForeignKey(Datasource, models.DO_NOTHING, **_UNCHECKED)
    worker = models.CharField(max_length=255, blank=True)
    queued_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(null=True)
    stop_requested = models.BooleanField(default=False)
    # Its status is one of QUIET. Lists leave these out, and they are purged early.
    quiet = models.BooleanField(default=False)

    # The time that it is for, from which its dates and windows follow. A retry keeps it.
    scheduled_for = models.DateTimeField(default=timezone.now)
    # A backfill's ${start_time}. Other runs follow on from the job's watermark.
    window_start = models.DateTimeField(null=True)
    # Its ${end_id}, once the source has been asked.
    end_id = models.BigIntegerField(null=True)
    # The ids of the mappings to copy; all of them if it is empty.
    only_tables = models.JSONField(default=list)
    # {"after": text, "through": text}: copy this range of one table's cursor again.
    cursor_range = models.JSONField(null=True)
    # Someone has chosen to run it whatever share of a table's rows it removes.
    allow_shrink = models.BooleanField(default=False)
    # It stands for the whole job, so that its end counts for children, freshness and alerts.
    whole = models.BooleanField(default=True)
    attempt = models.PositiveSmallIntegerField(default=1)
    # With no constraint, so that purging need not look for the retries of each run.
    retry_of = models.ForeignKey("self", models.DO_NOTHING, **_UNCHECKED)
    not_before = models.DateTimeField(null=True)
    # It was asked for together with a job that it runs after, and stays queued until that ends.
    awaits_parents = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job"], condition=models.Q(status="running"), name="one_running_per_job"
            ),
            models.UniqueConstraint(
                fields=["job", "scheduled_for"],
                condition=models.Q(trigger="schedule", attempt=1),
                name="one_run_per_tick",
            ),
        ]
        # One for each way to filter the history, each in the history's order; and one for retries.
        indexes = [
            models.Index(fields=["queued_at"]),
            models.Index(fields=["job", "queued_at"]),
            models.Index(fields=["status", "queued_at"]),
            models.Index(fields=["job", "status", "queued_at"]),
            models.Index(fields=["queued_at"], condition=_NOT_QUIET, name="loud_runs"),
            models.Index(fields=["job", "queued_at"], condition=_NOT_QUIET, name="loud_job_runs"),
            models.Index(
                fields=["retry_of"], condition=models.Q(retry_of__isnull=False), name="retries"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.job} #{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @staticmethod
    def version_of(job: Job) -> dict[str, Any]:
        """The fields of a run of the job as it is now."""
        copied = {name: getattr(job, name) for name in ("engine", "source_id", "target_id")}
        return copied | {"job_version": job.version}

    @property
    def spec(self) -> JobSpec:
        return self.job.spec_of(self.job_version)

    @property
    def is_load(self) -> bool:
        return self.purpose == Purpose.LOAD

    @property
    def is_outdated(self) -> bool:
        return 0 < self.job_version < self.job.version

    @property
    def can_retry(self) -> bool:
        return self.status in (*FAILING, Status.STOPPED)

    @property
    def is_for_now(self) -> bool:
        """It was given no time of its own."""
        return self.scheduled_for == self.queued_at

    @property
    def next_try(self) -> Run | None:
        return Run.objects.filter(retry_of=self).first() if self.can_retry else None

    @property
    def last_try(self) -> Run:
        """The newest of its retries, or else itself."""
        run = self
        while retry := run.next_try:
            run = retry
        return run


class TableRun(Statistics):
    """One table of a run. A raw job's run has one, with no mapping."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="tables")
    mapping = models.ForeignKey(TableMapping, models.SET_NULL, related_name="runs", null=True)
    name = models.TextField()
    # What ran, with secrets masked. On DataX a second job publishes the staged rows.
    job_json = models.TextField(blank=True)
    publish_json = models.TextField(blank=True)
    # The names of the values in each rejected row, where they are known.
    columns = models.JSONField(default=list)
    # Its part of the run's log, in characters.
    log_start = models.BigIntegerField(null=True)
    log_end = models.BigIntegerField(null=True)
    # The engine was let commit. Until then, a load that is all or nothing has changed nothing.
    committing = models.BooleanField(default=False)
    # {"rows": number, "removed": number}, if it stopped because it would remove too many rows.
    shrinkage = models.JSONField(null=True)
    # Of a comparison: the counts of `Compared`, and whatever limits its verdict or its repair.
    compared = models.JSONField(null=True)
    remark = MessageField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_safe_to_repeat(self) -> bool:
        """Whether another try would double no row."""
        if self.rows_written is not None:
            return True
        if not (mapping := self.run.spec.tables_by_id.get(self.mapping_id)):
            return False
        # An increment asks its target whether its last window arrived.
        settles = mapping.cursor and self.run.spec.is_all_or_nothing and not self.run.cursor_range
        return mapping.mode != Mode.APPEND or bool(settles)


class IdempotencyKey(models.Model):
    """A request that queued runs. If it comes again, it gets the same runs."""

    # Of the key, its user and what it was sent to.
    digest = models.CharField(max_length=64, unique=True)
    body_digest = models.CharField(max_length=64)
    run_ids = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
