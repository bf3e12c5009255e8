from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from datasources.encryption import Encrypted
from datasources.models import Datasource
from jobs.models import Job
from teams.models import Project


class Channel(models.Model):
    """One place that alerts go to. Its kind says which settings it has."""

    name = models.CharField(_("name"), max_length=200, unique=True)
    kind = models.CharField(_("kind"), max_length=30)
    settings = models.JSONField(default=dict)
    sealed_secrets = models.TextField(blank=True)
    secrets = Encrypted()
    enabled = models.BooleanField(_("enabled"), default=True)
    # With none, it hears of every project.
    projects = models.ManyToManyField(Project, related_name="+")

    class Meta:
        ordering = ["name"]
        verbose_name = _("alert channel")

    def __str__(self) -> str:
        return self.name


class Incident(models.Model):
    """One thing that is wrong. It is told once when it begins, and once when it ends."""

    class Kind(models.TextChoices):
        FAILURE = "failure"
        # A datasource cannot be reached; all the jobs that this fails share the incident.
        OUTAGE = "outage"
        STALE = "stale"
        SCHEMA = "schema"
        # A scheduled comparison has found differences, or could not be made.
        DIFFERENT = "different"
        UNVERIFIED = "unverified"

    kind = models.CharField(max_length=10, choices=Kind)
    jobs = models.ManyToManyField(Job, through="Affected", related_name="incidents")
    datasource = models.ForeignKey(Datasource, models.CASCADE, related_name="+", null=True)
    cause = models.TextField(blank=True)
    # A path on the dashboard.
    link = models.CharField(max_length=200)
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"


class Affected(models.Model):
    """A job's part in an incident. It is removed once the incident's end has been told."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="affected")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    since = models.DateTimeField(default=timezone.now)
    told = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.job} in {self.incident}"


class Delivery(models.Model):
    """The outbox: one message for one channel, tried until it is sent or given up."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    # One e-mail address. With none, it is for each of the channel's own.
    recipient = models.CharField(max_length=320, blank=True)
    title = models.TextField()
    body = models.TextField()
    is_good_news = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    # When to try next; never, once it is sent or given up.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    sent_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title
