from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from jobs.choices import Engine


def _silent_since() -> datetime:
    """A process whose last heartbeat is older than this is dead."""
    return timezone.now() - timedelta(seconds=settings.LOST_AFTER_SECONDS)


class Worker(models.Model):
    """A worker or a scheduler, as its last heartbeat described it."""

    class Role(models.TextChoices):
        WORKER = "worker", _("Worker")
        SCHEDULER = "scheduler", _("Scheduler")

    name = models.CharField(max_length=255, unique=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.WORKER)
    groups = models.JSONField(default=list)
    slots = models.PositiveIntegerField(default=0)
    engines = models.JSONField(default=list)
    # Its machine's load over the last minute, for each core; and its memory in bytes.
    load = models.FloatField(default=0)
    memory_used = models.BigIntegerField(default=0)
    memory_total = models.BigIntegerField(default=0)
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_datax(self) -> bool:
        return Engine.DATAX in self.engines

    @property
    def is_alive(self) -> bool:
        return self.heartbeat_at >= _silent_since()


def live_workers() -> models.QuerySet[Worker]:
    """The schedulers are among them."""
    return Worker.objects.filter(heartbeat_at__gte=_silent_since())
