"""Java's date patterns and the job's time zone, applied to whole columns of ISO text."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import partial
from itertools import zip_longest
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import NULL, contents, join, map_distinct, matches, mend, mismatches, rewrite
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Kind

TEMPORAL = frozenset({Kind.DATE, Kind.TIME, Kind.DATETIME, Kind.INSTANT})

_FOURTH = "0[48]|[2468][048]|[13579][26]"
DATE = (
    r"(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    rf"|(?:0[13578]|1[02])-31)|(?:\d\d(?:{_FOURTH})|(?:{_FOURTH})00)-02-29)"
)
TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?"
DATETIME = f"{DATE} {TIME}"
_OFFSET = r"[+-](?:[01]\d|2[0-3])(?::[0-5]\d)?"
FORMS = {Kind.DATE: DATE, Kind.TIME: TIME, Kind.DATETIME: DATETIME}
FORMS[Kind.INSTANT] = DATETIME + _OFFSET

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_TOKEN = re.compile(r"(?P<field>([A-Za-z])\2*)|'(?P<quoted>(?:[^']|'')*)'|(?P<plain>[^'])|'")
# Where each numeric field lies in "2024-01-31 10:00:00".
_PLACES = {"y": (0, 4), "M": (5, 7), "d": (8, 10), "H": (11, 13), "m": (14, 16), "s": (17, 19)}
# Java's week-based Y is all but always a slip for y. Its zone letters all mean an offset here.
_SAME_AS = {"Y": "y", "L": "M", "z": "Z"}
_ISO_PATTERNS = r"yyyy-MM-dd|(?:yyyy-MM-dd )?HH:mm:ss(?:\.S+)?"
_ISO_START = re.compile(r"yyyy-MM-dd(?: HH:mm:ss(?!s)|(?!d))")
_LETTERS = "yMdHhmsSaEXZ"


def job_zone(formats: Options) -> str:
    """The job's time zone as Arrow names it. DataX's default is GMT+8, wherever it runs."""
    name = formats.text("timeZone").strip() or "GMT+8"
    if offset := re.fullmatch(r"(?:GMT|UTC)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", name):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    try:
        return ZoneInfo(name).key
    except ZoneInfoNotFoundError, ValueError, OSError:
        problem = _("must be a zone such as Asia/Shanghai or GMT+8, not {name}", name=repr(name))
        raise formats.error("timeZone", problem) from None


def zone_info(zone: str) -> tzinfo:
    if zone[0] not in "+-":
        return ZoneInfo(zone)
    return timezone(timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[4:])))


def plain_seconds(values: pa.Array) -> pa.Array:
    """Drop the zeros that end a fraction of a second, so that equal times are equal text."""
    if b"." not in contents(values).tobytes():
        return values
    return rewrite(
        values,
        pc.match_substring(values, "."),
        lambda timed: pc.ascii_rtrim(pc.ascii_rtrim(timed, "0"), "."),
    )


def as_datetimes(values: pa.Array, kind: Kind) -> pa.Array:
    """To Java, a day is its midnight and a time of day lies on 1 January 1970."""
    if kind == Kind.DATE:
        return join(values, " 00:00:00")
    return join("1970-01-01 ", values) if kind == Kind.TIME else values


def wall_times(instants: pa.Array, zone: str) -> pa.Array:
    """What clocks in `zone` show. Values outside the calendar, such as infinity, stay."""

    def shift(usual: pa.Array) -> pa.Array:
        local = pc.local_timestamp(usual.cast(pa.timestamp("us", zone)))
        return plain_seconds(local.cast(pa.string()))

    def shift_one(value: str) -> str:
        try:
            local = datetime.fromisoformat(value).astimezone(zone_info(zone))
        except ValueError, OverflowError:
            return value
        # Python's own fractions end at microseconds.
        fraction = re.search(r"\.\d*[1-9]|$", value)
        assert fraction
        return local.replace(tzinfo=None).isoformat(" ", "seconds") + fraction[0]

    # Arrow reads neither nanoseconds here nor the offsets with seconds that old dates have.
    usual = matches(instants, FORMS[Kind.INSTANT].replace("{1,9}", "{1,6}"))
    if zone_info(zone).utcoffset(None) is None:
        # And it knows no summer time after 2037.
        usual = pc.and_(usual, pc.less(instants, "2037"))
    return mend(rewrite(instants, usual, shift), pc.invert(usual), shift_one)[0]


class DatePattern:
    """A `SimpleDateFormat` pattern, which must fit a whole value and a real date."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        # A field's letter and width, or no letter and literal text.
        self._parts: list[tuple[str, str]] = []
        for token in _TOKEN.finditer(pattern):
            if field := token["field"]:
                letter = _SAME_AS.get(field[0], field[0])
                if letter not in _LETTERS:
                    raise SyncError(
                        _(
                            "The date format {pattern} has the letter {letter}, but only {names} "
                            "are known; put plain text in quotes.",
                            pattern=repr(pattern),
                            letter=letter,
                            names=", ".join(_LETTERS),
                        )
                    )
                self._parts.append((letter, field))
            elif token[0] == "'":
                raise SyncError(
                    _("The date format {pattern} leaves a quote open.", pattern=repr(pattern))
                )
            else:
                self._parts.append(("", (token["plain"] or token["quoted"] or "'")))
        self._parts = [(letter, text.replace("''", "'")) for letter, text in self._parts]
        self._letters = {letter for letter, _ in self._parts}

    @property
    def kind(self) -> Kind:
        if self._letters & set("XZ"):
            return Kind.INSTANT
        if not self._letters & set("yMd"):
            return Kind.TIME
        return Kind.DATETIME if self._letters & set("Hhms") else Kind.DATE

    def read(self, values: pa.Array) -> pa.Array:
        """The values in the text form of `self.kind`, or NULL where they do not fit."""
        form = FORMS[self.kind]

        def extract(spelt: pa.Array) -> pa.Array:
            parsed = self._assemble(pc.extract_regex(spelt, self._expression()))
            return pc.if_else(matches(parsed, form), parsed, NULL)

        if not re.fullmatch(_ISO_PATTERNS, self._pattern):
            return extract(values)
        # Capturing the fields is many times slower than seeing that they are in place.
        return plain_seconds(rewrite(values, mismatches(values, form), extract))

    def format(self, values: pa.Array, kind: Kind, zone: str) -> pa.Array:
        """Values outside the calendar, such as 0000-00-00 or infinity, stay as they are."""
        walls = wall_times(values, zone) if kind == Kind.INSTANT else values
        walls = as_datetimes(walls, kind)
        real = matches(walls, DATETIME)
        instants, walls = (
            (values.filter(real) if kind == Kind.INSTANT else None),
            walls.filter(real),
        )
        # As far as the pattern spells ISO, one slice gives all its fields.
        iso = found[0] if (found := _ISO_START.match(self._pattern)) else ""
        parts = [
            self._shown(letter, len(text), walls, instants, zone) if letter else text
            for letter, text in self._parts[len(_TOKEN.findall(iso)) :]
        ]
        return rewrite(values, real, lambda _: join(_cut(walls, 0, len(iso)), *parts))

    def _expression(self) -> str:
        pieces, seen = [], set()
        followers = [letter for letter, _ in self._parts[1:]]
        for (letter, text), following in zip_longest(self._parts, followers):
            if not letter:
                pieces.append(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text))
                continue
            if letter in "XZ":
                form = r"Z|UTC|GMT|(?:GMT|UTC)?[+-]\d\d(?::?\d\d)?"
            elif letter == "a":
                form = "(?i:[AP]M)|[上下]午"
            elif letter == "E" or (letter == "M" and len(text) > 2):
                form = r"\pL+"
            elif letter == "y":
                form = r"\d\d" if len(text) == 2 else r"\d{4}"
            elif following and following in "yMdHhmsS":
                form = rf"\d{{{len(text)}}}"
            else:
                form = r"\d{1,9}" if letter == "S" else r"\d\d?"
            pieces.append(f"(?:{form})" if letter in seen else f"(?P<{letter}>{form})")
            seen.add(letter)
        return f"^(?P<start>){''.join(pieces)}$"

    def _assemble(self, found: pa.Array) -> pa.Array:
        fields = dict(zip(found.type.names, found.flatten(), strict=True))
        widths = {letter: len(text) for letter, text in reversed(self._parts)}
        if widths.get("y") == 2:
            # As in Java, the year lies between 80 years ago and 20 years ahead.
            first = date.today().year - 80
            years = [str(first + (year - first) % 100) for year in range(100)]
            fields["y"] = pa.array(years).take(fields["y"].cast(pa.int8()))
        if widths.get("M", 0) > 2:
            names = [name.lower()[:length] for length in (3, 9) for name in _MONTHS]
            month = pc.index_in(pc.utf8_lower(fields["M"]), pa.array(names))
            fields["M"] = pa.array([str(n) for n in range(1, 13)] * 2).take(month)
        if "a" in fields and "h" in fields:
            late = pc.match_substring_regex(fields["a"], "^[Pp下]")
            hour = pc.index_in(fields["h"].cast(pa.int32()), pa.array([12, *range(1, 12)], "int32"))
            fields["H"] = pc.add(hour, pc.if_else(late, 12, 0)).cast(pa.string())
        elif "h" in fields:
            # Java reads 12 as midnight here, which whoever wrote hh for HH did not mean.
            fields["H"] = fields["h"]

        def two(letter: str, default: str) -> pa.Array | str:
            return pc.ascii_lpad(fields[letter], 2, "0") if letter in fields else default

        day = [fields.get("y", "1970"), "-", two("M", "01"), "-", two("d", "01")]
        clock = [two("H", "00"), ":", two("m", "00"), ":", two("s", "00")]
        if "S" in fields:
            clock += [".", fields["S"]]
        parts = {Kind.DATE: day, Kind.TIME: clock}.get(self.kind, [*day, " ", *clock])
        parsed = plain_seconds(join(fields["start"], *parts))
        if self.kind != Kind.INSTANT:
            return parsed
        offset = pc.ascii_ltrim(fields["X" if "X" in fields else "Z"], "ZGMTUC")
        offset = pc.ascii_rpad(pc.replace_substring(offset, ":", ""), 5, "0")
        offset = pc.replace_substring(offset, "00000", "+0000")
        return join(parsed, pc.utf8_replace_slice(offset, 3, 3, ":"))

    def _shown(
        self, letter: str, width: int, walls: pa.Array, instants: pa.Array | None, zone: str
    ) -> pa.Array:
        def number(letter: str) -> pa.Array:
            return _cut(walls, *_PLACES[letter]).cast(pa.int8())

        def named(names: tuple[str, ...], places: pa.Array) -> pa.Array:
            return pa.array([name if width > 3 else name[:3] for name in names]).take(places)

        if letter == "y":
            return _cut(walls, 2 if width == 2 else 0, 4)
        if letter == "S":
            return pc.ascii_rpad(_cut(walls, 20, 20 + width), width, "0")
        if letter == "M" and width > 2:
            return named(("", *_MONTHS), number("M"))
        if letter == "E":
            return named(_DAYS, pc.day_of_week(_cut(walls, 0, 10).cast(pa.date32())))
        if letter == "a":
            return pc.if_else(pc.less(number("H"), 12), "AM", "PM")
        if letter == "h":
            return pa.array([f"{n % 12 or 12:0{width}}" for n in range(24)]).take(number("H"))
        if letter in "XZ":
            return _offsets(walls, instants, zone, width if letter == "X" else 0)
        if width == 2:
            return _cut(walls, *_PLACES[letter])
        return pc.ascii_lpad(number(letter).cast(pa.string()), width, "0")


