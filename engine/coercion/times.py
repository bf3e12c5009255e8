"""Rules for columns of dates, times of day, wall times and instants."""

import re
from calendar import Month
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import matches
from engine.coercion.rule import Rule, within
from engine.datax import javatime
from engine.messages import gettext as _
from engine.schema import Kind, Trait

DATAX_ZONE = timezone(timedelta(hours=8))
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FINEST_SCALE = 9

# Only spellings that start with the year: 01/02/2024 could be either of two days.
_MOMENT = re.compile(
    r"(?P<year>\d{4})(?:[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?|(?P<mmdd>\d{4}))"
    r"(?:[ T]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<offset>Z|UTC|[+-]\d\d(?::?\d\d){0,2})?)?",
    re.A,
)
# A month's English name leaves no doubt, as in "14 Mar 2026" or "March 14th, 2026".
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<name>[a-z]{3,9})\.?"
_NAMED_DATES = [
    re.compile(rf"{first}[-/ ]{second},?[-/ ](?P<year>\d{{4}}),?(?P<clock>[ T].*)?", re.A | re.I)
    for first, second in ((_DAY, _NAME), (_NAME, _DAY))
]
_CLOCK = re.compile(r"(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?", re.A)
# The year 0 exists for MySQL alone.
_PLAIN_DATE = javatime.DATE.replace(r"\d{4}-", r"[1-9]\d{3}-", 1)
_PLAIN_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_PLAIN_OFFSET = r"[+-](0\d|1[0-4])(:[0-5]\d)?"


class _Moment(NamedTuple):
    # To the second; `fraction` has the rest, which can be finer than Python's microseconds.
    time: datetime
    fraction: Decimal


class _ImpossibleDateError(ValueError):
    """Well formed, like 0000-00-00 or 2023-02-30, but in no calendar."""


class MomentRule(Rule):
    """For DATE, DATETIME and INSTANT targets.

    A database shows an instant in its session's zone and takes a wall time in that zone. So an
    instant becomes the wall time that its source shows, and a wall time is passed on as it is.
    """

    def is_wide_enough(self) -> bool:
        if not self.source.is_dated:
            return False
        if self.target.maximum is not None and self.source.maximum is None:
            return False
        if self.target.kind is Kind.DATE:
            return self.source_is(Kind.DATE)
        return self.source_is(Kind.DATE) or within(self.source.scale, self.target.scale)

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if self.target.kind is Kind.DATE:
            if self.source_is(Kind.DATE):
                return values, matches(values, _PLAIN_DATE)
            plain = matches(values, rf"{_PLAIN_DATE}([ T]00:00:00(\.0+)?)?")
            return pc.utf8_slice_codeunits(values, 0, 10), plain
        wall = f"{_PLAIN_DATE}[ T]{_PLAIN_CLOCK}{_fraction_pattern(self.target.scale)}"
        if self.source_is(Kind.DATE):
            return pc.binary_join_element_wise(values, "00:00:00", " "), matches(
                values, _PLAIN_DATE
            )
        if self.source_is(Kind.INSTANT) and self.target.kind is Kind.DATETIME:
            return _without_offset(values), matches(values, wall + _PLAIN_OFFSET)
        offset = f"({_PLAIN_OFFSET})?" if self.target.kind is Kind.INSTANT else ""
        plain = matches(values, wall + offset)
        return values if self.source.is_dated else pc.replace_substring(values, "T", " "), plain

    def convert(self, text: str) -> str | None:
        word = text.strip()
        if not word and self.policy.empty_as_null:
            return None
        if word in ("infinity", "-infinity") or re.fullmatch(r"\d{5,}-.*|\d{4}-.* BC", word):
            return self._beyond_the_calendar(word)
        try:
            time, fraction = self._parse(word)
            return self._format(time, fraction, word)
        except _ImpossibleDateError:
            return self._impossible(word)
        except OverflowError:
            raise self.out_of_range(word) from None
        except ValueError:
            raise self.refusal(
                text,
                _(
                    "is not a time written year first, like 2024-01-31 10:00:00; "
                    "for another spelling, give the reader's column a date format"
                ),
            ) from None

    def _parse(self, word: str) -> _Moment:
        if not self.source_is(Kind.INTEGER):
            return _parse_moment(word)
        # DataX takes a number for milliseconds since 1970.
        seconds, milliseconds = divmod(int(word), 1000)
        time = (_EPOCH + timedelta(seconds=seconds)).astimezone(self.policy.zone or DATAX_ZONE)
        return _Moment(time, Decimal(milliseconds).scaleb(-3))

    def _format(self, time: datetime, fraction: Decimal, word: str) -> str:
        if time.tzinfo and self.target.kind is not Kind.INSTANT:
            if self.source_is(Kind.TEXT, Kind.OTHER):
                # Text may mix offsets, and dropping them would mix up the times.
                if self.policy.zone is None:
                    raise self.refusal(
                        word,
                        _(
                            "has an offset, which {type} cannot keep; "
                            "set common.column.timeZone to store its wall time in that zone",
                            type=self.target,
                        ),
                    )
                time = time.astimezone(self.policy.zone)
            time = time.replace(tzinfo=None)
        if self.target.kind is Kind.DATE:
            if fraction or time.hour or time.minute or time.second:
                self.allow_rounding(word)
            return time.date().isoformat()
        carry, digits = _round_fraction(self, fraction, word)
        time += timedelta(seconds=carry)
        if offset := time.utcoffset():
            # Local mean times have offsets in seconds, which not every system reads.
            time = time.astimezone(UTC) if offset.seconds % 60 else time
        stamp = time.isoformat(" ")
        return stamp[:19] + digits + stamp[19:]

    def _beyond_the_calendar(self, word: str) -> str:
        if not self.target_has(Trait.INFINITY):
            raise self.out_of_range(word)
        self._check_digits(word)
        return re.sub(r"[+-]\d\d(:\d\d)*( BC)?$", r"\2", word) if self._drops_offset() else word

    def _impossible(self, word: str) -> str | None:
        if not (word.startswith("0000-00-00") or self.source.is_dated):
            raise self.refusal(word, _("is not a date of the calendar"))
        if self.target_has(Trait.ZERO_DATES):
            self._check_digits(word)
            return word[:10] if self.target.kind is Kind.DATE else word
        if self.policy.zero_dates_as_null:
            return None
        raise self.refusal(
            word,
            _(
                "is not a date of the calendar; to store NULL instead, "
                'say so in the job ("zeroDatesAsNull": true in the writer)'
            ),
        )

    def _drops_offset(self) -> bool:
        return self.source_is(Kind.INSTANT) and self.target.kind is not Kind.INSTANT

    def _check_digits(self, word: str) -> None:
        """For a time that Python cannot hold: see that the target will not round it."""
        clock = re.search(r"(\d\d:\d\d:\d\d)(\.\d+)?", word)
        if clock and self.target.kind is Kind.DATE and re.search("[1-9]", clock[0]):
            self.allow_rounding(word)
        elif clock and clock[2]:
            _round_fraction(self, Decimal(clock[2]), word)


