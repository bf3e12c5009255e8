from django.db import models
from django.utils import timezone

from common.message_field import MessageField
from jobs.models.jobs import Job
from jobs.models.tables import TableMapping


class SchemaChange(models.Model):
    """One line of a table's history: what its source did, or what was done to its target."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="schema_changes", null=True)
    # None for a table that could not join the job.
    mapping = models.ForeignKey(
        TableMapping, models.CASCADE, related_name="schema_changes", null=True
    )
    # A `ChangeKind`.
    kind = models.CharField(max_length=20)
    message = MessageField()
    sql = models.TextField(blank=True)
    # Not a foreign key: the change outlasts its run. It is None for what a person did.
    run_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.message
