from dataclasses import fields, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import msgspec
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from common.message_field import MessageField
from datasources.encryption import Encrypted, readable
from datasources.models import Datasource
from jobs.choices import Engine, JobKind, Overlap
from jobs.spec import JobSpec
from teams.models import DEFAULT_PROJECT, Project

DEFAULT_GROUP = "default"
# Of the settings that a serializer field of their own takes.
_LABELS = {
    "source": _("Source"),
    "more_sources": _("Further sources"),
    "source_labels": _("Labels of the sources"),
    "patterns": _("Patterns"),
    "target": _("Target"),
    "id_source": _("Datasource for ${end_id}"),
    "parameters": _("Parameters"),
    "variables": _("Variables"),
    "tables": _("Tables"),
    "schedule": _("Schedule"),
    "after": _("Run after"),
}


class Secrets(models.Model):
    """The parts of a `JobSpec` that are stored encrypted."""

    sealed_parameters = models.TextField(blank=True)
    parameters = Encrypted()
    sealed_raw_secrets = models.TextField(blank=True)
    raw_secrets = Encrypted()

    class Meta:
        abstract = True


class Job(Secrets):
    """A job's identity and state. What it does is its `spec`, which its newest version holds."""

    version = models.PositiveIntegerField(default=0)

    # Copied from the spec by each save, so that lists, the queue and foreign keys can use them.
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="jobs", default=DEFAULT_PROJECT
    )
    name = models.CharField(_("name"), max_length=200, unique=True)
    description = models.CharField(max_length=500, blank=True)
    kind = models.CharField(max_length=10, choices=JobKind, default=JobKind.FORM.value)
    engine = models.CharField(max_length=10, choices=Engine, blank=True)
    source = models.ForeignKey(Datasource, models.PROTECT, related_name="reading_jobs", null=True)
    target = models.ForeignKey(Datasource, models.PROTECT, related_name="writing_jobs", null=True)
    more_sources = models.ManyToManyField(Datasource, through="FurtherSource", related_name="+")
    id_source = models.ForeignKey(Datasource, models.PROTECT, related_name="+", null=True)
    after = models.ManyToManyField(
        "self",
        through="Dependency",
        through_fields=("child", "parent"),
        symmetrical=False,
        related_name="followers",
    )
    overlap = models.CharField(max_length=10, choices=Overlap, default=Overlap.QUEUE.value)
    freshness = models.PositiveIntegerField(null=True)
    worker_group = models.SlugField(blank=True, db_index=False)
    alert_emails = models.CharField(max_length=2000, blank=True)

    # Its parents do not start it.
    after_paused = models.BooleanField(default=False)
    # Its schedule was paused already when it was removed or the job was paused, and is to stay so.
    was_paused = models.BooleanField(default=False)

    # The first time of its `verify` that has not fired.
    verify_at = models.DateTimeField(null=True, db_index=True)

    # How its runs went, kept here so that lists need not look at them.
    last_run_id = models.BigIntegerField(null=True)
    last_status = models.CharField(max_length=12, blank=True)
    last_cause = MessageField(blank=True)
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

    @staticmethod
    def setting_labels() -> dict[str, Any]:
        labels = {each.name: _(each.metadata["label"]) for each in fields(JobSpec) if each.metadata}
        return labels | _LABELS

    @property
    def spec(self) -> JobSpec:
        return self.spec_of(self.version)

    def spec_of(self, number: int) -> JobSpec:
        """That of one of its versions. Before the first, it is blank."""
        if number not in self.specs:
            self.specs[number] = self.versions.get(number=number).spec if number else JobSpec()
        return self.specs[number]

    @cached_property
    def specs(self) -> dict[int, JobSpec]:
        """Those that have been read, by their numbers."""
        return {}

    @property
    def is_paused(self) -> bool:
        return self.after_paused or (hasattr(self, "schedule") and self.schedule.paused)

    @property
    def queue(self) -> str:
        return self.worker_group or DEFAULT_GROUP

    def stale_after(self, moment: datetime) -> datetime | None:
        return moment + timedelta(seconds=self.freshness) if self.freshness else None


class FurtherSource(models.Model):
    """It keeps a datasource from being deleted, as a job's first source does."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    datasource = models.ForeignKey(Datasource, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return str(self.job)

    @property
    def project_id(self) -> int:
        return self.job.project_id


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


class JobVersion(Secrets):
    """A job as one save left it; see jobs.versions.store."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    author = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Text, which is read straight into the spec: a job may have 100,000 columns.
    spec_json = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_per_number")]

    def __str__(self) -> str:
        return f"{self.job} v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("job-version", args=[self.job_id, self.number])

    @property
    def spec(self) -> JobSpec:
        """Secrets that the site's key does not open are left out."""
        secrets: dict[str, Any] = {
            name: readable(self, name) for name in ("parameters", "raw_secrets")
        }
        lacks_key = any(getattr(self, f"sealed_{name}") and not secrets[name] for name in secrets)
        spec = msgspec.json.decode(self.spec_json, type=JobSpec)
        return replace(spec, **secrets, lacks_key=lacks_key)

    @spec.setter
    def spec(self, spec: JobSpec) -> None:
        self.parameters, self.raw_secrets = spec.parameters, spec.raw_secrets
        self.spec_json = msgspec.json.encode(replace(spec, parameters={}, raw_secrets={})).decode()
