"""One spelling for each value, since two systems write the same value in different ways."""

import json
from datetime import UTC, datetime
from decimal import MAX_PREC, Context, Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import float_text, join, map_distinct, mismatches, rewrite, to_hex
from engine.schema import ColumnType, Kind

_ALL_DIGITS = Context(prec=MAX_PREC)
_UTC = "+00"


def canonical(values: pa.Array, type_: ColumnType) -> pa.Array:
    """Text that is equal exactly where the values are. They must fit the type."""
    match type_.kind:
        case Kind.INTEGER | Kind.DECIMAL:
            return _numbers(values)
        case Kind.FLOAT:
            return float_text(values.cast(pa.float32() if type_.precision == 32 else pa.float64()))
        case Kind.TIME:
            return without_zeros(values)
        case Kind.DATETIME:
            is_date = pc.equal(pc.binary_length(values), len("0000-00-00"))
            return without_zeros(rewrite(values, is_date, lambda days: join(days, " 00:00:00")))
        case Kind.INSTANT:
            return without_zeros(_in_utc(values))
        case Kind.UUID:
            return pc.ascii_lower(values)
        case Kind.JSON:
            return map_distinct(values, _plain_json, pa.string())
        case Kind.BITS if type_.fixed:
            return pc.ascii_ltrim(values, "0")
        case Kind.TEXT if type_.fixed:
            return pc.ascii_rtrim(values, " ")
    return to_hex(values) if values.type == pa.binary() else values


def without_zeros(times: pa.Array) -> pa.Array:
    """The seconds always have two digits, so cutting into them makes no two times alike."""
    return pc.ascii_rtrim(times, "0.")


def _numbers(values: pa.Array) -> pa.Array:
    is_odd = mismatches(values, r"0(\.\d+)?|-0\.\d*[1-9]\d*|-?[1-9]\d*(\.\d+)?")
    plain = rewrite(values, is_odd, lambda odd: map_distinct(odd, _plain_number, pa.string()))
    has_point = pc.match_substring(plain, ".")
    return rewrite(plain, has_point, lambda some: pc.ascii_rtrim(pc.ascii_rtrim(some, "0"), "."))


def _plain_number(text: str) -> str:
    number = Decimal(text)
    return format(number.normalize(_ALL_DIGITS), "f") if number else "0"


def _in_utc(values: pa.Array) -> pa.Array:
    is_utc = pc.ends_with(values, _UTC)
    walls = rewrite(values, is_utc, lambda some: _cut_end(some, len(_UTC)))
    return rewrite(walls, pc.invert(is_utc), _shifted)


def _cut_end(values: pa.Array, count: int) -> pa.Array:
    return pc.binary_slice(values.view(pa.binary()), 0, -count).view(pa.string())


def _shifted(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us")).cast(pa.string())
    except pa.ArrowInvalid:
        return map_distinct(values, _plain_instant, pa.string())


def _plain_instant(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except ValueError, OverflowError:
        return text
    # Python drops the digits after the sixth.
    finer = text.partition(".")[2].partition("+")[0].partition("-")[0][6:]
    return moment.isoformat(" ", "microseconds") + finer


def _plain_json(text: str) -> str:
    def number(digits: str) -> Decimal:
        return Decimal(digits).normalize(_ALL_DIGITS) or Decimal(0)

    def members(pairs: list[tuple[str, Any]]) -> tuple[Any, ...]:
        # Not a dict, which would keep only one member of each name.
        return tuple(sorted(pairs, key=lambda pair: pair[0]))

    try:
        parsed = json.loads(text, parse_float=number, parse_int=number, object_pairs_hook=members)
    except ValueError, ArithmeticError, RecursionError:
        return f"?{text}"
    return repr(parsed)
