"""The controls that say when a job runs: its schedule, and the jobs that it follows."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import available_timezones

from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _

from common.controls import Control, controls, numbered
from common.filters import containing
from jobs.builder.choices import Values
from jobs.choices import CatchUp
from jobs.models import Job
from jobs.serializers.schedules import PRESET_DETAILS, PRESETS, ScheduleSerializer
from jobs.timetable import preset_of
from teams.access import visible

_PREFIX = "when-"
_SUGGESTED_PARENTS = 50
_ZONES = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
# The fields of each kind of schedule.
_ASKED = {
    preset: (*details, "time_zone", "catch_up")
    for preset, details in (PRESET_DETAILS | {"cron": ("cron",)}).items()
}


def start_schedule(saved: Mapping[str, Any] | None) -> Values:
    """What the controls hold for a schedule, or for none."""
    values: Values = {"preset": "", "every": 5, "minute": 0, "at": "02:00", "weekday": 0}
    values |= {"cron": "0 2 * * *", "catch_up": CatchUp.ONCE.value}
    values["time_zone"] = timezone.get_current_timezone_name()
    if saved:
        values |= {name: saved[name] for name in ("cron", "time_zone", "catch_up")}
        values |= preset_of(saved["cron"]) or {"preset": "cron"}
    return {name: str(value) for name, value in values.items()}


def typed_schedule(form: Mapping[str, str]) -> Values:
    return {name: form.get(_PREFIX + name, text) for name, text in start_schedule(None).items()}


def schedule_fields(values: Values) -> dict[str, str]:
    """As a form posts them."""
    return {_PREFIX + name: text for name, text in values.items()}


def schedule_settings(values: Values) -> Values | None:
    """As `ScheduleSerializer` takes it."""
    preset = values["preset"]
    if preset not in _ASKED:
        return None
    spec = {name: values[name] for name in _ASKED[preset]}
    return spec if preset == "cron" else spec | {"preset": preset}


def schedule_controls(
    serializer: ScheduleSerializer, values: Values, errors: Mapping[str, Any]
) -> list[Control]:
    fields = controls(serializer, values, errors, _PREFIX)
    fields["preset"].label = _("Schedule")
    fields["preset"].offer([*PRESETS, ("cron", _("Cron expression"))], _("None"))
    fields["at"].widget = "time"
    fields["weekday"].label = _("Weekday")
    fields["weekday"].offer((str(number), name) for number, name in WEEKDAYS.items())
    fields["time_zone"].suggestions = _ZONES
    return [fields[name] for name in ("preset", *_ASKED.get(values["preset"], ()))]


def typed_parents(form: Mapping[str, str]) -> list[str]:
    """A control that was emptied keeps its place, or the next one's text would jump into it."""
    return [name.replace("\0", "") for name in numbered(form, "after-")]


def parent_controls(typed: list[str], job: Job | None, errors: list[str]) -> list[Control]:
    """One for each parent, and an empty one for the next."""
    names = [*typed, ""] if all(typed) else typed
    jobs = visible(Job.objects.exclude(pk=job.pk) if job else Job.objects.all())
    others = jobs.values_list("name", flat=True)
    known = set(others.filter(name__in=typed))
    drawn = []
    for index, name in enumerate(names):
        label = _("And after") if index else _("Run after")
        drawn.append(Control(f"after-{index}", label, name, placeholder=_("Another job's name")))
        if name not in known:
            fitting = others.filter(containing("name", name)).exclude(name__in=known)
            drawn[-1].suggestions = list(fitting[:_SUGGESTED_PARENTS])
    at_fault = (control for control in drawn if control.value and control.value not in known)
    next(at_fault, drawn[0]).errors = errors
    return drawn
