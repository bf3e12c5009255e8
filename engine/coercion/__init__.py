"""Exact or loud: each value is put in the form that its column takes, or its row is rejected."""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import blame
from engine.batch import Batch
from engine.coercion.as_written import respelt
from engine.coercion.bits import BitsRule, BooleanRule
from engine.coercion.numbers import DecimalRule, FloatRule, IntegerRule
from engine.coercion.regional import respell
from engine.coercion.rule import CoercionError, Policy, Rule, all_true, within
from engine.coercion.texts import BinaryRule, JsonRule, OtherRule, TextRule, UuidRule
from engine.coercion.times import MomentRule, TimeRule
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects
from engine.schema import Column, ColumnType, Kind, Trait

RULES: dict[Kind, type[Rule]] = {
    Kind.BOOLEAN: BooleanRule,
    Kind.INTEGER: IntegerRule,
    Kind.DECIMAL: DecimalRule,
    Kind.FLOAT: FloatRule,
    Kind.TEXT: TextRule,
    Kind.BINARY: BinaryRule,
    Kind.BITS: BitsRule,
    Kind.DATE: MomentRule,
    Kind.DATETIME: MomentRule,
    Kind.INSTANT: MomentRule,
    Kind.TIME: TimeRule,
    Kind.JSON: JsonRule,
    Kind.UUID: UuidRule,
    Kind.OTHER: OtherRule,
}


def is_wide_enough(source: ColumnType, target: ColumnType) -> bool:
    """Whether every ordinary value of `source` has a place in `target`."""
    rule = _rule(source, target, Policy())
    return rule is None or rule.is_wide_enough()


def may_round(source: ColumnType, target: ColumnType) -> bool:
    """Whether `target` keeps fewer digits of a number, or of a time, than `source` can have."""
    if source.kind in (Kind.DECIMAL, Kind.FLOAT, Kind.INTEGER) and target.kind is Kind.FLOAT:
        return not is_wide_enough(source, target)
    if source.kind in (Kind.DECIMAL, Kind.FLOAT) and target.kind in (Kind.INTEGER, Kind.DECIMAL):
        return not within(source.scale, 0 if target.kind is Kind.INTEGER else target.scale)
    if source.has_seconds and target.has_seconds:
        return not within(source.scale, target.scale)
    return source.has_seconds and target.kind is Kind.DATE


def fit_batch(batch: Batch, targets: Sequence[Column], policy: Policy, rejects: Rejects) -> Batch:
    """The rows that fit, with values as `targets` take them. The others are rejected.

    A column whose values needed no change keeps its source's type.
    """
    faults: dict[int, Fault] = {}
    fitted, columns = [], []
    for values, source, target in zip(batch.values, batch.columns, targets, strict=True):
        result, reasons = fit(values, source.type, target.type, policy)
        if result.null_count and not target.nullable:
            nulls = pc.indices_nonzero(result.is_null()).to_pylist()
            reasons = dict.fromkeys(nulls, _("the column cannot be NULL")) | reasons
        fitted.append(blame(faults, target.name, (result, reasons)))
        columns.append(source if result is values else target)
    rejects.report(batch, faults)
    return Batch(tuple(columns), tuple(fitted), batch.numbers, batch.source).without(faults)


def fit(
    values: pa.Array, source: ColumnType, target: ColumnType, policy: Policy
) -> tuple[pa.Array, dict[int, str]]:
    """The values as `target` takes them, and by index the reason for each that it cannot."""
    plain, doubts = respell(values, source, target.kind)
    fitted, reasons = _fit_plain(plain, source, target, policy)
    if Trait.AS_WRITTEN in source.traits and (odd := respelt(plain, fitted, target)):
        reasons = odd | reasons
    return fitted, reasons | {row: why for row, why in doubts.items() if not fitted[row].is_valid}


def _fit_plain(
    values: pa.Array, source: ColumnType, target: ColumnType, policy: Policy
) -> tuple[pa.Array, dict[int, str]]:
    rule = _rule(source, target, policy)
    if rule is None:
        return values, {}
    if values.type == pa.binary() and rule.arrow_type != pa.binary():
        screened, plain = pa.nulls(len(values), pa.string()), values.is_null()
    else:
        screened, plain = rule.screen(values)
    if plain is None or all_true(plain):
        return screened, {}
    doubtful = pc.and_not(values.is_valid(), plain.fill_null(True))
    distinct = values.view(pa.binary()).filter(doubtful).dictionary_encode()
    results: list[str | bytes | None] = []
    refusals = {}
    for position, data in enumerate(distinct.dictionary.to_pylist()):
        try:
            results.append(rule.convert_bytes(data))
        except CoercionError as error:
            results.append(None)
            refusals[position] = str(error)
    converted = pa.array(results, rule.arrow_type).take(distinct.indices)
    reasons = {}
    if refusals:
        rows = pc.indices_nonzero(doubtful).to_pylist()
        pairs = zip(rows, distinct.indices.to_pylist(), strict=True)
        reasons = {row: refusals[position] for row, position in pairs if position in refusals}
    return pc.replace_with_mask(screened, doubtful, converted), reasons


@lru_cache(maxsize=4096)
def _rule(source: ColumnType, target: ColumnType, policy: Policy) -> Rule | None:
    """None where there is nothing to check or change."""
    if source.is_same_as(target) or target.kind is Kind.ANY:
        return None
    rule = RULES[target.kind](source, target, policy)
    return None if rule.holds_all() else rule
