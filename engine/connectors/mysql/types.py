"""MySQL's and MariaDB's types in the engine's terms, and back."""

import re
from dataclasses import replace
from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from engine.connectors.sql.geometry import MYSQL_GEOMETRY, is_flat_postgis
from engine.schema import ColumnType, Kind, Trait
from engine.type_names import split_type, with_size

SYSTEM = "mysql"

_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_LOB_BYTES = {"tiny": (1 << 8) - 1, "": (1 << 16) - 1, "medium": (1 << 24) - 1, "long": None}
_TIME_KINDS = {"date": Kind.DATE, "datetime": Kind.DATETIME, "timestamp": Kind.INSTANT}
_ESCAPES = {
    "''": "'",
    "\\'": "'",
    "\\Z": "\x1a",
    "\\\\": "\\",
    "\\n": "\n",
    "\\r": "\r",
    "\\0": "\0",
}
_BINARY_CHARSET = 63
_BYTES_PER_CHARACTER = 4
_LONGEST_VARCHAR = 4096

_SIZES: dict[str, tuple[range, ...]] = {
    **dict.fromkeys((*_INTEGER_BITS, "char", "binary"), (range(256),)),
    **dict.fromkeys(("time", "datetime", "timestamp"), (range(7),)),
    **dict.fromkeys(("boolean", "float", "double", "date", "year", "json"), ()),
    **dict.fromkeys(("geometry", "point", "linestring", "polygon"), ()),
    **{size + kind: () for size in _LOB_BYTES for kind in ("text", "blob")},
    "decimal": (range(1, 66), range(31)),
    "bit": (range(1, 65),),
    "varchar": (range(1 << 14),),
    "varbinary": (range(65_533),),
}
_ALIASES = {"integer": "int", "bool": "boolean", "numeric": "decimal", "double precision": "double"}
_USUAL_SIZES = {"decimal": [10, 0], "char": [1], "binary": [1], "bit": [1]}

_FIELD_NAMES = {
    FIELD_TYPE.TINY: "tinyint",
    FIELD_TYPE.SHORT: "smallint",
    FIELD_TYPE.INT24: "mediumint",
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.NEWDATE: "date",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.GEOMETRY: "geometry",
    FIELD_TYPE.NULL: "text",
}
_FIELD_NAMES_WITH_SECONDS = {
    FIELD_TYPE.TIME: "time",
    FIELD_TYPE.DATETIME: "datetime",
    FIELD_TYPE.TIMESTAMP: "timestamp",
}


def column_type(name: str, *, mariadb: bool) -> ColumnType:
    """From the COLUMN_TYPE that information_schema gives."""
    parts = re.fullmatch(r"(\w+)(?:\((.*)\))?([^()]*)", name, re.S)
    base, arguments, flags = parts.groups("") if parts else (name, "", "")
    if base in ("enum", "set"):
        members = tuple(map(unescaped, re.findall(r"'((?:[^']|'')*)'", arguments)))
        traits = frozenset({Trait.MANY_CHOICES} if base == "set" else ())
        return ColumnType(Kind.TEXT, name, SYSTEM, choices=members, traits=traits)
    numbers = [int(number) for number in re.findall(r"\d+", arguments)]
    type_ = _parsed(base, numbers, unsigned="unsigned" in flags, mariadb=mariadb)
    # Only for these does the same name not mean the same thing in both servers.
    differs = mariadb and type_.kind in (Kind.FLOAT, Kind.JSON, Kind.UUID, Kind.OTHER)
    return replace(type_, name=name, system="mariadb" if differs else SYSTEM)


def unescaped(text: str) -> str:
    """A text that the catalog shows between quotes."""
    return re.sub(r"''|\\[\\nr0'Z]", lambda escape: _ESCAPES[escape[0]], text)


def find_type(text: str, *, mariadb: bool) -> ColumnType | None:
    if members := re.fullmatch(r"(enum|set) *(\( *'[^']*'(?: *, *'[^']*')* *\))", text, re.I):
        return column_type(members[1].lower() + members[2], mariadb=mariadb)
    name, signs = re.subn(" +unsigned$", "", text, flags=re.I)
    sizes = _SIZES | dict.fromkeys(("uuid", "inet4", "inet6") if mariadb else (), ())
    if not (found := split_type(name, sizes, _ALIASES, ("varchar", "varbinary"))):
        return None
    name, numbers = ("tinyint", [1]) if found[0] == "boolean" else found
    if signs and name not in (*_INTEGER_BITS, "decimal"):
        return None
    numbers += _USUAL_SIZES.get(name, [])[len(numbers) :]
    return column_type(with_size(name, numbers) + " unsigned" * signs, mariadb=mariadb)


