"""The rows that a mirror's delete would break, or cascade into."""

from collections.abc import Iterable, Sequence

from engine.connectors.base import where
from engine.connectors.sql.mirror.table import MirroredTable
from engine.connectors.sql.writable import Referrer
from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.schema import TableName

# An alias that no user's table has, since it would hide that table from the subquery.
_CHILD = "syncdeck_child"


class Referrers:
    """The foreign keys that point at the table's rows, by whose they are."""

    def __init__(self, table: MirroredTable) -> None:
        self._table = table
        database, own = table.database, table.spec.table
        found = database.referrers(own.name)
        for base, names in database.base_tables(own).items():
            found += [
                Referrer(child, [(column, names.get(goal, goal)) for column, goal in pairs])
                for child, pairs in database.referrers(base)
            ]
        namesakes = {each.table.name.casefold() for each in found}
        named = (each for each in table.plan.later_tables if each.name.casefold() in namesakes)
        later = {each.name for each in map(database.find_table, named) if each}
        self.all = found
        self.own = [each for each in found if each.table == own.name]
        self.later = [each for each in found if each.table in later - {own.name}]
        self._others = [each for each in found if each not in (*self.own, *self.later)]

    def refer(self, referrers: Iterable[Referrer]) -> str:
        """A condition for the table's rows to which any of those refer."""
        return "(" + " OR ".join(map(self._exists, referrers)) + ")"

    def nullable_columns(self, own: Referrer) -> list[str]:
        """Of one of the table's own foreign keys."""
        names = {name for name, _goal in own.pairs}
        return [c.name for c in self._table.spec.table.columns if c.nullable and c.name in names]

    def refuse_hidden(self) -> None:
        database, name = self._table.database, self._table.spec.table.name
        for child in dict.fromkeys(each.table for each in self._others):
            self._require_sight(child)
        is_explained = self.all or database.has_delete_triggers(name)
        if not (is_explained or self._table.spec.table.is_view) and database.delete_reaches_others(
            name
        ):
            raise SyncError(
                _(
                    "Deleting from {table} reaches tables that are hidden from this user, so "
                    "nothing was changed. Let the user see them, or flag deleted rows.",
                    table=name,
                )
            )

    def refuse(self, condition: str, referrers: Sequence[Referrer] | None = None) -> None:
        """Raise if those, or else tables outside the run, refer to one of these rows."""
        table = self._table
        for each in self._others if referrers is None else referrers:
            if table.database.has_rows(
                table.spec.table.name, f"{condition} AND {self._exists(each)}"
            ):
                raise _still_referred(table.spec.table.name, each.table)

    def _require_sight(self, child: TableName) -> None:
        database = self._table.database
        with unless_refused():
            database.has_rows(child)
            if not database.filtered_tables([f"SELECT * FROM {database.qualified(child)}"]):
                return
        message = _(
            "{child} refers to {table}, and this user cannot see all of its rows, so nothing is "
            "deleted and the run stopped. Let the user read {child}, or flag deleted rows.",
            table=self._table.spec.table.name,
            child=child,
        )
        raise SyncError(message)

    def _exists(self, referrer: Referrer) -> str:
        table, quote = self._table, self._table.database.quote
        same = [
            f"{_CHILD}.{quote(own)} = {table.sql}.{quote(goal)}" for own, goal in referrer.pairs
        ]
        if referrer in self.own and not self.nullable_columns(referrer):
            # A row's link to itself cannot be cut, and must not hold it back.
            itself = (
                f"{_CHILD}.{quote(goal)} = {table.sql}.{quote(goal)}"
                for _own, goal in referrer.pairs
            )
            same.append(f"NOT ({' AND '.join(itself)})")
        child = table.database.qualified(referrer.table)
        return f"EXISTS (SELECT 1 FROM {child} {_CHILD}{where(*same)})"


def _still_referred(table: TableName, child: TableName) -> SyncError:
    return SyncError(
        _(
            "Rows of {table} have left the source, but {child} still refers to them, so the "
            "run stopped. Mirror {child} in the same run, remove its rows, or flag deleted rows.",
            table=table,
            child=child,
        )
    )
