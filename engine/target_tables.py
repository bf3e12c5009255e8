"""What follows from a plan: its columns, the table that would hold them, the keys to use."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from engine.catalog import Catalog
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.plans import DELETED_AT, CopyPlan, Deletes, Mode, Origin, ReadPlan, Selected
from engine.schema import Column, ColumnType, Index, Kind, Table, Trait
lazy from engine.transformers import result_column

_INSTANT = ColumnType(Kind.INSTANT, scale=6)
_SHARD = ColumnType(Kind.TEXT, length=255, traits=frozenset({Trait.EXACT_CASE}))


def output_columns(source: Catalog, plan: ReadPlan) -> tuple[Column, ...]:
    """The columns as they leave the transformers."""
    columns = source.read_columns(plan)
    if not any(selected.transforms or selected.is_instant for selected in plan.columns):
        return columns
    pairs = zip(columns, plan.columns, strict=True)
    return tuple(
        replace(column, type=_INSTANT)
        if selected.is_instant
        else result_column(column, selected.transforms)
        for column, selected in pairs
    )


def require_pairs(columns: Collection[Column], plan: CopyPlan) -> None:
    read, written = len(columns), len(plan.write.columns)
    if read != written:
        raise SyncError(
            _("{read} columns are read, but {written} are written.", read=read, written=written)
        )


def new_table(source: Catalog, plan: CopyPlan) -> Table:
    """The target that a plan needs, with the source's keys where they are copied whole."""
    read, write = plan.read, plan.write
    columns = output_columns(source, read)
    require_pairs(columns, plan)
    copied = _copied_unchanged(plan, columns)
    original = source.describe(read.table) if read.table else Table(write.table, ())
    keys = [
        tuple(copied[name] for name in key) for key in original.keys if set(key) <= copied.keys()
    ]
    keeps_primary = bool(original.primary_key) and set(original.primary_key) <= copied.keys()
    primary = keys[0] if keeps_primary else ()
    shard = tuple(name for name, _value in write.mirror.shard)
    wanted = tuple(name for name in write.key if name not in shard) if write.mode.updates else ()
    if wanted and set(wanted) not in map(set, keys):
        # The source's keys say nothing of rows that are merged by another one.
        primary, keys = wanted, []
    required = {copied.get(each.name) for each in original.columns if not each.nullable}
    if write.zero_dates_as_null:
        required -= {copied.get(each.name) for each in original.columns if each.type.is_dated}
    types = dict(write.types) | dict.fromkeys(shard, _SHARD)
    required |= {*primary, *shard}
    table = Table(
        write.table,
        tuple(
            Column(name, types.get(name, column.type), nullable=name not in required)
            for column, name in zip(columns, write.columns, strict=True)
        ),
        primary_key=primary,
        unique_keys=tuple(key for key in keys if key != primary),
    )
    if write.mode is Mode.MIRROR and write.mirror.deletes is Deletes.FLAG:
        table = _with_flag(table, wanted)
    return _led_by(shard, table) if shard else table


def _with_flag(table: Table, wanted: Collection[str]) -> Table:
    """A flagged row keeps its values, so only the key that rows are matched by stays unique."""
    key = upsert_key(table, [column.name for column in table.columns], wanted)
    is_sure = key in table.sure_keys
    kept = (key,) if key and (is_sure or wanted) else ()
    flag = Column(DELETED_AT, _INSTANT)
    return replace(
        table,
        columns=table.columns if table.column(DELETED_AT) else (*table.columns, flag),
        primary_key=key if is_sure else (),
        unique_keys=() if is_sure else kept,
        indexes=tuple(Index(each) for each in table.keys if each not in kept),
    )


def _led_by(shard: tuple[str, ...], table: Table) -> Table:
    """A shard's keys hold only among its own rows. Without a key, an index finds those rows."""
    return replace(
        table,
        primary_key=table.primary_key and (*shard, *table.primary_key),
        unique_keys=tuple((*shard, *key) for key in table.unique_keys),
        indexes=table.indexes if table.keys else (Index(shard), *table.indexes),
    )


def target_table(source: Catalog, target: Catalog, plan: CopyPlan) -> Table:
    """The target as it is, or as it will be made."""
    try:
        return target.describe_target(plan.write.table)
    except MissingTableError:
        return new_table(source, plan)


def upsert_key(table: Table, written: Collection[str], wanted: Collection[str]) -> tuple[str, ...]:
    """The key of `table` that is `wanted`, or else the first one that is written whole."""
    usable = [key for key in (*table.sure_keys, *table.keys) if set(key) <= set(written)]
    return next((key for key in usable if not wanted or set(key) == set(wanted)), ())


def may_repeat_keys(source: Catalog, plan: CopyPlan, table: Table, key: Collection[str]) -> bool:
    """False only where a key of the source keeps the rows apart in that key of `table` too."""
    if not (plan.read.table and source.has_catalog):
        return True
    original = source.describe(plan.read.table)
    kept_apart = {
        old
        for old, new in _copied_unchanged(plan, original.columns).items()
        if new in key and (read := original.column(old)) and (written := table.column(new))
        if _keeps_apart(read.type, written.type)
    }
    return not any(set(each) <= kept_apart for each in original.keys)


def _keeps_apart(source: ColumnType, target: ColumnType) -> bool:
    if source.kind is not target.kind:
        return False
    if source.kind is Kind.TEXT:
        # A load sees to the target's collation, but not to its padding.
        return source.fixed or not target.fixed
    # An extension's type, such as citext, belongs to no system.
    is_same = source.is_same_as(target) or (source.kind is Kind.OTHER and source == target)
    return is_same or source.kind in (Kind.INTEGER, Kind.UUID, Kind.DATE)


def _copied_unchanged(plan: CopyPlan, columns: Sequence[Column]) -> dict[str, str]:
    """The target's name for each such column. `columns` are read if the plan lists none."""
    selected = plan.read.columns or [Selected(column.name) for column in columns]
    return {
        each.value: name
        for each, name in zip(selected, plan.write.columns, strict=False)
        if each.origin is Origin.COLUMN and not each.transforms
    }


def suggest_split_key(table: Table) -> str:
    """The primary key's first column, if it is a whole number; text keys do not split safely."""
    column = table.column(table.primary_key[0]) if table.primary_key else None
    return column.name if column and column.type.kind is Kind.INTEGER else ""
