from datetime import datetime
from itertools import islice

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from jobs.choices import CatchUp
from jobs.models.jobs import Job
from jobs.timetable import Timetable, timetable


class Schedule(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, related_name="schedule")
    cron = models.CharField(
        _("cron expression"),
        max_length=500,
        help_text=_("Five fields, Quartz's six or seven, or an interval such as @every 7m."),
    )
    time_zone = models.CharField(_("time zone"), max_length=100)
    paused = models.BooleanField(_("paused"), default=False)
    catch_up = models.CharField(
        _("after missed times"),
        max_length=10,
        choices=CatchUp,
        default=CatchUp.ONCE.value,
        help_text=_("With one run, a job that uses dates still gets a run for each missed date."),
    )
    # The first time that has not fired. There is none while it is paused.
    next_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.words

    @property
    def timetable(self) -> Timetable:
        return timetable(self.cron, self.time_zone)

    @property
    def words(self) -> str:
        return self.timetable.words

    def next_times(self, count: int = 5) -> list[datetime]:
        """In the schedule's own zone."""
        table = self.timetable
        times = islice(table.after(timezone.now()), count)
        return [moment.astimezone(table.zone) for moment in times]

    def start_from_now(self) -> None:
        """The times that have passed are not owed."""
        self.next_at = None if self.paused else next(self.timetable.after(timezone.now()), None)
