"""What runs leave behind: logs, rejected and differing rows, loaded periods and hourly counts."""

import json
from collections.abc import Iterator

import msgspec
from django.db import models

from common.message_field import MessageField
from engine.messages import from_json
from jobs.models import Job, TableMapping
from runs.models.runs import Run, TableRun
from teams.models import Project


class LogChunk(models.Model):
    """The characters from `start` up to `end` of a run's log."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="log_chunks", db_index=False)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    text = models.TextField()
    # Syncdeck's own lines as messages, each with its place in the log and its length there.
    messages = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "end"], name="one_chunk_per_place")]

    def __str__(self) -> str:
        return f"{self.start}-{self.end}"

    def pieces(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """That part of the log in the reader's language, each piece with where it starts and ends.

        A message of which only a part is asked for stays as it was written.
        """
        at, end = max(start, self.start), min(end, self.end)
        for place, length, message in self.messages or ():
            if at <= place and place + length <= end:
                yield at, place, self.text[at - self.start : place - self.start]
                yield place, (at := place + length), from_json(message)
        yield at, end, self.text[at - self.start : max(end - self.start, 0)]


class RejectedRow(models.Model):
    table = models.ForeignKey(TableRun, models.CASCADE, related_name="rejects")
    # Its place in the source, its file and its column; DataX tells none of them.
    number = models.BigIntegerField(null=True)
    source = models.TextField(blank=True)
    column = models.TextField(blank=True)
    reason = MessageField()
    # A JSON list, as text: PostgreSQL's JSON cannot hold NUL, which is a reason to reject a row.
    values_json = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.reason

    @property
    def values(self) -> list[str | None]:
        return list(json.loads(self.values_json))


class Difference(models.Model):
    """A row in which a comparison found its table's two ends to differ."""

    table = models.ForeignKey(TableRun, models.CASCADE, related_name="differences")
    # "missing", "extra" or "changed".
    kind = models.CharField(max_length=10)
    # Each end's values as JSON text, as for a rejected row; null where that end has no row.
    source_json = models.TextField()
    target_json = models.TextField()
    # The positions of the values that differ.
    cells = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.kind

    @property
    def source(self) -> list[str | None] | None:
        return msgspec.json.decode(self.source_json, type=list[str | None] | None)

    @property
    def target(self) -> list[str | None] | None:
        return msgspec.json.decode(self.target_json, type=list[str | None] | None)


class Period(models.Model):
    """The dates, or the window of time, that a table has been loaded for. It outlives its runs."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="periods", db_index=False)
    mapping = models.ForeignKey(TableMapping, models.CASCADE, related_name="+", null=True)
    # The parameters and the dates that it was run with, with secrets masked.
    values = models.JSONField(default=dict)
    # The start of its window, if it has one.
    since = models.DateTimeField(null=True)
    # The time that it was for. There is none if its dates were given as parameters.
    until = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["job", "mapping", "until"])]

    def __str__(self) -> str:
        return str(self.until or self.values)


class Tally(models.Model):
    """The runs that ended in one hour. It outlives them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField(db_index=True)
    succeeded = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    rows_written = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "hour"], name="one_tally_each")]

    def __str__(self) -> str:
        return str(self.hour)
