"""SQL Server's types in the engine's terms, and back."""

import re
from dataclasses import replace

from engine.schema import ColumnType, Kind, Trait
from engine.type_names import split_type

SYSTEM = "sqlserver"
ROWVERSION = "rowversion"
# It keeps apart keys that differ only in case or accents, as their source may.
EXACT_COLLATION = "Latin1_General_100_BIN2"
FINEST_SCALE = 7

_LONGEST_NVARCHAR = 4000
_LONGEST_VARBINARY = 8000
_LONGEST_KEY_BYTES = 900
_MOST_DIGITS = 38

_INTEGER_BITS = {"smallint": 16, "int": 32, "bigint": 64}
_NO_NEGATIVE_ZERO = frozenset({Trait.NO_NEGATIVE_ZERO})
_CLOCK_KINDS = {"time": Kind.TIME, "datetime2": Kind.DATETIME, "datetimeoffset": Kind.INSTANT}
_PLAIN = {
    "bit": ColumnType(Kind.BOOLEAN),
    "tinyint": ColumnType(Kind.INTEGER, minimum=0, maximum=255),
    **{name: ColumnType.integer(bits) for name, bits in _INTEGER_BITS.items()},
    "money": ColumnType(Kind.DECIMAL, precision=19, scale=4),
    "smallmoney": ColumnType(Kind.DECIMAL, precision=10, scale=4),
    "real": ColumnType(Kind.FLOAT, precision=32, traits=_NO_NEGATIVE_ZERO),
    "float": ColumnType(Kind.FLOAT, precision=64, traits=_NO_NEGATIVE_ZERO),
    "date": ColumnType(Kind.DATE),
    "datetime": ColumnType(Kind.DATETIME, scale=3),
    "smalldatetime": ColumnType(Kind.DATETIME, scale=0),
    "uniqueidentifier": ColumnType(Kind.UUID),
    **dict.fromkeys(("text", "ntext", "xml"), ColumnType(Kind.TEXT)),
    "json": ColumnType(Kind.JSON),
    # The last three travel in the server's own serialization, which keeps all of a value.
    **dict.fromkeys(("image", "geography", "geometry", "hierarchyid"), ColumnType(Kind.BINARY)),
}
_UNIT_BYTES = {"char": 1, "varchar": 1, "binary": 1, "varbinary": 1, "nchar": 2, "nvarchar": 2}
_SIZES: dict[str, tuple[range, ...]] = {
    **dict.fromkeys(_PLAIN, ()),
    **dict.fromkeys(_CLOCK_KINDS, (range(FINEST_SCALE + 1),)),
    **{name: (range(1, _LONGEST_VARBINARY // size + 1),) for name, size in _UNIT_BYTES.items()},
    "decimal": (range(1, _MOST_DIGITS + 1), range(_MOST_DIGITS + 1)),
}
_ALIASES = {"integer": "int", "numeric": "decimal", "double precision": "float"}


def column_type(name: str, size: int, precision: int, scale: int, collation: str) -> ColumnType:
    """From a row of sys.columns or of sp_describe_first_result_set. `size` is in bytes."""
    base = base_name(name)
    if base in ("char", "varchar", "nchar", "nvarchar", "binary", "varbinary"):
        length = None if size < 0 else size // 2 if base.startswith("n") else size
        kind = Kind.BINARY if "binary" in base else Kind.TEXT
        type_ = ColumnType(
            kind, f"{base}({length or 'max'})", length=length, fixed="var" not in base
        )
    elif base in ("decimal", "numeric"):
        name = f"decimal({precision},{scale})"
        type_ = ColumnType(Kind.DECIMAL, name, precision=precision, scale=scale)
    elif base in _CLOCK_KINDS:
        type_ = ColumnType(_CLOCK_KINDS[base], f"{base}({scale})", scale=scale)
    elif base in ("timestamp", ROWVERSION):
        type_ = ColumnType(Kind.BINARY, ROWVERSION, length=8, fixed=True)
    else:
        type_ = replace(_PLAIN.get(base, ColumnType(Kind.OTHER)), name=base)
    return replace(type_, system=SYSTEM, collation=collation or "")


def find_type(text: str) -> ColumnType | None:
    name, is_max = re.subn(r"^(n?varchar|varbinary) *\( *max *\)$", r"\1(1)", text, flags=re.I)
    if not (found := split_type(name, _SIZES, _ALIASES, _UNIT_BYTES)):
        return None
    name, numbers = found
    if name in _UNIT_BYTES:
        return column_type(name, -1 if is_max else numbers[0] * _UNIT_BYTES[name], 0, 0, "")
    if name in _CLOCK_KINDS:
        return column_type(name, 0, 0, [*numbers, FINEST_SCALE][0], "")
    precision, scale = [*(numbers or [18]), 0][:2]
    return column_type(name, 0, precision, scale, "")


def base_name(name: str) -> str:
    return name.partition("(")[0].rpartition(".")[2].lower()


def has_code_page(type_: ColumnType) -> bool:
    return base_name(type_.name) in ("char", "varchar", "text")


def type_name(type_: ColumnType, *, key: bool = False) -> str:
    """`key` asks for a type that an index takes."""
    if type_.system == SYSTEM and not (key and type_.name.endswith("(max)")):
        # The server fills a rowversion itself, so the copy of one is plain bytes.
        name = "binary(8)" if type_.name == ROWVERSION else type_.name
        return f"{name} COLLATE {type_.collation}" if type_.collation else name
    seconds = f"({min(6 if type_.scale is None else type_.scale, FINEST_SCALE)})"
    match type_.kind:
        case Kind.INTEGER:
            widest = "decimal(20,0)" if type_.maximum else "bigint"
            return type_.narrowest(_INTEGER_BITS) or widest
        case Kind.DECIMAL:
            return _decimal_name(type_)
        case Kind.FLOAT:
            return "real" if type_.precision == 32 else "float"
        case Kind.BINARY if key:
            return f"varbinary({min(type_.length or _LONGEST_KEY_BYTES, _LONGEST_KEY_BYTES)})"
        case Kind.BINARY:
            return f"varbinary({_or_max(type_.length, _LONGEST_VARBINARY)})"
        case Kind.TIME:
            return "varchar(20)" if Trait.DURATION in type_.traits else f"time{seconds}"
    return {
        Kind.BOOLEAN: "bit",
        Kind.DATE: "date",
        Kind.DATETIME: f"datetime2{seconds}",
        Kind.INSTANT: f"datetimeoffset{seconds}",
        Kind.UUID: "uniqueidentifier",
    }.get(type_.kind) or _text_name(type_, key=key)


def unicode_name(length: int | None) -> str:
    """The nvarchar for that many characters. It counts one beyond U+FFFF as two."""
    return f"nvarchar({_or_max(length and 2 * length, _LONGEST_NVARCHAR)})"


def _text_name(type_: ColumnType, *, key: bool) -> str:
    if not key:
        return unicode_name(type_.length)
    longest = _LONGEST_KEY_BYTES // 2
    return f"nvarchar({min(2 * (type_.length or longest), longest)}) COLLATE {EXACT_COLLATION}"


def _decimal_name(type_: ColumnType) -> str:
    # No type holds every number of unknown size. One that does not fit is rejected, not rounded.
    digits, scale = type_.decimal_size or (_MOST_DIGITS, 10)
    return f"decimal({digits},{scale})" if digits <= _MOST_DIGITS else f"varchar({digits + 3})"


def _or_max(length: int | None, longest: int) -> str:
    return str(length) if length and length <= longest else "max"


def time_of(text: str, type_: ColumnType) -> str:
    """SQL for a time of that type, read year first in any language."""
    if type_.name not in ("datetime", "smalldatetime"):
        return f"CAST({text} AS {base_name(type_.name)})"
    # Beside a datetime2, a datetime's .003 would count as .0033333 and not be equal to it.
    return f"CAST(CAST({text} AS datetime2) AS datetime)"


def as_text(expression: str, type_: ColumnType) -> str:
    """SQL that gives the text of the value's kind, or its bytes, or a float as it is."""
    # A plain cast would round money to cents, and write these times like "Jan 31 2024 10:00AM".
    by_way_of = {
        "money": "decimal(19,4)",
        "smallmoney": "decimal(10,4)",
        "datetime": "datetime2(3)",
        "smalldatetime": "datetime2(0)",
    }
    if type_.name in by_way_of:
        expression = f"CAST({expression} AS {by_way_of[type_.name]})"
    short = f"CAST({expression} AS varchar(64))"
    return {
        Kind.FLOAT: expression,
        Kind.BINARY: f"CAST({expression} AS varbinary(max))",
        Kind.INSTANT: f"REPLACE(REPLACE({short}, ' +', '+'), ' -', '-')",
        Kind.UUID: f"LOWER({short})",
        **dict.fromkeys((Kind.TEXT, Kind.JSON, Kind.OTHER), f"CAST({expression} AS nvarchar(max))"),
    }.get(type_.kind, short)
