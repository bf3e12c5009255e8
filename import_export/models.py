from django.db import models

from jobs.models import Job


class MovedJob(models.Model):
    """Which job of datax-web a job came from, so that no import brings it a second time."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    # The address of its database, and its id and name there.
    origin = models.TextField()
    old_id = models.BigIntegerField(db_index=True)
    old_name = models.TextField()
    # A digest of the addresses of the databases that it copies between.
    route = models.TextField(default="")
    # If its window became a cursor: its old SQL for the rows past the watermark.
    beyond = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.old_name} #{self.old_id}"
