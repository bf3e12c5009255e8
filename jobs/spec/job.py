"""What a job says of itself."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from engine.messages import gettext_noop as _
from engine.schema import TableName
from jobs.choices import CatchUp, Engine, JobKind, Overlap
from jobs.spec.fields import COUNT, LARGEST, SECONDS, SQL, names_of, setting
from jobs.spec.tables import PatternSpec, TableSpec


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
        max_value=LARGEST,
    )
    rows_per_second: int | None = setting(None, _("Most rows per second"), **COUNT)
    bytes_per_second: int | None = setting(None, _("Most bytes per second"), **COUNT)
    batch_size: int | None = setting(None, _("Batch size"), min_value=1, max_value=1_000_000)
    source_session_sql: str = setting("", _("Session SQL on the source"), **SQL)
    target_session_sql: str = setting("", _("Session SQL on the target"), **SQL)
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
        None, _("Timeout, seconds"), _("A run that takes longer is stopped."), **SECONDS
    )
    stall_limit: int | None = setting(
        3600,
        _("Stall limit, seconds"),
        _("A table that moves no row for this long is stopped. SQL steps have only the timeout."),
        **SECONDS,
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
        **SECONDS,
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
        "", _("Query for ${end_id}"), _("Such as SELECT max(id) FROM orders."), **SQL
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
    raw_json: str = setting("", _("Job JSON"), **SQL)
    script: str = setting(
        "", _("SQL script"), _("One or more statements, ended by semicolons."), **SQL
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
