"""Tables of one job that write the same target."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename

from django.utils.translation import gettext_noop

from engine.connectors.base import Connector
from engine.messages import gettext as _
from engine.overlaps import are_one_target
from engine.plans import SHARD, Mode
from engine.schema import TableName
from jobs.spec import TableSpec

# The length of `_source`.
LONGEST_SHARD = 255
SHARED_REPLACE = gettext_noop(
    "Two tables of the job write %(table)s, and a replace would remove the other's rows. "
    "Give each its own target, or choose append or upsert."
)


class SharedTargets:
    def __init__(self, target: Connector, tables: Iterable[tuple[TableSpec, TableName]]) -> None:
        self._target = target
        # Only names that look alike are put to the server, or 2,000 tables would ask 4 million.
        self._alike = defaultdict(list)
        for mapping, name in tables:
            self._alike[_likeness(name)].append((mapping, name))

    def writers_of(self, name: TableName) -> list[TableSpec]:
        """In the order of their loads."""
        alike = self._alike[_likeness(name)]
        spellings = {other for _mapping, other in alike}
        same = {other for other in spellings if are_one_target(self._target, name, other)}
        return [mapping for mapping, other in alike if other in same]


def shares_replace(writers: Sequence[TableSpec]) -> bool:
    return len(writers) > 1 and any(each.mode == Mode.REPLACE for each in writers)


def sharing_refusal(name: TableName, writers: Sequence[TableSpec]) -> str:
    """Why those tables of one job cannot all write it, if one of them is a mirror."""
    # Each shard removes only its own rows.
    kept_apart = {each.shard for each in writers} - {""}
    if len(writers) > max(len(kept_apart), 1) and any(e.mode == Mode.MIRROR for e in writers):
        return _(
            "Two tables of the job write %(table)s, and a mirror would remove the other's rows. "
            "Give each its own target, or choose append or upsert."
        ) % {"table": name}
    return ""


def shared_replaces(tables: Sequence[TableSpec]) -> dict[int, str]:
    """By a table's position, as far as the names alone tell."""
    writers = defaultdict(list)
    for index, table in enumerate(tables):
        writers[table.target].append(index)
    return {
        indexes[-1]: _(SHARED_REPLACE) % {"table": name}
        for name, indexes in writers.items()
        if shares_replace([tables[index] for index in indexes])
    }


def shard_problems(tables: Sequence[TableSpec]) -> Iterator[tuple[int, str, str]]:
    """A table's position, the setting at fault, and what is wrong with it."""
    seen = set()
    for index, table in ((at, each) for at, each in enumerate(tables) if each.shard):
        values = {"shard": table.shard, "table": table.target, "most": LONGEST_SHARD}
        if table.mode == Mode.REPLACE:
            message = _("A replace would remove the rows of the other shards: choose mirror.")
            yield index, "mode", message
        if SHARD in (column.target for column in table.columns):
            yield index, "columns", _("Syncdeck itself fills _source, with the shard's name.")
        if len(table.shard) > LONGEST_SHARD:
            message = _("The shard's name %(shard)s has more than %(most)d characters.")
            yield index, "target_table", message % values
        if (table.target, table.shard) in seen:
            message = _("%(table)s would have two shards named %(shard)s.")
            yield index, "target_table", message % values
        seen.add((table.target, table.shard))


def _likeness(name: TableName) -> str:
    """A schema may be named or left out, and a file's folder be part of either name."""
    return basename(name.name.rstrip("/")).casefold()
