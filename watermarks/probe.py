"""Asks the source for the next window: new rows, and any that came late below the watermark."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import reduce

from engine.errors import SyncError
from engine.messages import gettext as _
from jobs.spec import TableSpec
from watermarks import renumbering
from watermarks.late_commits import CommitTracker, SettledRange
from watermarks.late_rows import BandCheck, LateRows
from watermarks.next_rows import next_append, next_upsert
from watermarks.relation import all_of, any_of
from watermarks.state import CursorState, RowCounts
from watermarks.values import lower


class RenumberedError(SyncError):
    """The cursor's values no longer stand for the rows that were copied."""


@dataclass(frozen=True)
class Probe:
    # The rows to copy, as SQL.
    condition: str
    state: CursorState
    late_rows: LateRows

    def confirmed(
        self, new_check: Callable[[RowCounts], BandCheck], old_floor: str | None, rows_read: int
    ) -> RowCounts:
        """After an append, account for rows that committed between the probe and its end.

        The load took its rows by range, so only their number tells whether it had those.
        """
        check = new_check(known := self.state.row_counts)
        strays = check.find_from(reduce(lower, (b.low for b in self.late_rows.bands), old_floor))
        unlisted = check.source.count(all_of(self.condition, strays.late))
        if not (unlisted or strays.mixed):
            return known
        check = new_check(known)
        check.record(self.condition)
        unread = check.source.count(self.condition) - rows_read
        return replace(known, is_unsure=unread != unlisted) if unread else check.row_counts()


def probe_source(
    check: BandCheck, mapping: TableSpec, old: CursorState, *, everything: bool, has_slid: bool
) -> Probe:
    """`has_slid` says that the filter has other dates than before, and so other rows."""
    source, tracker = check.source, CommitTracker(check.source, mapping.look_back)
    found = check.find(old.settled.floor, is_exact=old.settled.is_exact, everything=everything)
    has_fallen = bool(old.samples) and renumbering.has_fallen(source, old.value)
    has_returned = bool(found.returned or found.mixed)
    if (found.is_replaced and not has_slid) or renumbering.is_renumbered(
        source, old.samples, has_fallen=has_fallen, has_returned=has_returned
    ):
        message = _(
            "The source's rows up to %(cursor)s %(mark)s are not those that were copied, as when "
            "its numbering starts again. To copy them, reset the watermark to the first row, and "
            "choose another target if its rows must not be replaced. If they were only edited, "
            "reset the watermark to %(mark)s."
        )
        raise RenumberedError(message % {"cursor": mapping.cursor, "mark": old.value})

    def listed(settled: SettledRange) -> SettledRange:
        # The rows are listed before they are chosen, so none is listed that is not copied.
        check.extend(settled.floor)
        return settled

    settled = listed(tracker.advance(old.settled))
    if mapping.mode.updates:
        rows, new = next_upsert(source, settled, old)
    else:
        rows, new = next_append(
            source, settled, old, check.key, lambda: listed(tracker.close(settled))
        )
    new = replace(new, row_counts=check.row_counts())
    # While the numbers are below the watermark, only the old samples can show why.
    if not (has_fallen and new.value in (old.value, new.settled.floor)):
        new = replace(new, samples=renumbering.take_samples(source, new.value))
    return Probe(any_of(rows, found.late, *map(check.rows_of, found.mixed)), new, found)
