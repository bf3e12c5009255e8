"""The one description of a job: what every way in produces, a version stores and a run executes.

A stored version may lack a setting that was added later, so a default must never change.
The parts of a spec have slots, or msgspec would leave such a setting out when it encodes them.
"""

from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Any

from engine.messages import gettext
from engine.messages import gettext_noop as _
from engine.plans import DEFAULT_SHRINK, DELETED_AT, SHARD, Deletes, Mode, Origin, Transform
from engine.schema import TableName
from jobs.choices import CatchUp, Engine, JobKind, Overlap, choices_of

# How long a transaction is taken to last, where the source hides them and the job does not say.
DEFAULT_LOOK_BACK = 300
TABLE_NAMES = ("source_schema", "source_table", "target_schema", "target_table")
# Two tables that agree in these copy the same rows to the same place.
ROWS_COPIED = (*TABLE_NAMES, "query", "where", "shard")
# A save works these out for each table, so nobody gives them or is shown them as settings.
DERIVED = ("datasource_id", "shard", "pattern_number")

type Options = dict[str, Any]

_LARGEST = 2**31 - 1
_COUNT: Options = {"min_value": 1, "max_value": _LARGEST}
_SECONDS: Options = {"min_value": 1, "max_value": 366 * 86_400}
_NAME: Options = {"max_length": 500, "takes_parameters": True}
_SQL: Options = {"style": {"base_template": "textarea.html"}, "takes_parameters": True}


def setting[T](default: T, label: str, hint: str = "", **options: Any) -> T:
    """A field from which the API, job files and forms take theirs.

    `takes_parameters` says that `${name}` is filled in there, and `advanced` that the builder has
    it in its closed panel. The other options go to its validation.
    """
    return field(default=default, metadata={"label": label, "help_text": hint, **options})


def names_of(group: Any, having: str = "") -> tuple[str, ...]:
    """The settings of one of these classes, or those with that option."""
    return tuple(each.name for each in fields(group) if not having or having in each.metadata)


