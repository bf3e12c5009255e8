"""Values that follow from a run's scheduled time: its dates, and its window."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from django.conf import settings
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers
lazy import pyarrow as pa

from common.validation import StrictSerializer, blame
from engine.datax.jobfile import variable_names
from engine.schema import Kind
from jobs.spec import JobSpec
lazy from engine.datax.javatime import DatePattern

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_LATEST = datetime(3000, 1, 1, tzinfo=UTC)
_CLOCK_UNITS = {"s": "seconds", "m": "minutes", "h": "hours"}
_CALENDAR_UNITS = {"d": "days", "w": "weeks", "M": "months", "y": "years"}

# Each is {"value": one of `Value`, "offset": "-1d", "format": "yyyy-MM-dd"}.
Variables = Mapping[str, Mapping[str, str]]


class Value(TextChoices):
    """Each is also a variable of its own name."""

    DATE = "date", gettext_lazy("The scheduled time")
    START_TIME = "start_time", gettext_lazy("The window's start")
    END_TIME = "end_time", gettext_lazy("The window's end")
    START_ID = "start_id", gettext_lazy("The highest id of the last success")
    END_ID = "end_id", gettext_lazy("The highest id now")


IDS = frozenset({Value.START_ID.value, Value.END_ID.value})


@dataclass(frozen=True)
class Window:
    start: datetime
    # The scheduled time.
    end: datetime
    start_id: int = 0
    end_id: int = 0


class VariableSerializer(StrictSerializer):
    value = serializers.ChoiceField(Value.choices, default=Value.DATE.value)
    offset = serializers.RegexField(
        r"^[+-]?[0-9]{1,3}[My]$|^[+-]?[0-9]{1,4}[smhdw]$",
        default="",
        allow_blank=True,
        error_messages={
            "invalid": gettext_lazy("Write it like -1d, with one of the units s m h d w M y.")
        },
    )
    format = serializers.CharField(default="", allow_blank=True, max_length=100)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["value"] in IDS and (attrs["offset"] or attrs["format"]):
            raise serializers.ValidationError(_("An id has no offset and no format."))
        if attrs["format"]:
            with blame("format"):
                java_format(EPOCH, attrs["format"], "UTC")
        return attrs


def refuse_far_time(moment: datetime) -> None:
    # An offset from it could leave the calendar.
    if not EPOCH <= moment <= _LATEST:
        raise serializers.ValidationError(_("Give a time between 1970 and 3000."))


def use_of(name: str) -> str:
    """The pattern of `${name}`, and of DataX's bare `$name`."""
    return rf"\$\{{{name}\}}|\${name}\b"


def variables_in(spec: JobSpec, text: str) -> Variables:
    """Those that `text` uses. A parameter of the same name takes a variable's place."""
    own = {name: {"value": name} for name in variable_names(text) if name in Value.values}
    declared = {
        name: variable for name, variable in spec.variables.items() if re.search(use_of(name), text)
    }
    return {name: each for name, each in (own | declared).items() if name not in spec.parameters}


def values_of(variables: Variables) -> set[str]:
    return {variable["value"] for variable in variables.values()}


def render(spec: JobSpec, variables: Variables, window: Window) -> dict[str, str]:
    zone = zone_of(spec)
    return {name: _text(spec, variable, window, zone) for name, variable in variables.items()}


def preview_values(spec: JobSpec) -> dict[str, str]:
    """What a first run would fill in now, for checks and previews."""
    every = {name: {"value": name} for name in Value.values} | spec.variables
    now = timezone.now().replace(microsecond=0)
    window = Window(spec.first_start_time or EPOCH, now, spec.first_start_id, spec.first_start_id)
    return render(spec, every, window) | spec.parameters


def zone_of(spec: JobSpec) -> str:
    return spec.schedule.time_zone if spec.schedule else settings.TIME_ZONE


def java_format(moment: datetime, pattern: str, zone: str) -> str:
    instant = moment.astimezone(UTC).isoformat(" ", "seconds")
    return str(DatePattern(pattern).format(pa.array([instant]), Kind.INSTANT, zone)[0].as_py())


def _text(spec: JobSpec, variable: Mapping[str, str], window: Window, zone: str) -> str:
    value = variable["value"]
    if value in IDS:
        return str(window.start_id if value == Value.START_ID else window.end_id)
    moment = window.start if value == Value.START_TIME else window.end
    moment = _shifted(moment, variable.get("offset", ""), ZoneInfo(zone))
    if pattern := variable.get("format") or ("" if value == Value.DATE else spec.time_format):
        return java_format(moment, pattern, zone)
    return str(moment.date() if value == Value.DATE else int(moment.timestamp()))


def _shifted(moment: datetime, offset: str, zone: ZoneInfo) -> datetime:
    """An hour is always sixty minutes, but a day is as long as the calendar makes it."""
    amount, unit = int(offset[:-1] or 0), offset[-1:] or "s"
    if unit in _CLOCK_UNITS:
        return (moment.astimezone(UTC) + timedelta(**{_CLOCK_UNITS[unit]: amount})).astimezone(zone)
    step: dict[str, Any] = {_CALENDAR_UNITS[unit]: amount}
    return moment.astimezone(zone) + relativedelta(**step)
