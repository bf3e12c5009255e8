from datetime import datetime, timedelta
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from datasources.encryption import Encrypted
from datasources.models import Datasource
from teams.models import DEFAULT_PROJECT, Project

DEFAULT_GROUP = "default"


class Engine(models.TextChoices):
    BUILTIN = "builtin", _("Built-in")
    DATAX = "datax", _("DataX")


class JobKind(models.TextChoices):
    FORM = "form", _("Tables")
    RAW = "raw", _("Raw JSON")
    SCRIPT = "script", _("SQL step")


class Overlap(models.TextChoices):
    QUEUE = "queue", _("Queue one run")
    ALL = "all", _("Queue every run")
    SKIP = "skip", _("Skip the new run")
    REPLACE = "replace", _("Stop the old run")


def _between(lowest: int, highest: int) -> list[Any]:
    return [MinValueValidator(lowest), MaxValueValidator(highest)]


def _seconds(label: Any, hint: Any, **options: Any) -> models.PositiveIntegerField[Any, Any]:
    limits = _between(1, 366 * 86_400)
    return models.PositiveIntegerField(
        label, null=True, blank=True, validators=limits, help_text=hint, **options
    )


class Job(models.Model):
    """Form-built, with a source, a target and tables; raw DataX JSON; or SQL for its target."""

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="jobs", default=DEFAULT_PROJECT
    )
    version = models.PositiveIntegerField(default=0)
    name = models.CharField(_("name"), max_length=200, unique=True)
    description = models.CharField(_("description"), max_length=500, blank=True)
    engine = models.CharField(_("engine"), max_length=10, choices=Engine, blank=True)
    jvm_memory = models.PositiveIntegerField(
        _("JVM memory, MiB"),
        null=True,
        blank=True,
        validators=_between(64, 1 << 20),
        help_text=_("For DataX only, which takes 1024 unless told."),
    )
    # The defaults of `${name}` parameters. One may be a password.
    sealed_parameters = models.TextField(blank=True)
    parameters = Encrypted()

    raw_json = models.TextField(_("job JSON"), blank=True)
    sealed_raw_secrets = models.TextField(blank=True)
    raw_secrets = Encrypted()
    script = models.TextField(
        _("SQL script"), blank=True, help_text=_("One or more statements, ended by semicolons.")
    )

    source = models.ForeignKey(Datasource, models.PROTECT, related_name="reading_jobs", null=True)
    target = models.ForeignKey(Datasource, models.PROTECT, related_name="writing_jobs", null=True)
    channels = models.PositiveSmallIntegerField(
        _("channels"),
        default=1,
        validators=_between(1, 64),
        help_text=_("Parts of a table that are read at once, cut by its split key."),
    )
    error_limit = models.PositiveIntegerField(
        _("error limit"),
        default=0,
        validators=_between(0, 2**31 - 1),
        help_text=_("Rows that each table may reject before it fails."),
    )
    rows_per_second = models.PositiveIntegerField(
        _("most rows per second"), null=True, blank=True, validators=_between(1, 2**31 - 1)
    )
    bytes_per_second = models.PositiveIntegerField(
        _("most bytes per second"), null=True, blank=True, validators=_between(1, 2**31 - 1)
    )
    batch_size = models.PositiveIntegerField(
        _("batch size"), null=True, blank=True, validators=_between(1, 1_000_000)
    )
    source_session_sql = models.TextField(_("session SQL on the source"), blank=True)
    target_session_sql = models.TextField(_("session SQL on the target"), blank=True)
    add_new_columns = models.BooleanField(
        _("add new source columns to the target"),
        default=False,
        help_text=_("Otherwise they are reported on the job, and not copied."),
    )
    allow_empty = models.BooleanField(
        _("let a replace empty the target"),
        default=False,
        help_text=_("Otherwise a source with no rows fails the run, and the old rows stay."),
    )
    allow_rounding = models.BooleanField(
        _("round numbers and seconds to fit"),
        default=False,
        help_text=_("Otherwise a value with more digits than its column holds is rejected."),
    )
    zero_dates_as_null = models.BooleanField(
        _("turn zero dates into NULL"),
        default=False,
        help_text=_("For 0000-00-00, where the target cannot hold it."),
    )
    direct_writes = models.BooleanField(
        _("write directly"),
        default=False,
        help_text=_("For targets that cannot roll back. A failed run may leave part of its rows."),
    )

    after = models.ManyToManyField(
        "self",
        through="Dependency",
        through_fields=("child", "parent"),
        symmetrical=False,
        related_name="followers",
    )
    overlap = models.CharField(
        _("if it is still running"),
        max_length=10,
        choices=Overlap,
        default=Overlap.QUEUE.value,
        help_text=_("What happens when its schedule or its parents call for another run."),
    )
    timeout = _seconds(_("timeout, seconds"), _("A run that takes longer is stopped."))
    stall_limit = _seconds(
        _("stall limit, seconds"),
        _("A table that moves no row for this long is stopped. SQL steps have only the timeout."),
        default=3600,
    )
    retries = models.PositiveSmallIntegerField(
        _("retries"),
        null=True,
        blank=True,
        validators=_between(0, 100),
        help_text=_(
            "For faults that may pass. If empty: three, "
            "but none after a failure that may have left rows in the target."
        ),
    )
    retry_delay = models.PositiveIntegerField(
        _("first retry after, seconds"),
        default=30,
        validators=_between(0, 86_400),
        help_text=_("Each later retry waits twice as long."),
    )
    freshness = _seconds(
        _("freshness limit, seconds"), _("Alert when it has had no success for this long.")
    )
    worker_group = models.SlugField(
        _("worker group"),
        blank=True,
        db_index=False,
        help_text=_("Only workers of this group run it. If empty, those of the default group."),
    )
    alert_emails = models.CharField(
        _("also alert these addresses"),
        max_length=2000,
        blank=True,
        help_text=_("Separated by commas. They are sent through the first e-mail channel."),
    )

    # Values that follow from the scheduled time; see jobs.parameters.variables.
    variables = models.JSONField(_("variables"), default=dict)
    time_format = models.CharField(
        _("format of ${start_time} and ${end_time}"),
        max_length=100,
        blank=True,
        help_text=_("Such as yyyy-MM-dd HH:mm:ss. If empty, epoch seconds."),
    )
    first_start_time = models.DateTimeField(
        _("first ${start_time}"), null=True, blank=True, help_text=_("If empty, 1970.")
    )
    first_start_id = models.BigIntegerField(_("first ${start_id}"), default=0)
    id_source = models.ForeignKey(Datasource, models.PROTECT, related_name="+", null=True)
    id_query = models.TextField(
        _("query for ${end_id}"), blank=True, help_text=_("Such as SELECT max(id) FROM orders.")
    )

    # Its schedule was paused when it was removed, so the next one starts paused.
    was_paused = models.BooleanField(default=False)

    # How its runs went, kept here so that lists need not look at them.
    last_run_id = models.BigIntegerField(null=True)
    last_status = models.CharField(max_length=12, blank=True)
    last_cause = models.TextField(blank=True)
    last_finished_at = models.DateTimeField(null=True)
    last_success_at = models.DateTimeField(null=True)
    stale_at = models.DateTimeField(null=True)

    # What the last check found; see jobs.checks.inspection.
    findings = models.JSONField(default=list)
    checked_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("job")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def kind(self) -> JobKind:
        if self.source_id:
            return JobKind.FORM
        return JobKind.SCRIPT if self.target_id else JobKind.RAW

    @property
    def is_raw(self) -> bool:
        return self.kind == JobKind.RAW

    @property
    def is_script(self) -> bool:
        return self.kind == JobKind.SCRIPT

    @property
    def is_all_or_nothing(self) -> bool:
        """Whether a failed run is sure to leave the target as it was."""
        if self.is_raw:
            return self.engine != Engine.DATAX
        # Many databases commit each change of a table's structure by itself.
        return not (self.direct_writes or self.is_script)

    @property
    def id_datasource(self) -> Datasource | None:
        return self.id_source or self.source or self.target

    @property
    def queue(self) -> str:
        return self.worker_group or DEFAULT_GROUP

    @property
    def ends(self) -> tuple[Datasource, Datasource]:
        """The source and the target of a form-built job."""
        assert self.source
        assert self.target
        return self.source, self.target

    def stale_after(self, moment: datetime) -> datetime | None:
        return moment + timedelta(seconds=self.freshness) if self.freshness else None


class Dependency(models.Model):
    parent = models.ForeignKey(Job, models.CASCADE, related_name="child_links")
    child = models.ForeignKey(Job, models.CASCADE, related_name="parent_links", db_index=False)
    # The scheduled time of the parent's success, if it has had one since the child last ran.
    ready_for = models.DateTimeField(null=True)
    # The time of the parent's run in the present round, if an older success had to be passed over.
    awaited_for = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["child", "parent"], name="one_link_each")]

    def __str__(self) -> str:
        return f"{self.parent} → {self.child}"

    @property
    def is_awaited(self) -> bool:
        return not self.ready_for or self.ready_for < (self.awaited_for or self.ready_for)


class JobVersion(models.Model):
    """A job as one save left it; see jobs.versions.store."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    author = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    settings = models.JSONField()
    # What the names in its settings stood for; see jobs.versions.references.
    references = models.JSONField(default=dict)
    sealed_parameters = models.TextField(blank=True)
    parameters = Encrypted()
    sealed_raw_secrets = models.TextField(blank=True)
    raw_secrets = Encrypted()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_per_number")]

    def __str__(self) -> str:
        return f"{self.job} v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("job-version", args=[self.job_id, self.number])