def _cut(values: pa.Array, start: int, stop: int) -> pa.Array:
    """A slice of ASCII text, which needs no counting of characters."""
    return pc.binary_slice(values.view(pa.binary()), start, stop).view(pa.string())


def _offsets(walls: pa.Array, instants: pa.Array | None, zone: str, width: int) -> pa.Array:
    """The zone's offset at each time, as Java's X of that width shows it, or Z for width 0."""
    if instants is None:
        seconds = map_distinct(_cut(walls, 0, 16), partial(_offset_at, zone_info(zone)), pa.int64())
    else:
        local, utc = (
            _cut(each, 0, 19).cast(pa.timestamp("s")).cast(pa.int64())
            for each in (walls, wall_times(instants, "+00:00"))
        )
        seconds = pc.subtract(local, utc)

    def shown(offset: int) -> str:
        if width and not offset:
            return "Z"
        hours, minutes = divmod(abs(offset) // 60, 60)
        rest = "" if width == 1 and not minutes else f"{':' if width > 2 else ''}{minutes:02}"
        return f"{'-' if offset < 0 else '+'}{hours:02}{rest}"

    return map_distinct(seconds, shown, pa.string())


def _offset_at(zone: tzinfo, minute: str) -> int:
    """In seconds. As in Java, an hour that is repeated is taken for its second time."""
    wall = datetime.fromisoformat(max(minute, "0001-01-01")).replace(fold=1)
    return (zone.utcoffset(wall) or timedelta()) // timedelta(seconds=1)


def from_epoch(milliseconds: int, zone: str) -> datetime:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    return moment.astimezone(zone_info(zone))