@dataclass(frozen=True)
class Reference:
    """A project, a datasource or another job by its identity, since names move."""

    id: int | None
    # A site that is restored from a backup may give the id of a deleted thing to a new one.
    created: str
    # As they were then, for when the thing is gone.
    name: str = field(compare=False)
    project_id: int | None = field(compare=False)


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
    source_schema: str = setting("", _("Source schema"), **_NAME)
    source_table: str = setting("", _("Source table"), **_NAME)
    query: str = setting(
        "", _("Query"), _("Any SELECT, joins included. Its columns appear below."), **_SQL
    )
    target_schema: str = setting("", _("Target schema"), **_NAME)
    target_table: str = setting("", _("Target table"), **_NAME)
    where: str = setting("", _("Filter"), _("Optional. An SQL condition, without WHERE."), **_SQL)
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
        max_value=_LARGEST,
    )
    pre_sql: str = setting(
        "",
        _("SQL before the load"),
        _("Runs on the target. @table stands for the target table."),
        advanced=True,
        **_SQL,
    )
    post_sql: str = setting(
        "", _("SQL after the load"), _("Runs only if the load succeeds."), advanced=True, **_SQL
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


@dataclass(frozen=True, slots=True)
class ScheduleSpec:
    """Whether it is paused is the job's state, so no version holds that and no restore sets it."""

    cron: str
    time_zone: str
    catch_up: CatchUp = CatchUp.ONCE


@dataclass(frozen=True)
class CopySettings:
    """Those of a form-built job, for all of its tables."""

    source: Reference | None = None
    target: Reference | None = None
    channels: int = setting(
        1,
        _("Channels"),
        _("Parts of a table that are read at once, cut by its split key."),
        min_value=1,
        max_value=64,
    )
    error_limit: int = setting(
        0,
        _("Error limit"),
        _("Rows that each table may reject before it fails."),
        min_value=0,
        max_value=_LARGEST,
    )
    rows_per_second: int | None = setting(None, _("Most rows per second"), **_COUNT)
    bytes_per_second: int | None = setting(None, _("Most bytes per second"), **_COUNT)
    batch_size: int | None = setting(None, _("Batch size"), min_value=1, max_value=1_000_000)
    source_session_sql: str = setting("", _("Session SQL on the source"), **_SQL)
    target_session_sql: str = setting("", _("Session SQL on the target"), **_SQL)
    add_new_columns: bool = setting(
        False,
        _("Add new source columns to the target"),
        _("Otherwise they are reported on the job, and not copied."),
    )
    foreign_keys: bool = setting(
        False,
        _("Give new tables their foreign keys"),
        _("Those between the job's own tables are added once both are loaded."),
    )
    allow_empty: bool = setting(
        False,
        _("Let a replace empty the target"),
        _("Otherwise a source with no rows fails the run, and the old rows stay."),
    )
    allow_rounding: bool = setting(
        False,
        _("Round numbers and seconds to fit"),
        _("Otherwise a value with more digits than its column holds is rejected."),
    )
    zero_dates_as_null: bool = setting(
        False, _("Turn zero dates into NULL"), _("For 0000-00-00, where the target cannot hold it.")
    )
    direct_writes: bool = setting(
        False,
        _("Write directly"),
        _("For targets that cannot roll back. A failed run may leave part of its rows."),
    )


@dataclass(frozen=True)
class RunSettings:
    """Where its runs go, when they are given up, and who is told."""

    overlap: Overlap = setting(
        Overlap.QUEUE,
        _("If it is still running"),
        _("What happens when its schedule or its parents call for another run."),
        choices=Overlap.choices,
    )
    timeout: int | None = setting(
        None, _("Timeout, seconds"), _("A run that takes longer is stopped."), **_SECONDS
    )
    stall_limit: int | None = setting(
        3600,
        _("Stall limit, seconds"),
        _("A table that moves no row for this long is stopped. SQL steps have only the timeout."),
        **_SECONDS,
    )
    retries: int | None = setting(
        None,
        _("Retries"),
        _(
            "For faults that may pass. If empty: three, "
            "but none after a failure that may have left rows in the target."
        ),
        min_value=0,
        max_value=100,
    )
    retry_delay: int = setting(
        30,
        _("First retry after, seconds"),
        _("Each later retry waits twice as long."),
        min_value=0,
        max_value=86_400,
    )
    freshness: int | None = setting(
        None,
        _("Freshness limit, seconds"),
        _("Alert when it has had no success for this long."),
        **_SECONDS,
    )
    worker_group: str = setting(
        "",
        _("Worker group"),
        _("Only workers of this group run it. If empty, those of the default group."),
        max_length=50,
    )
    alert_emails: str = setting(
        "",
        _("Also alert these addresses"),
        _("Separated by commas. They are sent through the first e-mail channel."),
        max_length=2000,
    )
    alert_schema_changes: bool = setting(
        True,
        _("Alert when the schema changes"),
        _("When a mirror alters its target, or a table joins a pattern or vanishes from it."),
    )


@dataclass(frozen=True)
class WindowSettings:
    """Those of `${start_time}`, `${start_id}` and their ends."""

    time_format: str = setting(
        "",
        _("Format of ${start_time} and ${end_time}"),
        _("Such as yyyy-MM-dd HH:mm:ss. If empty, epoch seconds."),
        max_length=100,
    )
    first_start_time: datetime | None = setting(
        None, _("First ${start_time}"), _("If empty, 1970.")
    )
    first_start_id: int = setting(
        0, _("First ${start_id}"), min_value=-(2**63), max_value=2**63 - 1
    )
    id_source: Reference | None = None
    id_query: str = setting(
        "", _("Query for ${end_id}"), _("Such as SELECT max(id) FROM orders."), **_SQL
    )


@dataclass(frozen=True)
class JobSpec(WindowSettings, RunSettings, CopySettings):
    kind: JobKind = JobKind.FORM
    name: str = ""
    description: str = setting("", _("Description"), max_length=500)
    project: Reference | None = None
    # Empty until a check has chosen one.
    engine: str = setting("", _("Engine"), choices=Engine.choices)
    jvm_memory: int | None = setting(
        None,
        _("JVM memory, MiB"),
        _("For DataX only, which takes 1024 unless told."),
        min_value=64,
        max_value=1 << 20,
    )
    # The defaults of `${name}`, of which one may be a password, and what the raw JSON's masks hide.
    parameters: dict[str, str] = field(default_factory=dict, repr=False)
    raw_secrets: dict[str, str] = field(default_factory=dict, repr=False)
    # Some of those were encrypted with another key than the site's, and are missing.
    lacks_key: bool = field(default=False, compare=False)
    # Values that follow from the scheduled time; see jobs.parameters.variables.
    variables: dict[str, dict[str, str]] = field(default_factory=dict)
    raw_json: str = setting("", _("Job JSON"), **_SQL)
    script: str = setting(
        "", _("SQL script"), _("One or more statements, ended by semicolons."), **_SQL
    )
    # Those after `source`, and by each source's id how its shards are named in `_source`.
    more_sources: tuple[Reference, ...] = ()
    source_labels: dict[int, str] = field(default_factory=dict)
    # With the tables that the patterns have matched, and each once for every source.
    tables: tuple[TableSpec, ...] = ()
    patterns: tuple[PatternSpec, ...] = ()
    schedule: ScheduleSpec | None = None
    after: tuple[Reference, ...] = ()
    verify: str = setting(
        "",
        _("Compare with the source on a schedule"),
        _("Optional. A cron expression, in the schedule's time zone. Differences raise an alert."),
        max_length=500,
    )

    @property
    def project_id(self) -> int | None:
        return self.project.id if self.project else None

    @property
    def is_raw(self) -> bool:
        return self.kind == JobKind.RAW

    @property
    def is_script(self) -> bool:
        return self.kind == JobKind.SCRIPT

    @property
    def is_all_or_nothing(self) -> bool:
        """Whether a failed run is sure to leave the target as it was."""
        if self.is_raw:
            return self.engine != Engine.DATAX
        # Many databases commit each change of a table's structure by itself.
        return not (self.direct_writes or self.is_script)

    @property
    def sources(self) -> tuple[Reference, ...]:
        return (self.source, *self.more_sources) if self.source else ()

    @property
    def id_datasource(self) -> Reference | None:
        return self.id_source or self.source or self.target

    @cached_property
    def tables_by_id(self) -> dict[int | None, TableSpec]:
        return {table.id: table for table in self.tables}

    @cached_property
    def source_tables(self) -> frozenset[TableName]:
        return frozenset(table.source for table in self.tables if table.source_table)


COPY_SETTINGS, RUN_SETTINGS = names_of(CopySettings), names_of(RunSettings)
WINDOW_SETTINGS = names_of(WindowSettings)
# Those of COPY_SETTINGS that a SQL step has too.
SCRIPT_SETTINGS = ("target", "direct_writes")
TABLE_SETTINGS = tuple(n for n in names_of(TableSpec) if n not in ("id", "columns", *DERIVED))
