"""Moving sequences past the numbers that a load has put in their columns."""

from collections.abc import Collection

from engine.connectors.sql.writable import Counter, WritableDatabase
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log
from engine.schema import Kind, Table

_MOST_DRAWS = 10_000_000


def advance_sequences(database: WritableDatabase, table: Table, written: Collection[str]) -> None:
    counters = database.counters(table.name)
    for base, names in database.base_tables(table).items() if table.is_view else ():
        counters += [c._replace(column=names.get(c.column, "")) for c in database.counters(base)]
    numeric = {c.name for c in table.columns if c.type.kind in (Kind.INTEGER, Kind.DECIMAL)}
    for counter in dict.fromkeys(counters):
        if counter.column in written and counter.column in numeric:
            _advance(database, table, counter)


def draws(counter: Counter, last: int, value: int) -> int:
    """How many numbers must be drawn after `last`, so that the next lies beyond `value`."""
    return max((value - last) // counter.step, 0)


def limited_draws(counter: Counter, last: int, value: int) -> int:
    """The same, for a sequence that this user can only move one number at a time."""
    count = draws(counter, last, value)
    if count > _MOST_DRAWS:
        raise SyncError(_("It is {count} numbers behind.", count=f"{count:,}"))
    return count


def _advance(database: WritableDatabase, table: Table, counter: Counter) -> None:
    farthest = f"{'MAX' if counter.step > 0 else 'MIN'}({database.quote(counter.column)})"
    database.savepoint()
    try:
        [(value,)] = database.execute(f"SELECT {farthest} FROM {database.qualified(table.name)}")
        if value is not None:
            database.advance(counter, int(value))
    except SyncError as error:
        if error.transient:
            raise
        # The rows are right, and a user who may write them need not have a right to the sequence.
        database.undo()
        message = _(
            "The sequence {sequence} could not be moved past the values of {column}. {error}",
            sequence=counter.sequence_sql,
            column=counter.column,
            error=error,
        )
        log("WARN", message)
    database.release()
