"""Oracle's types in the engine's terms, and back, and the SQL that turns them to and from text."""

import re
from dataclasses import replace

from engine.schema import ColumnType, Kind, Trait
from engine.type_names import split_type

SYSTEM = "oracle"

_MOST_DIGITS = 38
_INTEGER_DIGITS = 18
# The scale that the driver reports for a number whose point floats.
_FLOATING = -127
# A VARCHAR2 holds 4,000 bytes, and a character takes up to four.
_LONGEST_VARCHAR = 1000
_LONGEST_RAW = 2000
_WALL = "YYYY-MM-DD HH24:MI:SS"
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]([\d:]{8}))?(\.\d+)?(?:([+-]\d\d)(:\d\d)?)?")
_SPECIAL_NUMBERS = frozenset({Trait.NAN, Trait.INFINITY, Trait.NO_NEGATIVE_ZERO})
# By the driver's name for a type, without its "DB_TYPE_".
_SIZED = {
    "VARCHAR": "VARCHAR2({} CHAR)",
    "CHAR": "CHAR({} CHAR)",
    "NVARCHAR": "NVARCHAR2({})",
    "NCHAR": "NCHAR({})",
    "RAW": "RAW({})",
}
_STAMPS = {
    "TIMESTAMP": (Kind.DATETIME, ""),
    "TIMESTAMP_TZ": (Kind.INSTANT, " WITH TIME ZONE"),
    "TIMESTAMP_LTZ": (Kind.INSTANT, " WITH LOCAL TIME ZONE"),
}
_PLAIN = {
    "DATE": ColumnType(Kind.DATETIME, scale=0),
    "BINARY_FLOAT": ColumnType(Kind.FLOAT, precision=32, traits=_SPECIAL_NUMBERS),
    "BINARY_DOUBLE": ColumnType(Kind.FLOAT, precision=64, traits=_SPECIAL_NUMBERS),
    "BOOLEAN": ColumnType(Kind.BOOLEAN),
    "JSON": ColumnType(Kind.JSON, traits=frozenset({Trait.UNIQUE_KEYS})),
    **dict.fromkeys(("CLOB", "NCLOB", "LONG", "XMLTYPE"), ColumnType(Kind.TEXT)),
    **dict.fromkeys(("ROWID", "UROWID"), ColumnType(Kind.TEXT, length=_LONGEST_VARCHAR)),
    **dict.fromkeys(("BLOB", "LONG_RAW"), ColumnType(Kind.BINARY)),
}
_SIZES: dict[str, tuple[range, ...]] = {
    **dict.fromkeys(("date", "binary_float", "binary_double", "boolean", "integer"), ()),
    **dict.fromkeys(("json", "clob", "nclob", "blob", "xmltype"), ()),
    **dict.fromkeys(map(str.lower, _STAMPS), (range(10),)),
    **dict.fromkeys(("char", "nvarchar", "raw"), (range(1, 2001),)),
    "varchar": (range(1, 4001),),
    "nchar": (range(1, 1001),),
    "number": (range(1, _MOST_DIGITS + 1), range(_MOST_DIGITS + 1)),
}
_ALIASES = {
    **dict.fromkeys(("decimal", "numeric"), "number"),
    "int": "integer",
    "varchar2": "varchar",
    "nvarchar2": "nvarchar",
    "timestamp with time zone": "timestamp_tz",
    "timestamp with local time zone": "timestamp_ltz",
}


