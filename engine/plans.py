"""One table's copy as a form describes it, before it becomes job JSON."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from engine.messages import gettext, gettext_noop
from engine.schema import Column, ColumnType, TableName

# The column in which a mirror that flags deletes notes when a row left its source.
DELETED_AT = "_deleted_at"
# The column that tells apart the rows of the shards in one table.
SHARD = "_source"
# The share of its rows that a mirror may remove in one run, unless its job says otherwise.
DEFAULT_SHRINK = 0.5

_SAMPLE_CHARACTERS = 200
_LABELS = {
    "append": gettext_noop("Append"),
    "replace": gettext_noop("Replace"),
    "upsert": gettext_noop("Upsert"),
    "mirror": gettext_noop("Mirror"),
    "remove": gettext_noop("Remove the row"),
    "flag": gettext_noop("Set _deleted_at"),
    "keep": gettext_noop("Keep the row"),
    "column": gettext_noop("Column"),
    "constant": gettext_noop("Constant"),
    "expression": gettext_noop("Expression"),
    "loaded_at": gettext_noop("Load time"),
}


class Choice(StrEnum):
    @property
    def label(self) -> str:
        return gettext(_LABELS[self])


class Mode(Choice):
    APPEND = "append"
    REPLACE = "replace"
    UPSERT = "upsert"
    MIRROR = "mirror"

    @property
    def updates(self) -> bool:
        """A row that is there already is brought up to date, so writing it twice does no harm."""
        return self in (Mode.UPSERT, Mode.MIRROR)


class Deletes(Choice):
    """What a mirror does with a row that its source no longer has."""

    REMOVE = "remove"
    FLAG = "flag"
    # For the repair of a table whose own mode never deletes.
    KEEP = "keep"


class Origin(Choice):
    COLUMN = "column"
    CONSTANT = "constant"
    EXPRESSION = "expression"
    # Only a job has it. Its plan has the time as a constant.
    LOADED_AT = "loaded_at"


@dataclass(frozen=True)
class Transform:
    """A DataX transformer, such as ("dx_replace", ("3", "4", "****"))."""

    name: str
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Selected:
    """One value of each row: a column's name, a constant's text or an SQL expression."""

    value: str
    origin: Origin = Origin.COLUMN
    transforms: tuple[Transform, ...] = ()
    # The constant is a time with its offset, and a new table gives it such a column.
    is_instant: bool = False
    # Of a file's text: a value that its target would give back in another spelling is rejected.
    as_written: bool = False


@dataclass(frozen=True)
class ReadPlan:
    """What to read: `table` or `query`. No `columns` means all of them."""

    table: TableName | None = None
    query: str = ""
    columns: tuple[Selected, ...] = ()
    where: str = ""
    split_key: str = ""
    session_sql: tuple[str, ...] = ()
    # Those that its job copies. One that inherits from `table` is not read with it as well.
    job_tables: frozenset[TableName] = frozenset()


@dataclass(frozen=True)
class MirrorPlan:
    """How a target is held against its source, to reconcile or to compare them."""

    deletes: Deletes = Deletes.REMOVE
    # Target columns with the values that mark this source's rows, where shards share a table.
    shard: tuple[tuple[str, str], ...] = ()
    # Target columns that are written with a row, but whose values make no difference.
    uncompared: tuple[str, ...] = ()
    # None if all of the source is read. Else only the rows that come are reconciled, and the
    # target's rows with these keys, which go unless they come.
    scope: tuple[tuple[str | None, ...], ...] | None = None
    # No sweep has looked for deleted rows, one of which may be in the way of a new one.
    is_unswept: bool = False
    # Tables that lose their own rows later in the run. A row that they refer to waits for that.
    later_tables: tuple[TableName, ...] = ()


@dataclass(frozen=True)
class WritePlan:
    """Where to write. `columns` pair with the read plan's by position."""

    table: TableName
    columns: tuple[str, ...]
    mode: Mode = Mode.APPEND
    # The key of an upsert; empty means the first key of the target that is mapped whole.
    key: tuple[str, ...] = ()
    # An upsert rejects a row whose key has come before, where DataX would keep the last.
    distinct_keys: bool = False
    pre_sql: tuple[str, ...] = ()
    post_sql: tuple[str, ...] = ()
    session_sql: tuple[str, ...] = ()
    batch_size: int | None = None
    # A replace may leave a table empty that had rows.
    allow_empty: bool = False
    # Numbers and seconds may be rounded to what the target column holds.
    allow_rounding: bool = False
    # MySQL's 0000-00-00 becomes NULL where the target cannot hold it.
    zero_dates_as_null: bool = False
    # Give up all-or-nothing, for targets that cannot keep it.
    direct_writes: bool = False
    # Hex digits that are published in one step with the rows; see `Connector.was_published`.
    receipt: str = ""
    # The share of a table's rows, from 0 to 1, that a mirror or a replace may remove.
    max_shrink: float | None = None
    mirror: MirrorPlan = MirrorPlan()
    # Those that the job chooses for columns that are created or added.
    types: tuple[tuple[str, ColumnType], ...] = ()


@dataclass(frozen=True)
class CopyPlan:
    read: ReadPlan
    write: WritePlan
    channels: int = 1
    rows_per_second: int | None = None
    bytes_per_second: int | None = None
    # How many rows may be rejected.
    error_limit: int = 0


@dataclass(frozen=True)
class Staging:
    """A place in the target that DataX fills, and the reader plugin that gets the rows back."""

    writer: dict[str, object]
    reader: dict[str, object]


@dataclass(frozen=True)
class Sample:
    """A few rows for people to look at: long values are cut, and bytes are shown in hex."""

    columns: tuple[Column, ...]
    rows: list[tuple[str | None, ...]]

    @classmethod
    def of(cls, columns: Iterable[Column], rows: Iterable[Iterable[str | None]]) -> Sample:
        return cls(tuple(columns), [tuple(map(_shortened, row)) for row in rows])


def _shortened(text: str | None) -> str | None:
    return text[:_SAMPLE_CHARACTERS] + "…" if text and len(text) > _SAMPLE_CHARACTERS else text
