"""When a schedule fires: five-field cron, Quartz's cron, or a plain interval."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from itertools import count, takewhile
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cron_descriptor import Options, get_description
from cronsim import CronSim, CronSimError
from cronsim.cronsim import SYMBOLIC_DAYS, Field
from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from engine.errors import SyncError

_UNITS = {"s": 1, "m": 60, "h": 3600}
_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_MINUTE = timedelta(minutes=1)
# Some rules fire only on one weekday's 29 February.
_LONGEST_GAP = timedelta(days=50 * 366)


@dataclass(frozen=True)
class Timetable:
    zone: ZoneInfo
    # Five-field cron. Seconds stay apart, since with them cronsim fires twice in autumn.
    minutes: str = ""
    seconds: str = "0"
    # Instead of those: every so many seconds since 1970.
    interval: int = 0

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The times later than `moment`, in UTC."""
        if self.interval:
            first = int(moment.timestamp()) // self.interval + 1
            for number in count(first):
                yield datetime.fromtimestamp(number * self.interval, UTC)
        last = moment.astimezone(UTC)
        seconds = sorted(each for each in Field.SECOND.parse(self.seconds) if isinstance(each, int))
        for minute in CronSim(self.minutes, (last - _MINUTE).astimezone(self.zone)):
            for second in seconds:
                # Around a clock change, cronsim may give a time that has passed.
                if (tick := minute.astimezone(UTC) + timedelta(seconds=second)) > last:
                    yield (last := tick)

    def between(self, start: datetime, end: datetime) -> Iterator[datetime]:
        """The times from `start` through `end`."""
        ticks = self.after(start.astimezone(UTC) - timedelta(microseconds=1))
        return takewhile(lambda tick: tick <= end, ticks)

    def latest(self, moment: datetime) -> datetime | None:
        """The last time that is not after `moment`."""
        span = timedelta(seconds=1)
        while span < _LONGEST_GAP * 8:
            if found := list(self.between(moment - span, moment)):
                return found[-1]
            span *= 8
        return None

    @property
    def words(self) -> str:
        if self.interval:
            minutes, seconds = divmod(self.interval, 60)
            if seconds:
                words = ngettext("Every %(n)d second", "Every %(n)d seconds", self.interval)
                return words % {"n": self.interval}
            return ngettext("Every %(n)d minute", "Every %(n)d minutes", minutes) % {"n": minutes}
        locale = "zh_CN" if (get_language() or "").startswith("zh") else "en_US"
        options = Options(locale_code=locale, use_24hour_time_format=True)
        seconds_field = "" if self.seconds == "0" else f"{self.seconds} "
        return str(get_description(seconds_field + self.minutes, options))


@lru_cache(maxsize=4096)
def timetable(cron: str, zone_name: str) -> Timetable:
    """Raises with the name of whatever cannot be honoured."""
    zone, text = time_zone(zone_name), " ".join(cron.upper().split())
    if every := re.fullmatch(r"@EVERY ([1-9][0-9]{0,5}) ?([SMH])", text):
        return Timetable(zone, interval=int(every[1]) * _UNITS[every[2].lower()])
    fields = _NICKNAMES.get(text, text).split()
    if len(fields) not in (5, 6, 7):
        message = _("Write five cron fields, Quartz's six or seven, or an interval like @every 7m.")
        raise SyncError(message)
    try:
        seconds, *fields = ["0", *fields] if len(fields) == 5 else _from_quartz(fields)
        _refuse_unsupported(fields[2])
        found = Timetable(zone, " ".join("*" if each == "?" else each for each in fields), seconds)
        if not next(found.after(datetime.now(UTC)), None):
            raise SyncError(_("This schedule would never fire."))
    except CronSimError as error:
        names = {
            Field.SECOND.msg(): _("second"),
            Field.MINUTE.msg(): _("minute"),
            Field.HOUR.msg(): _("hour"),
            Field.DAY.msg(): _("day of the month"),
            Field.MONTH.msg(): _("month"),
            Field.DOW.msg(): _("weekday"),
        }
        message = _("The field for the %(field)s is not valid.")
        raise SyncError(message % {"field": names[str(error)]}) from None
    return found


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        message = _("There is no time zone %(name)s; write it like Asia/Shanghai.")
        raise SyncError(message % {"name": name}) from None


