"""PostgreSQL's types in the engine's terms, and back."""

import re
from collections.abc import Sequence
from dataclasses import replace

from engine.connectors.sql.geometry import POSTGIS
from engine.schema import Column, ColumnType, Kind, Trait

SYSTEM = "postgresql"

_INTEGER_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
_FLOAT_BITS = {"real": 32, "double precision": 64}
_TIME_KINDS = {
    "date": Kind.DATE,
    "time without time zone": Kind.TIME,
    "timestamp without time zone": Kind.DATETIME,
    "timestamp with time zone": Kind.INSTANT,
}
_PLAIN = {
    "boolean": ColumnType(Kind.BOOLEAN),
    "bytea": ColumnType(Kind.BINARY),
    "uuid": ColumnType(Kind.UUID),
    "json": ColumnType(Kind.JSON),
    "jsonb": ColumnType(Kind.JSON, traits=frozenset({Trait.UNIQUE_KEYS})),
}
_SPECIAL_NUMBERS = frozenset({Trait.NAN, Trait.INFINITY})
_NO_NUL = frozenset({Trait.NO_NUL})
_MODIFIERS = re.compile(r"\(([-\d,]+)\)")
# Past this, the length is some system's limit for long text, and not a designer's choice.
_LONGEST_VARCHAR = 16_383


def column_type(name: str, *, built_in: bool, labels: Sequence[str]) -> ColumnType:
    """From what `format_type` prints. `labels` are an enum's."""
    if labels:
        return ColumnType(Kind.TEXT, name, choices=tuple(labels), traits=_NO_NUL)
    if not built_in:
        # Another database may lack the type, or have a different one of the same name.
        return ColumnType(Kind.OTHER, name)
    modifiers = _MODIFIERS.search(name)
    numbers = [int(number) for number in modifiers[1].split(",")] if modifiers else []
    return replace(_built_in(_MODIFIERS.sub("", name), numbers), name=name, system=SYSTEM)


def postgis_type(name: str) -> ColumnType:
    """PostGIS reads several forms of text and of bytes, so a load leaves them to it."""
    return ColumnType(Kind.ANY, name.rpartition(".")[2], POSTGIS)


def _built_in(base: str, numbers: list[int]) -> ColumnType:
    first = numbers[0] if numbers else None
    if bits := _INTEGER_BITS.get(base):
        return ColumnType.integer(bits)
    if bits := _FLOAT_BITS.get(base):
        return ColumnType(Kind.FLOAT, precision=bits, traits=_SPECIAL_NUMBERS)
    if base == "numeric" and numbers:
        traits = frozenset({Trait.NAN})
        return ColumnType(Kind.DECIMAL, precision=first, scale=numbers[1], traits=traits)
    if base == "numeric":
        return ColumnType(Kind.DECIMAL, traits=_SPECIAL_NUMBERS)
    if base in ("text", "character varying", "character", "bpchar"):
        return ColumnType(Kind.TEXT, length=first, fixed=base == "character", traits=_NO_NUL)
    if base in ("bit", "bit varying"):
        return ColumnType(Kind.BITS, length=first, fixed=base == "bit")
    if kind := _TIME_KINDS.get(base):
        scale = None if kind is Kind.DATE else 6 if first is None else first
        return ColumnType(kind, scale=scale, traits=frozenset({Trait.INFINITY}))
    return _PLAIN.get(base, ColumnType(Kind.OTHER))


def type_name(type_: ColumnType) -> str:
    if type_.system == SYSTEM or type_.is_chosen:
        return type_.name
    length, seconds = type_.length, f"({min(6 if type_.scale is None else type_.scale, 6)})"
    match type_.kind:
        case Kind.INTEGER:
            widest = "numeric(20,0)" if type_.maximum else "bigint"
            return type_.narrowest(_INTEGER_BITS) or widest
        case Kind.DECIMAL if size := type_.decimal_size:
            return "numeric({},{})".format(*size)
        case Kind.FLOAT:
            return "real" if type_.precision == 32 else "double precision"
        case Kind.TEXT if length and length <= _LONGEST_VARCHAR and not type_.choices:
            return f"varchar({length})"
        case Kind.BITS:
            return f"bit({length})" if type_.fixed and length else "varbit"
        case Kind.TIME:
            return "interval" if Trait.DURATION in type_.traits else f"time{seconds}"
        case Kind.JSON:
            return "jsonb" if Trait.UNIQUE_KEYS in type_.traits else "json"
    return {
        Kind.BOOLEAN: "boolean",
        Kind.DECIMAL: "numeric",
        Kind.BINARY: "bytea",
        Kind.DATE: "date",
        Kind.DATETIME: f"timestamp{seconds}",
        Kind.INSTANT: f"timestamptz{seconds}",
        Kind.UUID: "uuid",
    }.get(type_.kind, "text")


def loss_test(type_: ColumnType, value: str) -> str:
    """SQL that is true if the type would cut or round the text `value`; empty if it never does."""
    if type_.kind is not Kind.OTHER or type_.system != SYSTEM:
        return ""
    element = type_.name.removesuffix("[]")
    brackets = type_.name[len(element) :]
    if element == "money":
        return f"{value}::{type_.name}::numeric{brackets} <> {value}::numeric{brackets}"
    wider = {
        "name": "text",
        '"char"': "text",
        "real": "numeric",
        "double precision": "numeric",
        "date": "timestamp",
        "character": "bpchar",
        "bit": "varbit",
    }
    bare = re.sub(r"^interval.*", "interval", _MODIFIERS.sub("", element))
    wide = wider.get(bare, bare)
    if wide == element:
        return ""
    return f"{value}::{type_.name}::text::{wide}{brackets} <> {value}::{wide}{brackets}"


def exact_expression(expression: str, column: Column) -> str:
    # Money prints in the server's locale, as $1,234.50.
    if column.type.name in ("money", "money[]"):
        return f"{expression}::{column.type.name.replace('money', 'numeric')}"
    return expression
