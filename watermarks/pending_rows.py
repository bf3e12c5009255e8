"""The rows that only wait for a table's next run, found without moving its watermark."""

from watermarks.next_rows import already_copied, next_upsert
from watermarks.relation import NOTHING, all_of, any_of
from watermarks.source import Source
from watermarks.state import CursorState


def pending_rows(source: Source, state: CursorState, *, updates: bool) -> str:
    """A condition on the source. It has no upper end, since rows may come while it is used."""
    if updates:
        # Those of the tail and those with no cursor, if they may have changed.
        again = next_upsert(source, state.settled, state)[0]
        newer = source.compare(">", state.value) if state.value else source.at_least(None)
        return any_of(again, newer) or "1 = 1"
    return unless(appended_rows(source, state))


def appended_rows(source: Source, state: CursorState) -> str:
    """A condition for the rows that an append's watermark has passed, and so will not take."""
    floor, nulls = state.settled.floor, state.nulls
    below = NOTHING if floor is None else source.compare("<", floor)
    stamped = already_copied(source, state) if state.tail else below
    if nulls is None or not source.cursor.nullable:
        return stamped
    named = "" if nulls.runs is None else source.among(nulls.key, nulls.runs)
    return any_of(stamped, all_of(source.is_null, named))


def unless(condition: str) -> str:
    """Its opposite, which also holds where a NULL leaves the condition undecided."""
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END = 0"
