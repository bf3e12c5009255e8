"""A file's text that must come back from its target just as it is written: 0010 is not 10."""

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import indexes, mismatches, quoted
from engine.messages import gettext as _
from engine.schema import ColumnType, Kind, Trait

_WHOLE = r"(?:0|[1-9]\d*)"
_DAY = r"\d{4}-\d\d-\d\d"
_NEGATIVE_ZERO = r"-0(?:\.0*)?"


def respelt(plain: pa.Array, fitted: pa.Array, target: ColumnType) -> dict[int, str]:
    """By index, why each of the `plain` values would not."""
    if target.kind in (Kind.TEXT, Kind.ANY, Kind.BINARY) or plain.type != pa.string():
        return {}
    if pattern := _spelling(target):
        is_odd = pc.or_(mismatches(plain, pattern), pc.invert(mismatches(plain, _NEGATIVE_ZERO)))
    else:
        is_odd = pc.not_equal(plain, fitted).fill_null(True)
    return {
        index: _(
            '{value} would not come back from {type} as it is written; to accept that, untick "As '
            'written" for the column ("as_written")',
            value=quoted(plain[index]),
            type=target,
        )
        for index in indexes(pc.and_(plain.is_valid(), is_odd.fill_null(False)))
    }


def _spelling(type_: ColumnType) -> str:
    """A pattern for how it gives its values back; empty where that is as they were fitted."""
    shortest = r"(?:\.\d*[1-9])?"
    clock = r"\d\d:\d\d:\d\d" + (shortest if type_.scale else "")
    fraction = (
        r"(?:\.\d+)?" if type_.scale is None else rf"\.\d{{{type_.scale}}}" * (type_.scale > 0)
    )
    if type_.traits & {Trait.DOUBLE_NUMBERS, Trait.DROPS_ZEROS}:
        fraction = shortest
    return {
        Kind.INTEGER: f"-?{_WHOLE}",
        Kind.DECIMAL: f"-?{_WHOLE}{fraction}",
        Kind.FLOAT: f"-?{_WHOLE}{shortest}",
        Kind.DATE: _DAY,
        Kind.TIME: clock,
        Kind.DATETIME: f"{_DAY} {clock}",
        Kind.UUID: r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    }.get(type_.kind, "")
