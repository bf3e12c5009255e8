"""Which rows to copy next, so that each arrives, and in an append arrives once.

Rows below the settled floor are done with. Those from the floor up (the tail) and those with no
cursor may still gain company, so the watermark remembers what it saw of each of these two groups.
"""

from collections.abc import Callable, Sequence
from copy import replace

from engine.errors import SyncError
from engine.messages import gettext as _
from watermarks.late_commits import SettledRange
from watermarks.relation import NOTHING, all_of, any_of, none_of
from watermarks.source import Source
from watermarks.state import CopiedRows, CursorState


def next_upsert(source: Source, settled: SettledRange, old: CursorState) -> tuple[str, CursorState]:
    """Writing a row twice does no harm, so a group is read again whenever it may have changed."""
    floor = old.settled.floor
    newest = source.newest(floor)
    region, old_region = source.between(settled.floor, newest), source.between(floor, old.newest)
    # A count misses an update, so it is trusted only when no more stamps can fall in the region.
    is_final = settled.closed == newest and not settled.pending
    tail = _look_at(source, region)
    # After the look above, so that whatever that one includes is copied now or was before.
    before = (
        tail if region == old_region or old.tail == CopiedRows() else _look_at(source, old_region)
    )
    if old.tail in (before, CopiedRows()) and old.newest is not None:
        news = NOTHING if newest == old.newest else source.compare(">", old.newest)
        rows = all_of(news, source.between(floor, newest))
    else:
        rows = source.between(floor, newest)
    nulls = None
    if source.cursor.nullable:
        # A count would miss one row that comes while another gets its first stamp.
        digest = source.digest(source.is_null) or source.key_digest(source.is_null)
        nulls = CopiedRows(digest=digest) if digest else None
        if old.nulls != CopiedRows() and (nulls is None or nulls != old.nulls):
            rows = any_of(rows, source.is_null)
    trusted = tail if tail.digest or is_final else None
    return rows, replace(
        old, settled=settled, newest=newest, tail=trusted, nulls=nulls, is_waiting=False
    )


def next_append(
    source: Source,
    settled: SettledRange,
    old: CursorState,
    key: Sequence[str],
    close: Callable[[], SettledRange],
) -> tuple[str, CursorState]:
    """Windows never overlap: rows of the tail are named by their keys, or else wait."""
    found = source.newest(old.settled.floor)
    runs = source.key_runs(key, source.between(settled.floor, found))
    tail: CopiedRows | None
    if runs is not None:
        newest, tail = found, CopiedRows(key=list(key), runs=runs)
    else:
        settled = close()
        newest, tail = _keyless_tail(source, settled, old)
    is_waiting = found not in (None, newest)
    new = replace(old, settled=settled, newest=newest, tail=tail, is_waiting=is_waiting)
    # After the new tail is noted, so that a row which comes in between is not taken for copied.
    old_region = source.between(old.settled.floor, old.newest)
    copied = _copied(source, old_region, old.tail, old.newest or "")
    rows = all_of(source.at_least(old.settled.floor), already_copied(source, new), none_of(copied))
    if not source.cursor.nullable:
        return rows, new
    more, nulls = _new_nulls(source, old.nulls, key)
    return any_of(rows, more), replace(new, nulls=nulls)


def _keyless_tail(
    source: Source, settled: SettledRange, old: CursorState
) -> tuple[str | None, CopiedRows | None]:
    """Only the rows of a closed value can be copied, and what was copied must not be forgotten."""
    closed, newest, tail = settled.closed, old.newest, old.tail
    if closed is not None and closed == settled.floor:
        ahead = all_of(source.compare(">", closed), already_copied(source, old))
        if not source.has_rows(ahead):
            newest, tail = closed, CopiedRows(count=0)
    if tail and tail.count is not None:
        tail = CopiedRows(count=source.count(source.between(settled.floor, newest)))
    return newest, tail


def already_copied(source: Source, state: CursorState) -> str:
    """A condition for the rows, with a cursor, that the watermark has passed."""
    floor, tail = state.settled.floor, state.tail
    region = source.between(floor, state.newest)
    if tail and tail.runs is not None:
        region = all_of(region, source.among(tail.key, tail.runs))
    return any_of(NOTHING if floor is None else source.compare("<", floor), region)


def _look_at(source: Source, region: str) -> CopiedRows:
    digest = source.digest(region)
    return CopiedRows(digest=digest) if digest else CopiedRows(count=source.count(region))


def _copied(source: Source, region: str, seen: CopiedRows | None, value: str) -> str:
    if seen is None:
        return NOTHING
    if seen.runs is not None:
        return all_of(region, source.among(seen.key, seen.runs))
    if seen.count is not None and (more := source.count(region) - seen.count) > 0:
        message = _(
            "%(count)d new rows have the cursor value %(value)s, like rows that were already "
            "appended, and no short list of keys tells them apart. Choose upsert or another "
            "cursor, or move the table's watermark past them."
        )
        raise SyncError(message % {"count": more, "value": value})
    return region


def _new_nulls(
    source: Source, old: CopiedRows | None, key: Sequence[str]
) -> tuple[str, CopiedRows]:
    runs = source.key_runs(key, source.is_null)
    if runs is None and not source.has_rows(source.is_null):
        return NOTHING, CopiedRows(runs=[])
    seen = (
        CopiedRows(count=source.count(source.is_null))
        if runs is None
        else CopiedRows(key=list(key), runs=runs)
    )
    wanted = source.is_null if runs is None else all_of(source.is_null, source.among(key, runs))
    return all_of(wanted, none_of(_copied(source, source.is_null, old, "NULL"))), seen
