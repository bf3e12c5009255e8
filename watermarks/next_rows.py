"""Which rows to copy next, so that each arrives, and in an append arrives once.

Rows below the settled floor are done with. Those from the floor up (the tail) and those with no
cursor may still gain company, so the watermark remembers what it saw of each of these two groups.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from engine.errors import SyncError
from watermarks.late_commits import Settled, Settler
from watermarks.relation import NOTHING, all_of, any_of, none_of
from watermarks.source import Source
from watermarks.state import Seen, State


def next_upsert(source: Source, settler: Settler, old: State) -> tuple[str, State]:
    """Writing a row twice does no harm, so a group is read again whenever it may have changed."""
    settled = settler.advance(old.settled)
    floor = old.settled.floor
    newest = source.newest(floor)
    region, old_region = source.between(settled.floor, newest), source.between(floor, old.newest)
    # A count misses an update, so it is trusted only when no more stamps can fall in the region.
    is_final = settled.closed == newest and not settled.pending
    tail = _look_at(source, region)
    # After the look above, so that whatever that one includes is copied now or was before.
    before = tail if region == old_region or old.tail == Seen() else _look_at(source, old_region)
    if old.tail in (before, Seen()) and old.newest is not None:
        news = NOTHING if newest == old.newest else source.compare(">", old.newest)
        rows = all_of(news, source.between(floor, newest))
    else:
        rows = source.between(floor, newest)
    nulls = None
    if source.cursor.nullable:
        # A count would miss one row that comes while another gets its first stamp.
        digest = source.digest(source.is_null) or source.key_digest(source.is_null)
        nulls = Seen(digest=digest) if digest else None
        if old.nulls != Seen() and (nulls is None or nulls != old.nulls):
            rows = any_of(rows, source.is_null)
    return rows, State(settled, newest, tail if tail.digest or is_final else None, nulls)


def next_append(
    source: Source, settler: Settler, old: State, key: Sequence[str]
) -> tuple[str, State]:
    """Windows never overlap: rows of the tail are named by their keys, or else wait."""
    settled = settler.advance(old.settled)
    found = source.newest(old.settled.floor)
    runs = source.key_runs(key, source.between(settled.floor, found))
    tail: Seen | None
    if runs is not None:
        newest, tail = found, Seen(key=list(key), runs=runs)
    else:
        settled = settler.close(settled)
        newest, tail = _keyless_tail(source, settled, old)
    new = State(settled, newest, tail, old.nulls, is_waiting=found not in (None, newest))
    # After the new tail is noted, so that a row which comes in between is not taken for copied.
    old_region = source.between(old.settled.floor, old.newest)
    copied = _copied(source, old_region, old.tail, old.newest or "")
    rows = all_of(source.at_least(old.settled.floor), already_copied(source, new), none_of(copied))
    if not source.cursor.nullable:
        return rows, new
    more, nulls = _new_nulls(source, old.nulls, key)
    return any_of(rows, more), replace(new, nulls=nulls)


def _keyless_tail(source: Source, settled: Settled, old: State) -> tuple[str | None, Seen | None]:
    """Only the rows of a closed value can be copied, and what was copied must not be forgotten."""
    closed, newest, tail = settled.closed, old.newest, old.tail
    if closed is not None and closed == settled.floor:
        ahead = all_of(source.compare(">", closed), already_copied(source, old))
        if not source.has_rows(ahead):
            newest, tail = closed, Seen(count=0)
    if tail and tail.count is not None:
        tail = Seen(count=source.count(source.between(settled.floor, newest)))
    return newest, tail


def already_copied(source: Source, state: State) -> str:
    """A condition for the rows, with a cursor, that the watermark has passed."""
    floor, tail = state.settled.floor, state.tail
    region = source.between(floor, state.newest)
    if tail and tail.runs is not None:
        region = all_of(region, source.among(tail.key, tail.runs))
    return any_of(NOTHING if floor is None else source.compare("<", floor), region)


def _look_at(source: Source, region: str) -> Seen:
    digest = source.digest(region)
    return Seen(digest=digest) if digest else Seen(count=source.count(region))


def _copied(source: Source, region: str, seen: Seen | None, value: str) -> str:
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


def _new_nulls(source: Source, old: Seen | None, key: Sequence[str]) -> tuple[str, Seen]:
    runs = source.key_runs(key, source.is_null)
    if runs is None and not source.has_rows(source.is_null):
        return NOTHING, Seen(runs=[])
    seen = (
        Seen(count=source.count(source.is_null)) if runs is None else Seen(key=list(key), runs=runs)
    )
    wanted = source.is_null if runs is None else all_of(source.is_null, source.among(key, runs))
    return all_of(wanted, none_of(_copied(source, source.is_null, old, "NULL"))), seen