class TimeRule(Rule):
    def is_wide_enough(self) -> bool:
        if Trait.DURATION in self.source.traits - self.target.traits:
            return False
        return self.source_is(Kind.TIME) and within(self.source.scale, self.target.scale)

    def holds_all(self) -> bool:
        return self.is_wide_enough()

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        return values, matches(values, _PLAIN_CLOCK + _fraction_pattern(self.target.scale))

    def convert(self, text: str) -> str | None:
        word = text.strip()
        if not word and self.policy.empty_as_null:
            return None
        match = _CLOCK.fullmatch(word)
        if not match:
            raise self.refusal(text, _("is not a time of day, like 10:00:00"))
        sign, hours, minutes, seconds, fraction = match.groups("0")
        carry, digits = _round_fraction(self, Decimal(f"0.{fraction}"), word)
        total = int(hours) * 3600 + int(minutes) * 60 + int(seconds) + carry
        is_duration = self.target_has(Trait.DURATION)
        limit = 839 * 3600 - 1 if is_duration else 24 * 3600
        # MariaDB holds fractions past the last second, and MySQL says so if it does not.
        if total > limit or (not is_duration and (sign or (total == limit and digits))):
            raise self.out_of_range(word)
        return f"{sign}{total // 3600:02}:{total // 60 % 60:02}:{total % 60:02}{digits}"


def epoch_milliseconds(word: str, zone: tzinfo | None) -> Decimal | None:
    try:
        time, fraction = _parse_moment(word)
    except ValueError:
        return None
    aware = time if time.tzinfo else time.replace(tzinfo=zone or DATAX_ZONE)
    return ((aware - _EPOCH) // timedelta(seconds=1) + fraction) * 1000


def _parse_moment(word: str) -> _Moment:
    match = _MOMENT.fullmatch(word) or _MOMENT.fullmatch(_year_first(word))
    if not match:
        raise ValueError(word)
    month, day = match["month"] or match["mmdd"][:2], match["day"] or match["mmdd"][2:]
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    offset = match["offset"]
    zone = datetime.strptime(_full_offset(offset), "%z").tzinfo if offset else None
    clock = datetime(2000, 1, 1, hour, minute, second, tzinfo=zone)
    try:
        time = clock.replace(year=int(match["year"]), month=int(month), day=int(day))
    except ValueError:
        raise _ImpossibleDateError(word) from None
    return _Moment(time, Decimal(f"0.{match['fraction'] or 0}"))


def _year_first(word: str) -> str:
    """Empty unless the date names its month."""
    for match in filter(None, (each.fullmatch(word) for each in _NAMED_DATES)):
        for month in Month:
            if month.name.startswith(match["name"].upper()):
                return f"{match['year']}-{month.value}-{match['day']}{match['clock'] or ''}"
    return ""


def _full_offset(offset: str) -> str:
    return "Z" if offset == "UTC" else offset + ":00" if len(offset) == 3 else offset


def _round_fraction(rule: Rule, fraction: Decimal, word: str) -> tuple[int, str]:
    """The seconds to carry, and the digits with their point, at the target's scale."""
    scale = _FINEST_SCALE if rule.target.scale is None else rule.target.scale
    rounded = fraction.quantize(Decimal(1).scaleb(-scale), ROUND_HALF_UP)
    if rounded != fraction:
        rule.allow_rounding(word)
    return int(rounded), format(rounded, "f")[1:].rstrip("0").rstrip(".")


def _fraction_pattern(scale: int | None) -> str:
    scale = _FINEST_SCALE if scale is None else scale
    # Servers read at most six digits without a warning, even if the rest are zeros.
    padding = f"0{{0,{max(6 - scale, 0)}}}"
    return rf"(\.\d{{1,{scale}}}{padding})?" if scale else r"(\.0{1,6})?"


def _without_offset(values: pa.Array) -> pa.Array:
    data = values.view(pa.binary())
    has_minutes = pc.equal(pc.binary_slice(data, -3, -2), pa.scalar(b":"))
    wall = pc.if_else(has_minutes, pc.binary_slice(data, 0, -6), pc.binary_slice(data, 0, -3))
    return wall.view(pa.string())
