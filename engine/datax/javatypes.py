"""DataX's column types: reading them from text and showing them as text, without its losses."""

import binascii
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import NULL, Converted, cast, mend, mismatches, refuse, rewrite, shortest_floats
from engine.datax import javatime
from engine.datax.javatime import DatePattern
from engine.datax.options import Options
from engine.messages import gettext as _
from engine.schema import TEXT, Column, ColumnType, Kind

PLAIN_INTEGER = r"0|-?[1-9]\d*"
PLAIN_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?"
JSON_NUMBER = rf"{PLAIN_NUMBER}(?:[eE][+-]?\d+)?"
# The exponent is short, since the number is then written out in full.
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)
_SPECIAL_NUMBERS = {"nan": "NaN", "infinity": "Infinity", "-infinity": "-Infinity"}
# Each kind's key in `common.column`, and DataX's default for it.
_FORMATS = {
    Kind.DATETIME: ("datetimeFormat", "yyyy-MM-dd HH:mm:ss"),
    Kind.INSTANT: ("datetimeFormat", "yyyy-MM-dd HH:mm:ss"),
    Kind.DATE: ("dateFormat", "yyyy-MM-dd"),
    Kind.TIME: ("timeFormat", "HH:mm:ss"),
}
_BOOLEANS = {"true": "1", "false": "0", "1": "1", "0": "0", "t": "1", "f": "0"}

NUMERIC = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
TYPE_NAMES = ("string", "long", "double", "boolean", "bool", "date", "bytes")


@dataclass(frozen=True)
class Parser:
    """Turns text into the form in which `type` travels."""

    type: ColumnType
    parse: Callable[[pa.Array], Converted]

    def constant(self, text: str | None, entry: Options, key: str = "value") -> pa.Array:
        """An array of the one value that `entry` gives under `key`."""
        values, reasons = self.parse(pa.array([text], pa.string()))
        if reasons:
            raise entry.error(key, reasons[0])
        return values


AS_TEXT = Parser(TEXT, lambda values: (values, {}))


def parser(column: Options, formats: Options, format_key: str = "format") -> Parser:
    """The parser of a `{"type": …}` entry of a reader's `column`."""
    name = column.choice("type", TYPE_NAMES, "string")
    if name == "string":
        return (
            _staged(Column.from_json(column.values["staged"]).type)
            if "staged" in column
            else AS_TEXT
        )
    if name == "bytes":
        encoded = column.choice("byteEncoding", ["base64"], "")
        return Parser(ColumnType(Kind.BINARY, name), from_base64 if encoded else _to_bytes)
    parse: Callable[[pa.Array], Converted]
    if name == "date":
        kind, parse = _date_parser(column, formats, format_key)
    elif name == "long":
        kind, parse = Kind.INTEGER, _integers
    elif name == "double":
        kind, parse = Kind.DECIMAL, plain_numbers
    else:
        kind, parse = Kind.BOOLEAN, _booleans
    return Parser(ColumnType(kind, name), lambda values: parse(_trimmed(values)))


class Display:
    """Shows values as DataX's `asString` does, but keeps fractions of seconds."""

    def __init__(self, formats: Options, date_format: str = "", *, offsets: bool) -> None:
        """`offsets` keeps an instant's own offset where no format is asked for."""
        self.zone = javatime.job_zone(formats)
        self._offsets = offsets
        self._patterns = {
            kind: DatePattern(pattern)
            for kind, (key, default) in _FORMATS.items()
            if (pattern := date_format or formats.text(key)) and (date_format or pattern != default)
        }

    def text(self, values: pa.Array, kind: Kind, advice: str = "") -> Converted:
        if kind == Kind.BINARY:
            return cast(values, pa.string(), _("is not UTF-8 text{advice}", advice=advice))
        if kind == Kind.BOOLEAN:
            # MySQL's BOOLEAN may hold any small number, and that is kept.
            words = pa.array(["false", "true"]).take(pc.index_in(values, pa.array(["0", "1"])))
            return pc.coalesce(words, values), {}
        if kind in self._patterns:
            return self._patterns[kind].format(values, kind, self.zone), {}
        if kind == Kind.INSTANT and not self._offsets:
            return javatime.wall_times(values, self.zone), {}
        if kind in (Kind.DATETIME, Kind.TIME):
            return javatime.plain_seconds(values), {}
        return values, {}