def cron_of(preset: Mapping[str, Any]) -> str:
    at: time = preset.get("at") or time()
    match preset["preset"], preset.get("every") or 1:
        case "minutes", 1:
            return "* * * * *"
        case "minutes", every:
            # Cron would start again at each full hour, and so shorten one gap.
            return f"*/{every} * * * *" if every < 60 and 60 % every == 0 else f"@every {every}m"
        case "hourly", _:
            return f"{preset.get('minute') or 0} * * * *"
        case "daily", _:
            return f"{at.minute} {at.hour} * * *"
    return f"{at.minute} {at.hour} * * {((preset.get('weekday') or 0) + 1) % 7}"


def preset_of(cron: str) -> dict[str, Any] | None:
    """The preset that gives this expression, if one does."""
    if found := re.fullmatch(r"\*(?:/([0-9]+))? \* \* \* \*|@every ([0-9]+)m", cron):
        preset = {"preset": "minutes", "every": int(found[1] or found[2] or 1)}
        return preset if cron_of(preset) == cron else None
    if found := re.fullmatch(r"([0-9]+) \* \* \* \*", cron):
        return {"preset": "hourly", "minute": int(found[1])}
    if found := re.fullmatch(r"([0-9]+) ([0-9]+) \* \* ([0-7*])", cron):
        at = f"{int(found[2]):02}:{int(found[1]):02}"
        if found[3] == "*":
            return {"preset": "daily", "at": at}
        return {"preset": "weekly", "at": at, "weekday": (int(found[3]) - 1) % 7}
    return None


def _refuse_unsupported(day: str) -> None:
    if re.search(r"[0-9]W", day):
        raise SyncError(_("W, the nearest weekday, is not supported; LW is."))
    if "L-" in day:
        raise SyncError(_("L-n, days before the end of the month, is not supported; L is."))


def _from_quartz(fields: list[str]) -> list[str]:
    """The same times in six fields that cronsim reads as Quartz does."""
    second, minute, hour, day, month, weekday, *year = fields
    if year and year[0] not in ("*", "?"):
        raise SyncError(_("A year cannot be honoured: write * or leave it out."))
    if day != "?" and weekday not in ("?", "*"):
        # Without it this may be Spring's form, whose weekdays have other numbers.
        raise SyncError(_("With a weekday, Quartz's day of the month must be ?."))
    terms = [_quartz_weekday(term) for term in weekday.split(",")]
    return [
        _unwrapped(Field.SECOND, second, 0, 59),
        _unwrapped(Field.MINUTE, minute, 0, 59),
        _unwrapped(Field.HOUR, hour, 0, 23),
        _unwrapped(Field.DAY, day, 1, 31),
        _unwrapped(Field.MONTH, month, 1, 12),
        _unwrapped(Field.DOW, ",".join(terms), 0, 6),
    ]


def _quartz_weekday(term: str) -> str:
    """Quartz counts from Sunday = 1, and cron from Sunday = 0."""

    def shifted(day: re.Match[str]) -> str:
        if day[0] in SYMBOLIC_DAYS:
            return str(SYMBOLIC_DAYS.index(day[0]))
        if not 1 <= int(day[0]) <= 7:
            raise SyncError(_("Quartz's weekdays go from 1, Sunday, to 7, Saturday."))
        return str(int(day[0]) - 1)

    days = rf"(?<![/#0-9])(?:[0-9]+|{'|'.join(SYMBOLIC_DAYS)})"
    # Alone, L is the week's last day. A step must end there too, and not at cron's second Sunday.
    return re.sub(r"^([0-9])/", r"\1-6/", re.sub(days, shifted, "7" if term == "L" else term))


def _unwrapped(field: Field, text: str, lowest: int, highest: int) -> str:
    """Spells out ranges that pass the end, such as 22-2, and writes 0/5 as */5."""

    def spelt(term: str) -> str:
        found = re.fullmatch(r"(\w+)-(\w+)(?:/([1-9][0-9]*))?", term)
        if not found or term.startswith("L-") or field.int(found[1]) <= field.int(found[2]):
            return re.sub(r"^\*/1$", "*", re.sub(rf"^{lowest}?/", "*/", term))
        values = [*range(field.int(found[1]), highest + 1), *range(lowest, field.int(found[2]) + 1)]
        return ",".join(map(str, values[:: int(found[3] or 1)]))

    return ",".join(map(spelt, text.split(",")))
