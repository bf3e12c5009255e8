"""A new table with all that an application needs of it, and a list of what it cannot have."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.catalog import Catalog
from engine.connectors.sql.definitions import Definitions
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import CopyPlan, Origin, Selected
from engine.schema import Column, ForeignKey, Formula, Index, Kind, Table
from engine.target_tables import new_table, upsert_key

# Why a foreign key of the source is not to be added, as a template like these; empty if it is.
type Obstacle = Callable[[ForeignKey], str]

_COMMENTS = gettext_noop("comments that the target cannot hold: {names}")
_DEFAULTS = gettext_noop("defaults that have no equal in the target: {names}")
_MASKED_DEFAULTS = gettext_noop("the defaults of transformed columns: {names}")
_COUNTERS = gettext_noop("auto-increment: {names}")
_STAMPS = gettext_noop("ON UPDATE: {names}")
_FORMULAS = gettext_noop("the formulas of computed columns: {names}")
_KEYS = gettext_noop("unique keys: {names}")
_INDEXES = gettext_noop("indexes: {names}")
_CHECKS = gettext_noop("check constraints: {names}")
_TRIGGERS = gettext_noop("the triggers of {names}")
_UNKNOWN = gettext_noop("whatever the source's catalog would have told: {names}")
FOREIGN_KEYS = gettext_noop("foreign keys: {names}")


@dataclass(frozen=True)
class Design:
    # Its foreign keys still name their parents as the source does.
    table: Table
    # Those too that it could get under other settings.
    foreign_keys: tuple[ForeignKey, ...] = ()
    # What the source has and it will not, each as part of a sentence.
    omissions: tuple[str, ...] = ()


def design_table(source: Catalog, target: Catalog, plan: CopyPlan, obstacle: Obstacle) -> Design:
    table = new_table(source, plan)
    if not (plan.read.table and target.has_catalog):
        return Design(table)
    try:
        original = source.describe_in_detail(plan.read.table)
    except SyncError as error:
        if error.transient:
            raise
        # Some servers only speak the protocol of the system that they stand in for.
        return Design(table, omissions=(_(_UNKNOWN, names=error),))
    return _Designer(target, plan, original, table).design(obstacle)


class _Designer:
    def __init__(self, target: Catalog, plan: CopyPlan, original: Table, table: Table) -> None:
        self._target, self._write, self._original, self._table = target, plan.write, original, table
        selected = plan.read.columns or [Selected(column.name) for column in original.columns]
        # By each target column that is copied: the source's column, and whether it is changed.
        self._origins = {
            name: (column, bool(each.transforms))
            for each, name in zip(selected, plan.write.columns, strict=True)
            if each.origin is Origin.COLUMN and (column := original.column(each.value))
        }
        copies = sorted(self._origins.items(), key=lambda item: not item[1][1])
        self._names = {column.name: name for name, (column, _is_changed) in copies}
        self._unchanged = {
            old: new for old, new in self._names.items() if not self._origins[new][1]
        }
        self._omitted: dict[str, list[str]] = defaultdict(list)

    def design(self, obstacle: Obstacle) -> Design:
        target, original = self._target, self._original
        columns = tuple(map(self._commented, self._table.columns))
        comment = self._comment(original.comment, original.name.name, of_table=True)
        table = replace(self._table, columns=columns, comment=comment)
        if not isinstance(target, Definitions):
            return Design(replace(table, indexes=()), omissions=self._omissions())
        possible, added = self._foreign_keys(target, obstacle)
        table = replace(table, foreign_keys=added)
        names = (column.name for column in columns)
        declared = dict(zip(names, target.column_types(table), strict=True))
        counter = self._counter(target, table, declared)
        columns = tuple(
            replace(column, auto_increments=True)
            if column.name == counter
            else self._with_default(target, column, declared[column.name])
            for column in columns
        )
        table = replace(table, columns=columns, indexes=self._indexes(target, declared))
        self._note_the_rest(table)
        return Design(table, possible, self._omissions())

    def _omissions(self) -> tuple[str, ...]:
        omitted = self._omitted.items()
        return tuple(_(what, names=", ".join(names)) for what, names in omitted if names)

    def _commented(self, column: Column) -> Column:
        if column.name not in self._origins:
            return column
        text = self._origins[column.name][0].comment
        return replace(column, comment=self._comment(text, column.name, of_table=False))

    def _comment(self, text: str, name: str, *, of_table: bool) -> str:
        if text and not self._target.takes_comment(text, of_table=of_table):
            self._omitted[_COMMENTS].append(name)
            return ""
        return text

    def _counter(self, target: Definitions, table: Table, declared: dict[str, str]) -> str:
        """The name of its auto-increment column. Most systems allow only one."""
        write, found = self._write, ""
        key = upsert_key(table, write.columns, write.key)
        for column in sorted(table.columns, key=lambda each: each.name not in table.primary_key):
            read, is_changed = self._origins.get(column.name, (column, False))
            if not read.auto_increments:
                continue
            # A load brings every column of a row up to date, but for those that it is matched by.
            is_loadable = target.updates_counters or not key or column.name in key
            is_fit = is_loadable and not (found or is_changed or column.nullable)
            if is_fit and not write.mirror.shard:
                found = column.name * target.can_count(table, column, declared[column.name])
            if found != column.name:
                self._omitted[_COUNTERS].append(column.name)
        return found

    def _with_default(self, target: Definitions, column: Column, declared: str) -> Column:
        read, is_changed = self._origins.get(column.name, (column, False))
        if not (default := read.default):
            return column
        if is_changed:
            self._omitted[_MASKED_DEFAULTS].append(column.name)
            return column
        if read.type.kind is Kind.INSTANT and default.formula is Formula.UTC_TIME:
            default = replace(default, formula=Formula.LOCAL_TIME)
        filled = replace(column, default=default)
        keeps_meaning = not default.formula or read.type.kind is column.type.kind
        if keeps_meaning and target.default_sql(filled, declared):
            return filled
        self._omitted[_DEFAULTS].append(f"{column.name} = {default.sql}")
        return column

    def _indexes(self, target: Definitions, declared: dict[str, str]) -> tuple[Index, ...]:
        names, table = self._names, self._table
        renamed = [(index, ", ".join(index.columns)) for index in table.indexes]
        for index in self._original.indexes:
            columns = tuple(names.get(name, "") for name in index.columns)
            descending = tuple(names.get(name, "") for name in index.descending)
            prefixes = tuple((names.get(name, ""), length) for name, length in index.prefixes)
            renamed.append((Index(columns, index.name, descending, prefixes), index.name))
        carried: dict[object, Index] = {}
        for index, label in renamed:
            is_whole = index.columns and all(index.columns)
            if not (is_whole and target.index_parts(index, declared)):
                self._omitted[_INDEXES].append(label)
            elif index.descending or index.columns not in table.keys:
                carried.setdefault((index.columns, index.descending), index)
        return tuple(carried.values())

    def _foreign_keys(
        self, target: Definitions, obstacle: Obstacle
    ) -> tuple[tuple[ForeignKey, ...], tuple[ForeignKey, ...]]:
        """Those that it could have, and those that it is to get."""
        possible, added = [], []
        for key in self._original.foreign_keys:
            columns = tuple(self._unchanged.get(name, "") for name in key.columns)
            if not all(columns) or self._write.mirror.shard:
                self._omitted[FOREIGN_KEYS].append(str(key))
                continue
            possible.append(own := target.usual_foreign_key(replace(key, columns=columns)))
            if reason := obstacle(key):
                self._omitted[reason].append(str(key))
                continue
            added.append(own)
            if own.on_update != key.on_update:
                self._omitted[_STAMPS].append(str(key))
        return tuple(possible), tuple(added)

    def _note_the_rest(self, table: Table) -> None:
        original, omitted = self._original, self._omitted
        shard = {name for name, _value in self._write.mirror.shard}
        # A mirror that flags deletes has plain indexes for them on purpose.
        kept = [
            set(key) - shard for key in (*table.keys, *(i.columns for i in self._table.indexes))
        ]
        for key in original.keys:
            if {self._unchanged.get(name) for name in key} not in kept:
                omitted[_KEYS].append(f"({', '.join(key)})")
        for name, (column, _is_changed) in self._origins.items():
            omitted[_STAMPS] += [name] * column.updates_itself
            omitted[_FORMULAS] += [name] * column.generated
        omitted[_CHECKS] += original.checks
        omitted[_TRIGGERS] += [original.name.name] * original.has_triggers
