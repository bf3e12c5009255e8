"""SQLite's declared types in the engine's terms, and back.

A declared type binds SQLite to nothing. As a target it is taken at its word, and as a source each
value's own storage class counts.
"""

import re
from dataclasses import replace

from engine.schema import ColumnType, Kind, Trait
from engine.type_names import split_type, with_size

SYSTEM = "sqlite"

INTEGER = ColumnType.integer(64)
REAL = ColumnType(
    Kind.FLOAT, precision=64, traits=frozenset({Trait.INFINITY, Trait.NO_NEGATIVE_ZERO})
)
_BY_FIRST_WORD = {
    "BOOL": Kind.BOOLEAN,
    "BOOLEAN": Kind.BOOLEAN,
    "DATE": Kind.DATE,
    "TIME": Kind.TIME,
    "DATETIME": Kind.DATETIME,
    "TIMESTAMP": Kind.DATETIME,
    "TIMESTAMPTZ": Kind.INSTANT,
    "UUID": Kind.UUID,
}
_SAFE_DIGITS = 15
_SIZES: dict[str, tuple[range, ...]] = {
    **dict.fromkeys(("integer", "int", "tinyint", "smallint", "mediumint", "bigint"), ()),
    **dict.fromkeys(("real", "float", "double", "double precision"), ()),
    **dict.fromkeys(("text", "clob", "blob", "json", *map(str.lower, _BY_FIRST_WORD)), ()),
    **dict.fromkeys(("char", "varchar", "nchar", "nvarchar"), (range(1, 10**9),)),
    **dict.fromkeys(("decimal", "numeric"), (range(1, 1001), range(1001))),
}


def column_type(declared: str) -> ColumnType:
    return replace(_parsed(declared.upper()), name=declared, system=SYSTEM)


def find_type(text: str) -> ColumnType | None:
    """SQLite would take any words for a type, a slip or a constraint too."""
    found = split_type(text, _SIZES, {})
    return column_type(with_size(*found).upper()) if found else None


def _parsed(name: str) -> ColumnType:
    # The order of the tests is that of SQLite's own rules of affinity.
    if "INT" in name:
        return INTEGER
    if re.search("CHAR|CLOB|TEXT", name):
        return ColumnType(Kind.TEXT)
    if "BLOB" in name:
        return ColumnType(Kind.BINARY)
    if name in ("", "ANY"):
        return ColumnType(Kind.ANY)
    if re.search("REAL|FLOA|DOUB", name):
        return REAL
    first_word = re.split(r"\W", name)[0]
    if kind := _BY_FIRST_WORD.get(first_word):
        return ColumnType(kind, scale=None if kind is Kind.DATE else 6)
    if first_word in ("DECIMAL", "NUMERIC", "NUMBER", "MONEY"):
        numbers = [int(number) for number in re.findall(r"\d+", name)]
        precision, scale = [*numbers, 0][:2] if numbers else (None, None)
        traits = frozenset({Trait.DOUBLE_NUMBERS})
        return ColumnType(Kind.DECIMAL, precision=precision, scale=scale, traits=traits)
    # Any other name, such as STRING or JSON, turns text that looks like a number into one.
    return ColumnType(Kind.TEXT, traits=frozenset({Trait.DOUBLE_NUMBERS}))


def type_name(type_: ColumnType) -> str:
    if type_.system == SYSTEM:
        return type_.name
    if type_.kind is Kind.INTEGER and (type_.maximum is None or type_.fits_bits(64)):
        return "INTEGER"
    digits, scale = type_.precision or 0, -1 if type_.scale is None else type_.scale
    if type_.kind is Kind.DECIMAL and 0 < digits <= _SAFE_DIGITS and 0 <= scale <= digits:
        return f"DECIMAL({digits},{scale})"
    is_duration = Trait.DURATION in type_.traits
    # Text is the only way to keep longer numbers whole.
    return {
        Kind.BOOLEAN: "BOOLEAN",
        Kind.FLOAT: "REAL",
        Kind.BINARY: "BLOB",
        Kind.DATE: "DATE",
        Kind.TIME: "TEXT" if is_duration else "TIME",
        Kind.DATETIME: "DATETIME",
        Kind.INSTANT: "TIMESTAMPTZ",
        Kind.UUID: "UUID",
    }.get(type_.kind, "TEXT")