def _parsed(base: str, numbers: list[int], *, unsigned: bool, mariadb: bool) -> ColumnType:
    first = numbers[0] if numbers else None
    least = 0 if unsigned else None
    if bits := _INTEGER_BITS.get(base):
        # BOOLEAN is another name for tinyint(1), which also holds other numbers.
        uses = frozenset({Trait.TRUTHS} if (base, first) == ("tinyint", 1) else ())
        return replace(ColumnType.integer(bits, signed=not unsigned), traits=uses)
    if base == "year":
        return ColumnType(Kind.INTEGER, minimum=1901, maximum=2155, traits=frozenset({Trait.YEAR}))
    if base == "decimal":
        return ColumnType(Kind.DECIMAL, precision=first, scale=numbers[1], minimum=least)
    if base in ("float", "double"):
        return ColumnType(
            Kind.FLOAT,
            precision=32 if base == "float" else 64,
            scale=numbers[1] if len(numbers) > 1 else None,
            traits=frozenset({Trait.NO_NEGATIVE_ZERO} if mariadb else ()),
        )
    if base == "bit":
        return ColumnType(Kind.BOOLEAN if first == 1 else Kind.BITS, length=first, fixed=first != 1)
    if base == "char":
        return ColumnType(
            Kind.TEXT, length=first, fixed=True, traits=frozenset({Trait.STRIPS_SPACES})
        )
    if base in ("varchar", "varbinary", "binary"):
        kind = Kind.TEXT if base == "varchar" else Kind.BINARY
        return ColumnType(kind, length=first, fixed=base == "binary")
    if lob := re.fullmatch("(tiny|medium|long|)(text|blob)", base):
        return ColumnType(Kind.TEXT if lob[2] == "text" else Kind.BINARY, length=_LOB_BYTES[lob[1]])
    if base == "time":
        return ColumnType(Kind.TIME, scale=first or 0, traits=frozenset({Trait.DURATION}))
    if base in _TIME_KINDS:
        return ColumnType(
            _TIME_KINDS[base],
            scale=None if base == "date" else first or 0,
            maximum=(1 << 31) - 1 if base == "timestamp" else None,
            traits=frozenset({Trait.ZERO_DATES}),
        )
    if base == "json":
        # MariaDB keeps JSON as the text that it was given.
        traits = () if mariadb else (Trait.DOUBLE_NUMBERS, Trait.UNIQUE_KEYS)
        return ColumnType(Kind.JSON, traits=frozenset(traits))
    if base == "vector" or MYSQL_GEOMETRY.fullmatch(base):
        return ColumnType(Kind.BINARY)
    return ColumnType(Kind.UUID if base == "uuid" else Kind.OTHER)


def field_type(field: Any, *, mariadb: bool) -> ColumnType:
    """From the description of a result's column, which tells less than the catalog does."""
    code, length, scale = field.type_code, field.length, field.scale
    unsigned = bool(field.flags & FLAG.UNSIGNED) and code != FIELD_TYPE.YEAR
    if code in _FIELD_NAMES:
        name = _FIELD_NAMES[code] + (" unsigned" if unsigned else "")
    elif code in _FIELD_NAMES_WITH_SECONDS:
        name = _FIELD_NAMES_WITH_SECONDS[code] + (f"({min(scale, 6)})" if scale else "")
    elif code in (FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.DECIMAL):
        digits = length - bool(scale) - (not unsigned)
        name = f"decimal({min(max(digits, scale, 1), 65)},{scale})"
    elif code == FIELD_TYPE.BIT:
        name = f"bit({length})"
    elif field.charsetnr == _BINARY_CHARSET:
        name = f"varbinary({length})" if 0 < length <= _LONGEST_VARCHAR else "longblob"
    else:
        characters = length // _BYTES_PER_CHARACTER
        name = f"varchar({characters})" if 0 < characters <= _LONGEST_VARCHAR else "longtext"
    return derived(column_type(name, mariadb=mariadb), mariadb=mariadb)


def derived(type_: ColumnType, *, mariadb: bool) -> ColumnType:
    """The type as a view or a query gives it: MySQL passes a TIMESTAMP on as its local time."""
    if mariadb or type_.kind is not Kind.INSTANT:
        return type_
    return replace(type_, traits=type_.traits | {Trait.REPEATED_HOUR})


def type_name(type_: ColumnType) -> str:
    if type_.system == SYSTEM or type_.is_chosen:
        return type_.name
    if is_flat_postgis(type_):
        return "geometry"
    length, seconds = type_.length, f"({min(6 if type_.scale is None else type_.scale, 6)})"
    is_short = length is not None and 0 < length <= _LONGEST_VARCHAR
    match type_.kind:
        case Kind.INTEGER:
            widest = "bigint unsigned" if type_.minimum == 0 else "bigint"
            return type_.narrowest(_INTEGER_BITS) or widest
        case Kind.DECIMAL if size := type_.decimal_size:
            digits, scale = size
            return f"decimal({digits},{scale})" if digits <= 65 and scale <= 30 else "longtext"
        case Kind.FLOAT:
            return "float" if type_.precision == 32 else "double"
        case Kind.TEXT if is_short:
            return f"varchar({length})"
        case Kind.BINARY if is_short:
            return f"varbinary({length})"
        case Kind.BITS if type_.fixed and length and length <= 64:
            return f"bit({length})"
    return {
        Kind.BOOLEAN: "tinyint(1)",
        Kind.DECIMAL: "decimal(65,30)",
        Kind.BINARY: "longblob",
        Kind.DATE: "date",
        Kind.TIME: f"time{seconds}",
        Kind.DATETIME: f"datetime{seconds}",
        Kind.INSTANT: f"timestamp{seconds}",
        Kind.JSON: "json",
        Kind.UUID: "char(36)",
    }.get(type_.kind, "longtext")