def to_base64(values: pa.Array) -> pa.Array:
    encode = partial(binascii.b2a_base64, newline=False)
    return pa.array([value and encode(value) for value in values.to_pylist()], pa.string())


def plain_numbers(values: pa.Array) -> Converted:
    """Decimals without exponent, plus sign or leading zeros."""

    def plain(text: str) -> str:
        return _SPECIAL_NUMBERS.get(text.lower().lstrip("+")) or f"{_decimal(text):f}"

    return mend(values, mismatches(values, PLAIN_NUMBER), plain)


def _staged(type_: ColumnType) -> Parser:
    """For text that DataX carried, and that is in the form of its kind already."""

    def parse(texts: pa.Array) -> Converted:
        # Writers escape nothing in values of these kinds.
        texts, reasons = refuse(
            texts, mismatches(texts, r"[\w .:+-]+"), _("is no {kind}", kind=type_.kind)
        )
        is_float = type_.kind is Kind.FLOAT
        return shortest_floats(texts, type_.precision) if is_float else texts, reasons

    is_plain = type_.kind in (Kind.BOOLEAN, *NUMERIC, *javatime.TEMPORAL)
    return Parser(type_, parse if is_plain else AS_TEXT.parse)


def _trimmed(values: pa.Array) -> pa.Array:
    """Only text has an empty value or spaces that count."""
    values = pc.ascii_trim_whitespace(values)
    return rewrite(values, pc.equal(values, ""), lambda empty: pa.repeat(NULL, len(empty)))


def _decimal(text: str) -> Decimal:
    if not NUMBER.fullmatch(text):
        raise ValueError(_("is not a number such as -1234.5"))
    return Decimal(text)


def _integers(values: pa.Array) -> Converted:
    def whole(text: str) -> str:
        number = _decimal(text)
        if number != number.to_integral_value():
            raise ValueError(_("is not a whole number"))
        return str(int(number))

    return mend(values, mismatches(values, PLAIN_INTEGER), whole)


def _booleans(values: pa.Array) -> Converted:
    places = pc.index_in(pc.ascii_lower(values), pa.array(list(_BOOLEANS)))
    bad = pc.and_(pc.is_null(places), pc.is_valid(values))
    flags = pa.array(list(_BOOLEANS.values())).take(places)
    return flags, refuse(values, bad, _("is neither true nor false"))[1]


def _to_bytes(values: pa.Array) -> Converted:
    return values.cast(pa.binary()), {}


def from_base64(values: pa.Array) -> Converted:
    def decode(text: bytes) -> bytes:
        try:
            return binascii.a2b_base64(text, strict_mode=True)
        except binascii.Error:
            raise ValueError(_("is not base64")) from None

    return mend(values.cast(pa.binary()), pc.is_valid(values), decode)


def _date_parser(
    column: Options, formats: Options, format_key: str
) -> tuple[Kind, Callable[[pa.Array], Converted]]:
    zone = javatime.job_zone(formats)
    if given := column.text(format_key).strip():
        patterns = [DatePattern(given)]
        problem = _("is not a date or time of the form {given}", given=given)
        # To DataX a day is its midnight.
        kind = Kind.DATETIME if patterns[0].kind == Kind.DATE else patterns[0].kind
    else:
        names = [formats.text(key, default) for key, default in _FORMATS.values()]
        names += ["yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss"]
        names += ["yyyy-MM-dd'T'HH:mm:ss.S", "yyyy-MM-dd HH:mm"]
        names += formats.texts("extraFormats") or ["yyyyMMdd"]
        patterns = [DatePattern(name) for name in dict.fromkeys(names) if name]
        problem = _(
            "is not a date such as 2024-01-31 10:00:00; give the column its {format_key}",
            format_key=format_key,
        )
        kind = Kind.DATETIME

    def parse(values: pa.Array) -> Converted:
        parsed = pa.nulls(len(values), pa.string())
        waiting = pc.is_valid(values)
        for pattern in patterns:
            if not waiting.true_count:
                break
            tried = pattern.read(values.filter(waiting))
            if pattern.kind != kind and pattern.kind == Kind.INSTANT:
                tried = javatime.wall_times(tried, zone)
            elif pattern.kind != kind:
                tried = javatime.as_datetimes(tried, pattern.kind)
            parsed = pc.replace_with_mask(parsed, waiting, tried)
            waiting = pc.and_(waiting, pc.is_null(parsed))
        return parsed, refuse(values, waiting, problem)[1]

    return kind, parse
