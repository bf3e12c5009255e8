import msgspec
from django.db import models

from common.message_field import MessageField
from engine.drift.changes import Remedy
from engine.drift.known import KnownSchema
from jobs.choices import Verdict
from jobs.models.jobs import Job
from jobs.spec import TABLE_NAMES, TableSpec


class TableMapping(models.Model):
    """The identity of one of a job's tables, and what checks and runs have noted of it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="tables", null=True)
    # In place of `job` once an edit has taken it out: a run of an earlier version may still wait.
    removed_from = models.ForeignKey(Job, models.CASCADE, related_name="+", null=True)
    # Copied from the spec by each save, so that tables can be searched for.
    position = models.PositiveIntegerField(default=0)
    source_schema = models.CharField(max_length=500, blank=True)
    source_table = models.CharField(max_length=500, blank=True)
    target_schema = models.CharField(max_length=500, blank=True)
    target_table = models.CharField(max_length=500, blank=True)
    shard = models.CharField(max_length=255, blank=True)
    datasource_id = models.BigIntegerField(null=True)

    # Tables load in this order, which the check takes from their foreign keys.
    depth = models.PositiveIntegerField(default=0)
    # Source columns that the last run found unmapped.
    new_columns = models.JSONField(default=list)
    # Newly mapped source columns, which the next run adds to the target if it lacks them.
    columns_to_add = models.JSONField(default=list)
    # Source columns that the last run matched by name, so that it shows when one vanishes.
    matched_columns = models.JSONField(default=list)
    # `Planner.target_key` at its last replace, after which that table's rows are the job's own.
    replaced_target = models.TextField(blank=True)
    # The indexes and foreign keys that targets which it has created are yet to get.
    owed = models.JSONField(default=list)
    # When a mirror's last look for deleted rows began, and how long a sweep for them took.
    swept_at = models.DateTimeField(null=True)
    sweep_seconds = models.FloatField(default=0)
    # What its last comparison came to, when that began, and of which version of the job it was.
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    compared_at = models.DateTimeField(null=True)
    compared_version = models.PositiveIntegerField(default=0)
    # A `KnownSchema`; see `known`.
    known_schema = models.JSONField(default=dict)
    # Why its runs stop at a change of its source, and the `Remedy` for that.
    pause_reason = MessageField(blank=True)
    pause_remedy = models.CharField(max_length=20, blank=True)
    # Since when its source has been gone, if a pattern brought it. Runs pass it over meanwhile.
    vanished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return str(self._named)

    @property
    def spec(self) -> TableSpec:
        """As its job has it."""
        assert self.job
        # The job may have been read a moment before an edit added this table.
        return self.job.spec.tables_by_id.get(self.pk, self._named)

    @property
    def known(self) -> KnownSchema:
        return msgspec.convert(self.known_schema, KnownSchema)

    @property
    def remedy(self) -> Remedy | None:
        if self.vanished_at:
            return Remedy.FORGET
        return Remedy(self.pause_remedy) if self.pause_remedy else None

    @property
    def _named(self) -> TableSpec:
        return TableSpec(**{name: getattr(self, name) for name in (*TABLE_NAMES, "shard")})
