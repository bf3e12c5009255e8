"""The key by which a source's rows are matched with its target's."""

from collections.abc import Sequence

from engine.catalog import Catalog
from engine.plans import CopyPlan
from engine.rejects import LONGEST_VALUE
from engine.schema import Column, Kind, Table
from engine.target_tables import new_table, target_table

# Past these limits, a scope is the whole table. Its keys stand in the job's JSON and in its SQL.
MOST_NAMED_KEYS = 50_000
_MOST_CHARACTERS = 1_000_000
# Servers plan a list of values in a moment, but not a long chain of conditions.
_MOST_PREFIXES = 5000
# A value of these kinds is found again by its text.
_NAMEABLE = (
    *(Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.BINARY),
    *(Kind.DATE, Kind.DATETIME, Kind.INSTANT, Kind.OTHER),
)


def matching_key(source: Catalog, target: Catalog, plan: CopyPlan) -> tuple[str, ...]:
    """The plan's own, else the target's, else the source's. With none, the rows are a bag."""
    write = plan.write
    compared = [name for name in write.columns if name not in write.mirror.uncompared]
    if write.key:
        return write.key
    keys = _written_keys(target_table(source, target, plan), compared)
    # To the rows that refer to it, a row is its value of that key, whatever its others become.
    referred = target.referred_keys(write.table) if len(keys) > 1 else []
    keys.sort(key=lambda key: set(key) not in referred)
    return keys[0] if keys else first_key(new_table(source, plan), compared)


def first_key(table: Table, written: Sequence[str]) -> tuple[str, ...]:
    return next(iter(_written_keys(table, written)), ())


def _written_keys(table: Table, written: Sequence[str]) -> list[tuple[str, ...]]:
    return [key for key in table.sure_keys if set(key) <= set(written)]


def are_few(keys: Sequence[Sequence[str | None]]) -> bool:
    """Whether one job can name them all."""
    lengths = [len(value or "") for key in keys for value in key]
    is_short = sum(lengths) <= _MOST_CHARACTERS and max(lengths, default=0) <= LONGEST_VALUE
    prefixes = {tuple(key[:-1]) for key in keys}
    return len(keys) <= MOST_NAMED_KEYS and len(prefixes) <= _MOST_PREFIXES and is_short


def is_nameable(columns: Sequence[Column]) -> bool:
    return all(column.type.kind in _NAMEABLE for column in columns)


def names_one_row(table: Table, key: Sequence[str]) -> bool:
    """Whether SQL can update or delete just the row that has a given value of `key`."""
    columns = [column for column in table.columns if column.name in key]
    return set(key) in map(set, table.keys) and is_nameable(columns)
