"""dx_filter: which rows to drop."""

import operator
import re
import warnings
from collections.abc import Callable
from datetime import UTC, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Converted, cast, matches, rewrite
from engine.coercion.regional import comparable
from engine.datax import javatime
from engine.datax.javatypes import NUMBER, NUMERIC, Display
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, Kind

_COMPARISONS = {
    "=": (pc.equal, operator.eq),
    "==": (pc.equal, operator.eq),
    "!=": (pc.not_equal, operator.ne),
    ">": (pc.greater, operator.gt),
    ">=": (pc.greater_equal, operator.ge),
    "<": (pc.less, operator.lt),
    "<=": (pc.less_equal, operator.le),
}
OPERATORS = (*_COMPARISONS, "like", "not like")

# Gives true for each row to drop.
Test = Callable[[pa.Array], Converted]


def row_test(column: Column, sign: str, value: str, display: Display) -> Test:
    kind = column.type.kind
    about_null = value.lower() == "null" and sign in ("=", "==", "!=")
    drops_null = sign == "not like" or (sign in ("=", "==", "!=") and about_null != (sign == "!="))
    test: Test
    if sign.endswith("like"):
        test = _like(kind, matcher(value), display, wanted=sign == "like")
    elif about_null and (kind in NUMERIC or kind in javatime.TEMPORAL):
        return lambda values: (pc.is_null(values) if drops_null else pc.is_valid(values), {})
    elif kind in NUMERIC:
        test = _compare_numbers(column, sign, value.strip())
    elif kind in javatime.TEMPORAL:
        test = _compare_times(column, sign, value.strip(), display.zone)
    else:
        test = _compare_text(kind, sign, value, display)

    def with_nulls(values: pa.Array) -> Converted:
        dropped, reasons = test(comparable(values, column.type))
        return dropped.fill_null(drops_null), reasons

    return with_nulls


def matcher(pattern: str) -> Callable[[pa.Array], pa.Array]:
    """Whole-value matching of a Java regular expression."""
    refusal = SyncError(
        _("dx_filter cannot use {pattern} as a regular expression.", pattern=repr(pattern))
    )
    # RE2 and Python both read Java's intersection of classes as plain characters.
    if re.search(r"\[[^\]]*&&", pattern):
        raise refusal
    for_re2 = re.sub(
        r"\\u([0-9a-fA-F]{4})|\\.", lambda m: rf"\x{{{m[1]}}}" if m[1] else m[0], pattern
    )
    try:
        pc.match_substring_regex(pa.array([""]), for_re2)
        matches(pa.array([""]), for_re2)
    except pa.ArrowInvalid:
        pass
    else:
        return lambda values: matches(values, for_re2)
    # RE2 has no look-around and no back references.
    try:
        with warnings.catch_warnings(action="error"):
            fits = re.compile(pattern, re.ASCII).fullmatch
    except re.error, FutureWarning:
        raise refusal from None
    return lambda values: pa.array(
        [None if text is None else bool(fits(text)) for text in values.to_pylist()], pa.bool_()
    )


def _like(
    kind: Kind, fits: Callable[[pa.Array], pa.Array], display: Display, *, wanted: bool
) -> Test:
    def test(values: pa.Array) -> Converted:
        texts, reasons = display.text(values, kind)
        return pc.equal(fits(texts), wanted), reasons

    return test


def _compare_text(kind: Kind, sign: str, value: str, display: Display) -> Test:
    def test(values: pa.Array) -> Converted:
        texts = values if kind == Kind.BINARY else display.text(values, kind)[0]
        return _COMPARISONS[sign][0](texts, pa.scalar(value, texts.type)), {}

    return test


def _compare_numbers(column: Column, sign: str, value: str) -> Test:
    if not NUMBER.fullmatch(value) and value not in ("NaN", "Infinity", "-Infinity"):
        raise SyncError(
            _(
                "dx_filter compares the numbers in {name} with {value}, no number.",
                name=column.name,
                value=repr(value),
            )
        )
    kernel, compare = _COMPARISONS[sign]
    bound = Decimal(value)

    def test(values: pa.Array) -> Converted:
        numbers, reasons = cast(values, pa.float64(), _("is not a number"))
        dropped = kernel(numbers, float(bound))
        if column.type.kind == Kind.FLOAT:
            return dropped, reasons
        # Long numbers that differ may round to one double, so ties are settled exactly.
        tied = pc.equal(numbers, float(bound))
        ties = values.filter(tied).dictionary_encode()
        verdicts = [compare(Decimal(text), bound) for text in ties.dictionary.to_pylist()]
        return rewrite(dropped, tied, lambda _: pa.array(verdicts).take(ties.indices)), reasons

    return test


def _compare_times(column: Column, sign: str, value: str, zone: str) -> Test:
    kind = column.type.kind
    try:
        if re.fullmatch(r"-?[0-9]+", value):
            moment = javatime.from_epoch(int(value), zone)
        elif kind == Kind.TIME:
            moment = datetime.combine(datetime(1970, 1, 1), time.fromisoformat(value))
        else:
            moment = datetime.fromisoformat(value)
        local = javatime.zone_info(zone)
        moment = moment.replace(tzinfo=moment.tzinfo or local)
        moment = moment.astimezone(UTC if kind == Kind.INSTANT else local)
    except ValueError, OverflowError:
        raise SyncError(
            _(
                "dx_filter compares the times in {name} with {value}, which is neither "
                "milliseconds since 1970 nor a date such as 2024-01-31 10:00:00.",
                name=column.name,
                value=repr(value),
            )
        ) from None
    bound = javatime.plain_seconds(pa.array([moment.replace(tzinfo=None).isoformat(" ")]))[0]

    def test(values: pa.Array) -> Converted:
        # ISO text sorts as time does.
        walls = javatime.wall_times(values, "+00:00") if kind == Kind.INSTANT else values
        walls = javatime.plain_seconds(javatime.as_datetimes(walls, kind))
        return _COMPARISONS[sign][0](walls, bound), {}

    return test
