"""What a job says of each of its tables, columns and patterns."""

from dataclasses import dataclass

from engine.messages import gettext
from engine.messages import gettext_noop as _
from engine.plans import DEFAULT_SHRINK, DELETED_AT, SHARD, Deletes, Mode, Origin, Transform
from engine.schema import TableName
from jobs.choices import choices_of
from jobs.spec.fields import LARGEST, NAME, SQL, names_of, setting

# How long a transaction is taken to last, where the source hides them and the job does not say.
DEFAULT_LOOK_BACK = 300
TABLE_NAMES = ("source_schema", "source_table", "target_schema", "target_table")
# Two tables that agree in these copy the same rows to the same place.
ROWS_COPIED = (*TABLE_NAMES, "query", "where", "shard")
# A save works these out for each table, so nobody gives them or is shown them as settings.
DERIVED = ("datasource_id", "shard", "pattern_number")


@dataclass(frozen=True, slots=True)
class ColumnSpec:
    """One value of each row. With no target it is a column that is left out on purpose."""

    origin: Origin = Origin.COLUMN
    # A column's name, a constant's text or an SQL expression.
    source: str = ""
    target: str = ""
    transforms: tuple[Transform, ...] = ()
    # In the target's own SQL, for when the column is created or added.
    type: str = ""
    # See `Selected.as_written`.
    as_written: bool = False

    @property
    def filters(self) -> bool:
        return any(step.name == "dx_filter" for step in self.transforms)

    @property
    def is_masked(self) -> bool:
        return any(step.name != "dx_filter" for step in self.transforms)


@dataclass(frozen=True, slots=True)
class TableSpec:
    """One table or query, and where it goes. With no columns, they are matched by name."""

    # That of its `TableMapping`, which stays the same from version to version.
    id: int | None = None
    source_schema: str = setting("", _("Source schema"), **NAME)
    source_table: str = setting("", _("Source table"), **NAME)
    query: str = setting(
        "", _("Query"), _("Any SELECT, joins included. Its columns appear below."), **SQL
    )
    target_schema: str = setting("", _("Target schema"), **NAME)
    target_table: str = setting("", _("Target table"), **NAME)
    where: str = setting("", _("Filter"), _("Optional. An SQL condition, without WHERE."), **SQL)
    mode: Mode = setting(Mode.APPEND, _("Mode"), choices=choices_of(Mode))
    key: tuple[str, ...] = ()
    deletes: Deletes = setting(
        Deletes.REMOVE,
        _("Deleted rows"),
        _("What a mirror does with a row that has left the source."),
        choices=choices_of((Deletes.REMOVE, Deletes.FLAG)),
    )
    max_shrink: float | None = setting(
        None,
        _("Most shrinkage"),
        _(
            "A run that would remove more than this share of 100 rows or more stops. "
            "If empty: 0.5 for a mirror, and no limit for a replace."
        ),
        min_value=0,
        max_value=1,
        advanced=True,
    )
    split_key: str = setting(
        "",
        _("Split key"),
        _("The column by which channels share the table."),
        max_length=500,
        advanced=True,
    )
    cursor: str = setting(
        "",
        _("Cursor"),
        _("A time or a number that grows. Each run then copies only what is new."),
        max_length=500,
    )
    look_back: int | None = setting(
        None,
        _("Look-back, seconds"),
        _(
            "How long after its stamp or id a row may still appear. "
            "If empty: 300, and only where the source hides its open transactions."
        ),
        min_value=0,
        max_value=LARGEST,
    )
    pre_sql: str = setting(
        "",
        _("SQL before the load"),
        _("Runs on the target. @table stands for the target table."),
        advanced=True,
        **SQL,
    )
    post_sql: str = setting(
        "", _("SQL after the load"), _("Runs only if the load succeeds."), advanced=True, **SQL
    )
    columns: tuple[ColumnSpec, ...] = ()
    # Which of the job's sources it reads, if that has several.
    datasource_id: int | None = None
    # The value of `_source` in its rows, if it is one of the shards of its target.
    shard: str = ""
    # The place in `JobSpec.patterns` of the one that brought it.
    pattern_number: int | None = None

    def __str__(self) -> str:
        source = self.shard or (self.source if self.source_table else gettext("query"))
        return f"{source} → {self.target}"

    @property
    def lists_columns(self) -> bool:
        """A load time alone is no list: it comes on top of the columns that are matched by name."""
        return any(column.origin != Origin.LOADED_AT for column in self.columns)

    @property
    def own_columns(self) -> set[str]:
        """The target columns that Syncdeck fills, and that no source column is matched with."""
        names = {each.target for each in self.columns if each.origin == Origin.LOADED_AT}
        is_filled = {SHARD: self.shard, DELETED_AT: self.deletes == Deletes.FLAG}
        return names.union(filter(is_filled.get, is_filled))

    @property
    def source(self) -> TableName:
        return TableName(self.source_table, self.source_schema)

    @property
    def target(self) -> TableName:
        return TableName(self.target_table, self.target_schema)

    @property
    def follows_source(self) -> bool:
        """Its target is altered as its source is."""
        return self.mode == Mode.MIRROR or bool(self.shard)

    @property
    def shrink_limit(self) -> float | None:
        is_usual = self.max_shrink is None and self.mode == Mode.MIRROR
        return DEFAULT_SHRINK if is_usual else self.max_shrink

    @property
    def look_back_if_hidden(self) -> int:
        return DEFAULT_LOOK_BACK if self.look_back is None else self.look_back


@dataclass(frozen=True, slots=True)
class PatternSpec:
    """It stands for the tables that match, and those that come to match later."""

    pattern: str
    exclude: str = ""
    target_prefix: str = ""
    target_suffix: str = ""
    suggest_cursors: bool = False
    # What they have in common. With a `target_table`, they are its shards.
    table: TableSpec = TableSpec()
    # Its place among the job's tables as they were written.
    position: int = 0

    def __str__(self) -> str:
        source = TableName(self.pattern, self.table.source_schema)
        goal = self.table.target_table or f"{self.target_prefix}*{self.target_suffix}"
        return f"{source} → {TableName(goal, self.table.target_schema)}"


TABLE_SETTINGS = tuple(n for n in names_of(TableSpec) if n not in ("id", "columns", *DERIVED))