def column_type(
    code: str, size: int | None, precision: int | None, scale: int | None
) -> ColumnType:
    """From what the driver says of a query's column. It gives None for a 0."""
    code = code.removeprefix("DB_TYPE_")
    if code == "NUMBER":
        type_ = replace(_number(precision or 0, scale or 0), traits=frozenset({Trait.DROPS_ZEROS}))
    elif code in _SIZED:
        # A column of bare NULLs has no size.
        length, kind = size or 1, Kind.BINARY if code == "RAW" else Kind.TEXT
        is_fixed = code in ("CHAR", "NCHAR")
        type_ = ColumnType(kind, _SIZED[code].format(length), length=length, fixed=is_fixed)
    elif code in _STAMPS:
        kind, zone = _STAMPS[code]
        type_ = ColumnType(kind, f"TIMESTAMP({scale or 0}){zone}", scale=scale or 0)
    elif code == "INTERVAL_DS":
        name = f"INTERVAL DAY({precision or 0}) TO SECOND({scale or 0})"
        type_ = ColumnType(Kind.OTHER, name, scale=scale or 0)
    elif code == "INTERVAL_YM":
        type_ = ColumnType(Kind.OTHER, f"INTERVAL YEAR({precision or 0}) TO MONTH")
    else:
        name = "LONG RAW" if code == "LONG_RAW" else code
        type_ = replace(_PLAIN.get(code, ColumnType(Kind.OTHER)), name=name)
    return replace(type_, system=SYSTEM)


def find_type(text: str) -> ColumnType | None:
    name = re.sub(r"^(varchar2?|char)( *\( *\d+) +char *\)$", r"\1\2)", text, flags=re.I)
    if not (found := split_type(name, _SIZES, _ALIASES, ("varchar", "nvarchar", "raw"))):
        return None
    name, numbers = found
    code = name.upper()
    if code in _STAMPS:
        return column_type(code, None, None, [*numbers, 6][0])
    if code == "INTEGER":
        code, numbers = "NUMBER", [_MOST_DIGITS]
    first, second = [*numbers, 0, 0][:2]
    return column_type(code, first, first, second)


