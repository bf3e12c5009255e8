"""Hive's types, which also name the columns of hdfswriter."""

import re
from dataclasses import replace

from engine.datax.options import Options
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind, Trait

SYSTEM = "hive"
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_ALIASES = {"integer": "int", "long": "bigint", "numeric": "decimal", "timestamp_ntz": "timestamp"}
_SPECIAL = frozenset({Trait.NAN, Trait.INFINITY})
_MOST_DIGITS = 38
_PLAIN = {
    "boolean": ColumnType(Kind.BOOLEAN),
    "float": ColumnType(Kind.FLOAT, precision=32, traits=_SPECIAL),
    "double": ColumnType(Kind.FLOAT, precision=64, traits=_SPECIAL),
    "binary": ColumnType(Kind.BINARY),
    "date": ColumnType(Kind.DATE),
    "timestamp": ColumnType(Kind.DATETIME, scale=9),
    **dict.fromkeys(("string", "varchar", "char"), ColumnType(Kind.TEXT)),
    **dict.fromkeys(("array", "map", "struct", "uniontype"), ColumnType(Kind.OTHER)),
    **{name: ColumnType.integer(bits) for name, bits in _INTEGER_BITS.items()},
    # As DataX takes it. Hive always gives the digits.
    "decimal": ColumnType(Kind.DECIMAL, precision=10, scale=2),
}


def column_type(name: str) -> ColumnType | None:
    """None for a name that is no type of Hive's."""
    name = name.strip().lower()
    found = re.fullmatch(r"(\w+) *(?:\( *(\d{1,5}) *(?:, *(\d\d?) *)?\)|<.*>)?", name, re.DOTALL)
    if not found or (base := _ALIASES.get(found[1], found[1])) not in _PLAIN:
        return None
    type_ = replace(_PLAIN[base], name=name, system=SYSTEM)
    if found[2] and base == "decimal":
        return replace(type_, precision=int(found[2]), scale=int(found[3] or 0))
    if found[2] and type_.kind is Kind.TEXT:
        traits = frozenset({Trait.STRIPS_SPACES} if base == "char" else ())
        return replace(type_, length=int(found[2]), fixed=base == "char", traits=traits)
    return type_


def type_name(type_: ColumnType) -> str:
    """A type that holds every value of `type_`. Where Hive has none, that is string."""
    if type_.system == SYSTEM and type_.kind is not Kind.OTHER:
        return type_.name
    digits, scale = type_.precision, type_.scale
    match type_.kind:
        case Kind.INTEGER:
            widest = "decimal(20,0)" if type_.maximum else "bigint"
            return type_.narrowest(_INTEGER_BITS) or widest
        case Kind.DECIMAL if digits and scale is not None and 0 <= scale <= digits <= _MOST_DIGITS:
            return f"decimal({digits},{scale})"
        case Kind.FLOAT:
            return "float" if digits == 32 else "double"
    return {
        Kind.BOOLEAN: "boolean",
        Kind.BINARY: "binary",
        Kind.DATE: "date",
        Kind.DATETIME: "timestamp",
    }.get(type_.kind, "string")


def typed_column(entry: Options) -> Column:
    """From {"name": …, "type": …}."""
    entry.require("name", "type")
    if not (type_ := column_type(entry.text("type"))):
        raise entry.error(
            "type", _("must be a type of Hive's, not {value}", value=repr(entry.text("type")))
        )
    return Column(entry.text("name"), type_)
