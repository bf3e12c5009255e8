"""Reading a column's default from the SQL in which a catalog gives it."""

import re
from collections.abc import Mapping

from engine.schema import Default, Formula

_CAST = r"""(?:::[\w ."]+(?:\[\])*)?"""
_TEXT = re.compile(rf"N?'((?:[^']|'')*)'{_CAST}", re.S)
_NUMBER = re.compile(rf"\(*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\)*{_CAST}", re.I | re.A)
_BYTES = re.compile(r"x'([0-9a-f]*)'|0x([0-9a-f]*)", re.I)
_NULL = re.compile(r"null(?:::.*)?", re.I | re.S)
_TRUTHS = {"true": "1", "false": "0"}


def parse_default(sql: str | None, formulas: Mapping[str, Formula]) -> Default | None:
    """`formulas` go by a pattern for how the system spells each, without any precision."""
    sql = (sql or "").strip()
    bare = sql
    # If they are not a pair, what is left matches nothing below.
    while bare.startswith("(") and bare.endswith(")"):
        bare = bare[1:-1].strip()
    if not bare or _NULL.fullmatch(bare):
        return None
    if text := _TEXT.fullmatch(bare):
        return Default(sql, text[1].replace("''", "'"))
    if number := _NUMBER.fullmatch(bare):
        return Default(sql, number[1])
    if digits := _BYTES.fullmatch(bare):
        return Default(sql, data=bytes.fromhex(digits[1] or digits[2] or ""))
    call = re.sub(r"\(\d?\)", "", bare.lower())
    formula = next((each for name, each in formulas.items() if re.fullmatch(name, call)), None)
    return Default(sql, _TRUTHS.get(call), formula=formula)
