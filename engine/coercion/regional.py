"""Dates and numbers as a region spells them, in a file's columns that have no type.

Only the column that takes a value can tell that it is a date or a number: 1.234 may as well be an
article's code. So it travels as written, and its type carries the file's formats.
"""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import NULL, Converted, indexes, matches, quoted, refuse
from engine.datax.javatime import TEMPORAL, DatePattern
from engine.messages import compose
from engine.messages import gettext as _
from engine.schema import ColumnType, Kind

_NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
_date_pattern = cache(DatePattern)


def respell(values: pa.Array, source: ColumnType, target: Kind) -> Converted:
    """The values in ISO form, and for each that is in another the reason, should it not fit.

    Such a value stays, since 2024-01-31 and NaN mean the same everywhere. One that ISO would
    misread becomes NULL.
    """
    if source.decimal_mark and target in _NUMBERS:
        mark = source.decimal_mark
        plain = _numbers(mark, pc.ascii_trim_whitespace(values))
        problem = _("is not a number with {mark} as its decimal mark", mark=repr(mark))
        misleading = pc.match_substring(values, "," if mark == "." else ".")
    elif source.date_format and target in TEMPORAL:
        plain = _date_pattern(source.date_format).read(pc.ascii_trim_whitespace(values))
        problem = _("is not a date of the form {pattern}", pattern=source.date_format)
        misleading = pa.repeat(bool(re.match(r"y+\W*d", source.date_format)), len(values))
    else:
        return values, {}
    odd = pc.and_(plain.is_null(), pc.not_equal(pc.ascii_trim_whitespace(values), ""))
    odd = odd.fill_null(False)
    reasons = {index: compose(t"{quoted(values[index])} {problem}") for index in indexes(odd)}
    kept = refuse(values, pc.and_kleene(odd, misleading), problem)[0]
    return pc.coalesce(plain, kept), reasons


def comparable(values: pa.Array, source: ColumnType) -> pa.Array:
    """Dates in ISO form, in which they sort as text does."""
    if not source.date_format:
        return values
    return pc.coalesce(_date_pattern(source.date_format).read(values), values)


def _numbers(mark: str, values: pa.Array) -> pa.Array:
    signs = f"{',' if mark == '.' else '.'} '’\u00a0\u202f"
    group = f"[{signs}]"
    # One sign throughout, since 1.234 567 is a fraction with its digits spaced.
    groups = "|".join(rf"(?:[{sign}]\d{{3}})+" for sign in signs)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{groups}))"
    form = rf"[+-]?{whole}(?:[{mark}]\d+)?(?:[eE][+-]?\d+)?"
    plain = pc.replace_substring(pc.replace_substring_regex(values, group, ""), mark, ".")
    return pc.if_else(matches(values, form), plain, NULL)