def _number(precision: int, scale: int) -> ColumnType:
    if not precision:
        return ColumnType(Kind.DECIMAL, "NUMBER", precision=_MOST_DIGITS)
    if scale == _FLOATING:
        # FLOAT is a decimal too, whose precision is given in bits.
        digits = -(-precision * 30103 // 100_000)
        return ColumnType(Kind.DECIMAL, f"FLOAT({precision})", precision=digits)
    if scale or precision > _INTEGER_DIGITS:
        name = f"NUMBER({precision},{scale})" if scale else f"NUMBER({precision})"
        return ColumnType(Kind.DECIMAL, name, precision=precision, scale=scale)
    most = 10**precision - 1
    return ColumnType(Kind.INTEGER, f"NUMBER({precision})", minimum=-most, maximum=most)


def type_name(type_: ColumnType, *, key: bool = False) -> str:
    """`key` asks for a type that an index takes."""
    if type_.system == SYSTEM:
        return {"LONG": "CLOB", "LONG RAW": "BLOB"}.get(type_.name, type_.name)
    length, seconds = type_.length, 6 if type_.scale is None else type_.scale
    match type_.kind:
        case Kind.INTEGER:
            return f"NUMBER({len(str(type_.maximum or 1 << 63))})"
        case Kind.DECIMAL if type_.precision is None or type_.scale is None:
            return "NUMBER"
        case Kind.DECIMAL if type_.precision and type_.precision > _MOST_DIGITS:
            return f"VARCHAR2({type_.precision + 3} CHAR)"
        case Kind.FLOAT:
            return "BINARY_FLOAT" if type_.precision == 32 else "BINARY_DOUBLE"
        case Kind.BINARY if length and length <= _LONGEST_RAW:
            return f"RAW({length})"
        case Kind.BINARY:
            return f"RAW({_LONGEST_RAW})" if key else "BLOB"
        case Kind.TEXT | Kind.BITS if length and length <= _LONGEST_VARCHAR:
            return f"VARCHAR2({length} CHAR)"
    return {
        Kind.BOOLEAN: "NUMBER(1)",
        Kind.DECIMAL: f"NUMBER({type_.precision},{type_.scale})",
        Kind.DATE: "DATE",
        Kind.TIME: "VARCHAR2(20 CHAR)",
        Kind.DATETIME: f"TIMESTAMP({seconds})",
        Kind.INSTANT: f"TIMESTAMP({seconds}) WITH {'LOCAL ' if key else ''}TIME ZONE",
        Kind.UUID: "VARCHAR2(36 CHAR)",
    }.get(type_.kind, f"VARCHAR2({_LONGEST_VARCHAR} CHAR)" if key else "CLOB")


def is_unbounded(type_: ColumnType) -> bool:
    """A LOB, a LONG, or a type that is kept in one."""
    return type_.kind in (Kind.TEXT, Kind.BINARY, Kind.JSON) and not type_.length


def driver_is_exact(type_: ColumnType) -> bool:
    """It drops a time's offset and its digits past the sixth, and parses JSON and intervals."""
    if type_.kind is Kind.DATETIME:
        return (type_.scale or 0) <= 6
    return type_.kind not in (Kind.INSTANT, Kind.JSON, Kind.OTHER)


def as_text(expression: str, type_: ColumnType) -> str:
    """SQL that gives the text of the value's kind, whatever the session's NLS settings are."""
    point = "'NLS_NUMERIC_CHARACTERS=''.,'''"
    # The S shows the sign of a year before Christ, which would otherwise pass for one after.
    wall = f"S{_WALL}" + (f".FF{type_.scale}" if type_.scale else "")
    match type_.kind:
        case Kind.INTEGER | Kind.DECIMAL:
            # Oracle writes a half as ".5".
            text = f"TO_CHAR({expression}, 'TM9', {point})"
            return rf"REGEXP_REPLACE(REPLACE({text}, '-.', '-0.'), '^\.', '0.')"
        case Kind.FLOAT:
            return _float_text(expression, type_)
        case Kind.DATETIME:
            return f"LTRIM(TO_CHAR({expression}, '{wall}'))"
        case Kind.INSTANT:
            zoned = f"CAST({expression} AS TIMESTAMP(9) WITH TIME ZONE)"
            return f"LTRIM(TO_CHAR({zoned}, '{wall}TZH:TZM'))"
    if type_.name == "XMLTYPE":
        return f"XMLSERIALIZE(CONTENT {expression} AS CLOB)"
    return {
        Kind.BOOLEAN: f"TO_CHAR(TO_NUMBER({expression}))",
        Kind.JSON: f"JSON_SERIALIZE({expression} RETURNING CLOB)",
        Kind.OTHER: f"TO_CHAR({expression})",
    }.get(type_.kind, expression)


def _float_text(expression: str, type_: ColumnType) -> str:
    """9 or 17 digits give the same bits back. A format model writes NaN and infinity as ###."""
    fraction = "0" * (8 if type_.precision == 32 else 16)
    return (
        f"CASE WHEN {expression} IS NAN THEN 'NaN' "
        f"WHEN {expression} IS INFINITE AND {expression} > 0 THEN 'Infinity' "
        f"WHEN {expression} IS INFINITE THEN '-Infinity' "
        f"ELSE TRIM(TO_CHAR({expression}, '0.{fraction}EEEE')) END"
    )


def java_zone(zone: str) -> str:
    """Java would take a bare offset such as +08:00 for GMT, without a word."""
    return f"GMT{zone}" if zone.startswith(("+", "-")) else zone


def full_time(text: str) -> str:
    """One shape for `from_text` to read: always a fraction, and minutes in any offset."""
    match = _TIME.fullmatch(text)
    if not match:
        return text
    day, clock, fraction, hours, minutes = match.groups()
    offset = f" {hours}{minutes or ':00'}" if hours else ""
    return f"{day} {clock or '00:00:00'}{fraction or '.0'}{offset}"


def from_text(expression: str, type_: ColumnType) -> str:
    """SQL that reads a `full_time` or XML. Values of the other kinds are bound as they are."""
    if type_.name == "XMLTYPE":
        # A CLOB does not become XML by itself, and XMLTYPE() fails on NULL.
        return f"XMLPARSE(CONTENT {expression})"
    if type_.name == "DATE":
        return f"TO_DATE(SUBSTR({expression}, 1, 19), '{_WALL}')"
    return {
        Kind.DATETIME: f"TO_TIMESTAMP({expression}, '{_WALL}.FF')",
        Kind.INSTANT: f"TO_TIMESTAMP_TZ({expression}, '{_WALL}.FF TZH:TZM')",
    }.get(type_.kind, expression)
