"""Asks the source for the next window: new rows, and any that came late below the watermark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from engine.errors import SyncError
from engine.plans import Mode
from jobs.spec import TableSpec
from watermarks import samples
from watermarks.bands import Inventory
from watermarks.census import Arrivals, Census
from watermarks.late_commits import Settler
from watermarks.models import Watermark
from watermarks.next_rows import next_append, next_upsert
from watermarks.relation import all_of, any_of
from watermarks.source import Source
from watermarks.state import State
from watermarks.values import lower


class RenumberedError(SyncError):
    """The cursor's values no longer stand for the rows that were copied."""


@dataclass(frozen=True)
class Probe:
    # The rows to copy, as SQL.
    condition: str
    state: State
    arrivals: Arrivals


@dataclass(frozen=True)
class Prober:
    source: Source
    mapping: TableSpec
    mark: Watermark
    # The source columns that tell rows apart.
    key: Sequence[str]

    def probe(self, old: State, *, everything: bool, has_slid: bool) -> Probe:
        """`has_slid` says that the filter has other dates than before, and so other rows."""
        source, census = self.source, self.census(old.inventory)
        floor, is_exact = old.settled.floor, old.settled.is_exact
        found = census.check(floor, is_exact=is_exact, everything=everything)
        has_fallen = bool(old.samples) and samples.has_fallen(source, old.value)
        has_returned = bool(found.returned or found.mixed)
        if (found.is_replaced and not has_slid) or samples.is_renumbered(
            source, old.samples, has_fallen=has_fallen, has_returned=has_returned
        ):
            raise self._renumbered(old)
        # The rows are listed before they are chosen, so none is listed that is not copied.
        settler = Settler(source, self.mapping.look_back, census.extend)
        if self.mapping.mode == Mode.UPSERT:
            rows, new = next_upsert(source, settler, old)
        else:
            rows, new = next_append(source, settler, old, self.key)
        # While the numbers are below the watermark, only the old samples can show why.
        keeps_samples = has_fallen and new.value in (old.value, new.settled.floor)
        state = replace(
            old,
            settled=new.settled,
            newest=new.newest,
            tail=new.tail,
            nulls=new.nulls,
            is_waiting=new.is_waiting,
            inventory=census.inventory(),
            samples=old.samples if keeps_samples else samples.take_samples(source, new.value),
        )
        return Probe(any_of(rows, found.late, *map(census.rows_of, found.mixed)), state, found)

    def confirmed(self, probe: Probe, old_floor: str | None, rows_read: int) -> Inventory:
        """After an append, account for rows that committed between the probe and its end.

        The load took its rows by range, so only their number tells whether it had those.
        """
        source, known, low = self.source, probe.state.inventory, old_floor
        for band in probe.arrivals.bands:
            low = lower(low, band.low)
        strays = self.census(known).check_from(low)
        unlisted = source.count(all_of(probe.condition, strays.late))
        if not (unlisted or strays.mixed):
            return known
        census = self.census(known)
        census.record(probe.condition)
        unread = source.count(probe.condition) - rows_read
        if not unread:
            return census.inventory()
        return replace(known, is_unsure=unread != unlisted)

    def census(self, known: Inventory) -> Census:
        return Census(self.source, self.key, self.mark, known)

    def range_of(self, arrivals: Arrivals) -> dict[str, str]:
        """The ends of a range that has all the mixed bands, as the form takes them."""
        source, bands = self.source, arrivals.mixed
        low: str | None = bands[0].low
        for band in bands:
            low = lower(low, band.low)
        mixed = any_of(*(source.compare("<", band.high) for band in bands))
        after, through = low and source.last_below(low), source.highest([source.cursor], mixed)
        return {"after": after or "—", "through": through[0][0] or "—" if through else "—"}

    def _renumbered(self, old: State) -> RenumberedError:
        message = _(
            "The source's rows up to %(cursor)s %(mark)s are not those that were copied, as when "
            "its numbering starts again. To copy them, reset the watermark to the first row, and "
            "choose another target if its rows must not be replaced. If they were only edited, "
            "reset the watermark to %(mark)s."
        )
        return RenumberedError(message % {"cursor": self.mapping.cursor, "mark": old.value})
