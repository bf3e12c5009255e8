"""A source's and a target's rows in a form in which they can be held against each other.

A source's value counts as what the target would store for it. The quick form is cheap, and rows
that agree in it are equal. The exact form settles the rest.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, join, rewrite, to_hex
from engine.batch import Batch
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.difference.spellings import canonical, without_zeros
from engine.schema import TEXT, ColumnType, Kind, Trait

# From fitted values and their source's type to what a column of the target would give back.
type AsStored = Callable[[pa.Array, ColumnType, ColumnType], pa.Array]

# No UTF-8 text has these bytes, so neither NULL nor a border can be imitated.
_BORDER, _NULL, _UNFIT = b"\xff", b"\xfe", b"\xfd"
_STRICT = Policy(empty_as_null=False)
_WHOLE = (Kind.INTEGER, Kind.BOOLEAN)


class Forms:
    """A batch may have more columns than the types given here. Those are only carried along."""

    def __init__(
        self,
        source: Sequence[ColumnType],
        target: Sequence[ColumnType],
        key: Sequence[int],
        uncompared: Collection[int],
        policy: Policy,
        as_stored: AsStored,
    ) -> None:
        self._columns = {
            position: _ColumnForms(*types, policy, as_stored)
            for position, types in enumerate(zip(source, target, strict=True))
            if position not in uncompared
        }
        self.positions = list(self._columns)
        self.has_key = bool(key)
        # With no key, only all of a row tells it from another.
        self.key = list(key) or self.positions
        self.integer_key = next((i for i in key if target[i].kind is Kind.INTEGER), None)

    def quick(self, batch: Batch, *, is_source: bool) -> list[pa.Array]:
        cells = (
            forms.quick(batch.values[position], batch.columns[position].type, is_source=is_source)
            for position, forms in self._columns.items()
        )
        return [each.view(pa.binary()) for each in cells]

    def exact(self, batch: Batch, positions: Sequence[int], *, is_source: bool) -> list[pa.Array]:
        return [
            self._columns[i].exact(batch.values[i], batch.columns[i].type, is_source=is_source)
            for i in positions
        ]

    def keys(self, batch: Batch, *, is_source: bool) -> pa.Array:
        return joined(self.exact(batch, self.key, is_source=is_source), len(batch))


def joined(cells: Sequence[pa.Array], rows: int) -> pa.Array:
    if not cells:
        return pa.repeat(b"", rows)
    parts = [each.view(pa.binary()) for each in cells]
    if len(parts) == 1:
        return parts[0].fill_null(_NULL)
    return pc.binary_join_element_wise(*parts, _BORDER, options=pc.JoinOptions("replace", _NULL))


@dataclass
class _ColumnForms:
    source: ColumnType
    target: ColumnType
    policy: Policy
    as_stored: AsStored

    def __post_init__(self) -> None:
        # A file keeps whatever it is given, so there the source's type says what is equal.
        self._takes_all = self.target.kind is Kind.ANY
        self._type = self.source if self._takes_all else self.target
        # SQLite's columns without a type tell 1 from '1'.
        self._is_untyped = self._type.kind is Kind.ANY and self.source.is_same_as(self.target)
        if self._type.kind is Kind.ANY:
            self._type = TEXT
        if self.source.is_same_as(self.target):
            self.policy = _STRICT

    def exact(self, values: pa.Array, type_: ColumnType, *, is_source: bool) -> pa.Array:
        if self._is_untyped:
            return join(type_.kind.value, " ", canonical(values, type_))
        fitted, unfit = self._fitted(values, type_, is_source=is_source)
        if is_source and not self.source.is_same_as(self.target):
            fitted = self.as_stored(fitted, type_, self.target)
        return _marked(canonical(fitted, self._type), values, unfit)

    def quick(self, values: pa.Array, type_: ColumnType, *, is_source: bool) -> pa.Array:
        if self._is_untyped:
            return self.exact(values, type_, is_source=is_source)
        own, unfit = self._type, list[int]()
        # Where two values of one kind are spelt alike, the target has shown that it fits.
        is_alike = type_.kind is own.kind or (type_.kind in _WHOLE and own.kind in _WHOLE)
        fitted = values
        if not is_alike or (is_source and (self.policy.rounding or own.fixed)):
            fitted, unfit = self._fitted(values, type_, is_source=is_source)
        return _marked(self._quick_spelling(fitted, is_source=is_source), values, unfit)

    def _quick_spelling(self, values: pa.Array, *, is_source: bool) -> pa.Array:
        source, own = self.source, self._type
        match own.kind:
            case Kind.INTEGER if source.kind in _WHOLE:
                return values
            case Kind.DECIMAL if _pads_alike(source, self.target):
                return values
            case Kind.JSON if source.traits & own.traits or not own.traits:
                return values
            case Kind.FLOAT if source.kind is Kind.FLOAT:
                return _with_one_exponent(values)
            case Kind.INSTANT if source.kind is not Kind.INSTANT:
                # The target shows its instants in the zone in which it would take a wall time.
                walls = pc.replace_substring_regex(values, r"(:\d\d(\.\d+)?)[+-][\d:]+$", r"\1")
                return without_zeros(values if is_source else walls)
            case Kind.DATETIME:
                return without_zeros(values)
            case Kind.OTHER if source.kind is Kind.TIME:
                return rewrite(values, pc.match_substring(values, "."), _without_fraction_zeros)
        return canonical(values, own)

    def _fitted(
        self, values: pa.Array, type_: ColumnType, *, is_source: bool
    ) -> tuple[pa.Array, list[int]]:
        if type_.kind is not self._type.kind:
            # SQLite gives a value of any kind under its column's declared type.
            type_ = replace(type_, system="")
        if values.type == pa.binary() and self._type is TEXT:
            return to_hex(values), []
        policy = self.policy if is_source else Policy() if self._takes_all else _STRICT
        fitted, reasons = fit(values, type_, self._type, policy)
        return fitted, sorted(reasons)


def _pads_alike(source: ColumnType, target: ColumnType) -> bool:
    is_loose = Trait.DOUBLE_NUMBERS in source.traits | target.traits
    return source.kind is target.kind and source.scale == target.scale and not is_loose


def _with_one_exponent(values: pa.Array) -> pa.Array:
    """Servers differ only in when and how they write an exponent."""
    text = contents(values).tobytes()
    for sign in ("e", "0.0000"):
        if sign.encode() in text:
            values = rewrite(
                values,
                pc.match_substring(values, sign),
                partial(canonical, type_=ColumnType(Kind.FLOAT)),
            )
    return values


def _without_fraction_zeros(values: pa.Array) -> pa.Array:
    return pc.ascii_rtrim(pc.ascii_rtrim(values, "0"), ".")


def _marked(forms: pa.Array, values: pa.Array, unfit: Sequence[int]) -> pa.Array:
    """A value that does not fit equals only the same misfit, as SQLite may hold on both sides."""
    if not unfit:
        return forms
    is_unfit = pc.is_in(pa.arange(0, len(values)), pa.array(unfit))
    misfits = pc.binary_join_element_wise(_UNFIT, to_hex(values).view(pa.binary()), b"")
    return pc.if_else(is_unfit, misfits, forms.view(pa.binary()))
