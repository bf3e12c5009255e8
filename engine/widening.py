"""The type that holds every value of a target's column and of its source."""

from collections.abc import Iterator
from dataclasses import replace

from engine.schema import ColumnType, Kind, Trait
lazy from engine.coercion import is_wide_enough
lazy from engine.connectors.postgresql import types as postgresql

# Every system has decimals of that many digits, and seconds of that many.
_MOST_DIGITS = 38
_MOST_SECOND_DIGITS = 6
# MySQL takes no TEXT or BLOB for a key, so a new table's key has this length too.
_INDEXED_LENGTH = 255
_ALL_INTEGERS = ColumnType(Kind.DECIMAL, precision=20, scale=0)


def wider_type(source: ColumnType, target: ColumnType) -> ColumnType | None:
    """Of the target's own kind, so that its values stay as they are; None if there is none."""
    if target.fixed or target.choices or target.traits & {Trait.YEAR, Trait.TRUTHS}:
        return None
    if target.kind is Kind.DECIMAL:
        return _decimal(source, target)
    if source.kind is not target.kind:
        return None
    if target.kind is Kind.INTEGER:
        return _integer(source, target)
    if target.kind in (Kind.TEXT, Kind.BINARY) and target.length:
        is_longer = source.length is None or source.length > target.length
        return ColumnType(target.kind, length=source.length) if is_longer else None
    if target.kind is Kind.FLOAT and target.precision == 32 and target.scale is None:
        return ColumnType(Kind.FLOAT, precision=64)
    if target.has_seconds and target.scale is not None:
        scale = _MOST_SECOND_DIGITS if source.scale is None else source.scale
        if target.scale < scale <= _MOST_SECOND_DIGITS:
            return replace(target, name="", system="", scale=scale)
    return None


def mirror_types(source: ColumnType, target: ColumnType) -> Iterator[ColumnType]:
    """The wider types for a mirror's column, the best first.

    Its rows are all held against the source afterwards, so their padding may change meanwhile.
    """
    is_akin = source.kind is target.kind
    holds_target = is_akin and not source.choices and is_wide_enough(target, source)
    if elements := _elements(source, target):
        holds_target = is_wide_enough(*reversed(elements))
    if holds_target and source.system == target.system:
        yield source
    if source.choices and target.choices:
        members = dict.fromkeys(target.choices + source.choices)
        yield replace(target, choices=tuple(members), traits=target.traits | source.traits)
        return
    length = len(",".join(target.choices)) or target.length
    plain = replace(target, length=length, fixed=False, choices=())
    if wider := wider_type(source, replace(plain, traits=target.traits - {Trait.TRUTHS})):
        yield wider
    if holds_target:
        yield source
    if is_akin and target.kind is Kind.INTEGER:
        yield _ALL_INTEGERS
    elif is_akin and target.kind in (Kind.TEXT, Kind.BINARY) and length:
        yield ColumnType(target.kind, length=max(length, _INDEXED_LENGTH))


def holds(source: ColumnType, target: ColumnType) -> bool:
    """Whether a mirror's column may stay as it is."""
    if is_wide_enough(source, target):
        return True
    if not (elements := _elements(source, target)):
        return False
    # Arrays are compared as text, so their elements must be spelt alike too.
    is_padded = any(each.fixed for each in elements)
    is_plain = elements[0].kind in (Kind.INTEGER, Kind.TEXT) and not is_padded
    return is_plain and is_wide_enough(*elements)


def _elements(*arrays: ColumnType) -> list[ColumnType]:
    """The types of their elements, if all are PostgreSQL's arrays of one kind."""
    if not all(each.system == postgresql.SYSTEM and each.name.endswith("[]") for each in arrays):
        return []
    names = (each.name.removesuffix("[]") for each in arrays)
    elements = [postgresql.column_type(name, built_in=True, labels=()) for name in names]
    return elements if len({each.kind for each in elements}) == 1 else []


def _integer(source: ColumnType, target: ColumnType) -> ColumnType | None:
    ends = (source.minimum, source.maximum, target.minimum, target.maximum)
    known = [end for end in ends if end is not None]
    if len(known) < len(ends):
        return None
    both = ColumnType(Kind.INTEGER, minimum=min(known), maximum=max(known))
    return both if both.fits_bits(64) or both == ColumnType.integer(64, signed=False) else None


def _decimal(source: ColumnType, target: ColumnType) -> ColumnType | None:
    if source.kind is Kind.DECIMAL and source.precision is None:
        # Only its own system is sure to have a decimal without limits.
        return source if source.system == target.system else None
    size = source.decimal_size if source.kind is Kind.DECIMAL else None
    if source.kind is Kind.INTEGER and source.maximum:
        size = len(str(source.maximum)), 0
    if not (size and (own := target.decimal_size)):
        return None
    scale = max(size[1], own[1])
    precision = max(size[0] - size[1], own[0] - own[1]) + scale
    is_wider = precision <= _MOST_DIGITS and (precision, scale) != own
    return ColumnType(Kind.DECIMAL, precision=precision, scale=scale) if is_wider else None
