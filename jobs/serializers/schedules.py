"""The validation and the saving of a job's schedule."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from common.validation import StrictSerializer, blame
from jobs.choices import CatchUp
from jobs.models import Job, Schedule
from jobs.timetable import cron_of, time_zone, timetable
from teams.audit import assign

PRESETS = (
    ("minutes", gettext_lazy("Every few minutes")),
    ("hourly", gettext_lazy("Hourly")),
    ("daily", gettext_lazy("Daily")),
    ("weekly", gettext_lazy("Weekly")),
)
# What each preset may be told.
PRESET_DETAILS = {
    "minutes": ("every",),
    "hourly": ("minute",),
    "daily": ("at",),
    "weekly": ("weekday", "at"),
}
_OPTIONAL: dict[str, Any] = {"write_only": True, "required": False}


class ScheduleSerializer(StrictSerializer, serializers.ModelSerializer[Schedule]):
    """Takes a cron expression or a preset. Text alone stands for the expression."""

    preset = serializers.ChoiceField(PRESETS, label=gettext_lazy("Preset"), **_OPTIONAL)
    every = serializers.IntegerField(
        label=gettext_lazy("Minutes between runs"), min_value=1, max_value=100_000, **_OPTIONAL
    )
    minute = serializers.IntegerField(
        label=gettext_lazy("Minute of the hour"), min_value=0, max_value=59, **_OPTIONAL
    )
    at = serializers.TimeField(
        label=gettext_lazy("Time of day"), input_formats=["%H:%M"], **_OPTIONAL
    )
    weekday = serializers.IntegerField(
        label=gettext_lazy("Weekday, from Monday = 0"), min_value=0, max_value=6, **_OPTIONAL
    )
    words = serializers.CharField(read_only=True)
    next_times = serializers.ListField(child=serializers.DateTimeField(), read_only=True)

    class Meta:
        model = Schedule
        fields = [
            *("cron", "time_zone", "paused", "catch_up", "words", "next_times"),
            *("preset", "every", "minute", "at", "weekday"),
        ]
        extra_kwargs = {
            name: {"required": False, "allow_blank": True} for name in ("cron", "time_zone")
        }

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"cron": data} if isinstance(data, str) else data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        preset = attrs.get("preset", "")
        if bool(preset) == bool(attrs.get("cron")):
            message = _("Give a cron expression or a preset, one of the two.")
            raise serializers.ValidationError({"cron": [message]})
        details = attrs.keys() & set().union(*PRESET_DETAILS.values())
        if unused := details.difference(PRESET_DETAILS.get(preset, ())):
            message = _("This kind of schedule does not use it.")
            raise serializers.ValidationError({name: [message] for name in unused})
        cron = cron_of(attrs) if preset else attrs["cron"]
        zone = attrs.get("time_zone") or settings.TIME_ZONE
        with blame("time_zone"):
            time_zone(zone)
        with blame("cron"):
            timetable(cron, zone)
        kept = {name: attrs[name] for name in ("paused", "catch_up") if name in attrs}
        return {"cron": cron, "time_zone": zone, "catch_up": CatchUp.ONCE.value} | kept


def save_schedule(job: Job, wanted: Mapping[str, Any] | None) -> None:
    """A schedule whose times stay as they were keeps its place, so that no time is missed.

    A pause belongs to the job, and so outlasts the removal of its schedule.
    """
    schedule = Schedule.objects.select_for_update().filter(job=job).first()
    saved = Job.objects.filter(pk=job.pk)
    if wanted is None:
        if schedule:
            saved.update(was_paused=schedule.paused)
            schedule.delete()
            job.schedule = None
        return
    schedule = schedule or Schedule(job=job, paused=saved.filter(was_paused=True).exists())
    if set(assign(schedule, wanted)) - {"catch_up"}:
        schedule.start_from_now()
    schedule.save()
    job.schedule = schedule
