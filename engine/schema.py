"""Tables, columns and types, described the same way for every system."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self


class Kind(StrEnum):
    """What a column holds. Each comment gives the text in which its values travel."""

    BOOLEAN = "boolean"  # 1 or 0
    INTEGER = "integer"  # -12
    DECIMAL = "decimal"  # -12.50, NaN, Infinity
    FLOAT = "float"  # the shortest text that gives the same bits; NaN, Infinity, -Infinity
    TEXT = "text"
    BINARY = "binary"  # not text: the bytes themselves, in an Arrow binary array
    BITS = "bits"  # 0101
    DATE = "date"  # 2024-01-31
    TIME = "time"  # 10:00:00.123456
    DATETIME = "datetime"  # 2024-01-31 10:00:00.123456, a wall time
    INSTANT = "instant"  # 2024-01-31 10:00:00.123456+08:00, or +08
    JSON = "json"
    UUID = "uuid"
    OTHER = "other"  # the system's own text form: arrays, ranges, intervals, addresses
    ANY = "any"  # a target that keeps whatever it is given, such as a text file


@dataclass(frozen=True)
class ColumnType:
    """A type and its limits. A limit that is None does not apply."""

    kind: Kind
    # As the system spells it, for people and for creating its equal: "varchar(20)".
    name: str = ""
    # The connector kind whose spelling `name` is; odd values pass only within one system.
    system: str = ""
    # Most characters, bytes or bits.
    length: int | None = None
    # Every value has exactly `length`, as in CHAR, BINARY and BIT.
    fixed: bool = False
    # Most digits of a decimal; bits of a float, 32 or 64.
    precision: int | None = None
    # Most digits after the point, of a number or of seconds.
    scale: int | None = None
    minimum: int | None = None
    maximum: int | None = None
    # The members of an enumeration.
    choices: tuple[str, ...] = ()
    # Where it is needed to make its equal, or to know which texts count as one key.
    collation: str = ""
    # How a file spells the dates and numbers in this text, where its reader was told.
    date_format: str = ""
    decimal_mark: str = ""
    # Further facts about which values fit; see `Trait`.
    traits: frozenset[Trait] = frozenset()

    @classmethod
    def integer(cls, bits: int, *, signed: bool = True) -> Self:
        least = -(1 << bits - 1) if signed else 0
        return cls(Kind.INTEGER, minimum=least, maximum=least + (1 << bits) - 1)

    def __str__(self) -> str:
        return self.name or self.kind.value

    def is_same_as(self, other: ColumnType) -> bool:
        """The same type of the same system, so that whatever one holds, the other does."""
        return bool(self.system) and (self.system, self.name) == (other.system, other.name)

    def narrowest(self, bits_by_name: Mapping[str, int]) -> str:
        """The first of those signed integer types that holds the whole range; empty if none."""
        return next((name for name, bits in bits_by_name.items() if self.fits_bits(bits)), "")

    def fits_bits(self, bits: int) -> bool:
        """Whether a signed integer of that size holds the whole range."""
        if self.minimum is None or self.maximum is None:
            return False
        return -(1 << bits - 1) <= self.minimum and self.maximum < 1 << bits - 1

    @property
    def decimal_size(self) -> tuple[int, int] | None:
        """A decimal's precision and scale, for systems whose point must lie among its digits."""
        if not self.precision or self.scale is None:
            return None
        scale = max(self.scale, 0)
        return max(self.precision - self.scale, 0) + scale, scale

    @property
    def is_chosen(self) -> bool:
        return Trait.CHOSEN in self.traits

    @property
    def is_dated(self) -> bool:
        return self.kind in (Kind.DATE, Kind.DATETIME, Kind.INSTANT)

    @property
    def has_seconds(self) -> bool:
        return self.kind in (Kind.TIME, Kind.DATETIME, Kind.INSTANT)


class Trait(StrEnum):
    NO_NUL = "no_nul"  # text cannot hold U+0000
    STRIPS_SPACES = "strips_spaces"  # trailing spaces are lost
    MANY_CHOICES = "many_choices"  # a comma-separated set of `choices`
    NAN = "nan"  # holds NaN
    INFINITY = "infinity"  # holds the infinities, of numbers or of time
    NO_NEGATIVE_ZERO = "no_negative_zero"
    ZERO_DATES = "zero_dates"  # holds 0000-00-00 and its kin
    DURATION = "duration"  # a time from -838:59:59 to 838:59:59
    TRUTHS = "truths"  # an integer that its system uses for true and false
    YEAR = "year"  # 0, or 1901 to 2155
    DOUBLE_NUMBERS = "double_numbers"  # numbers are stored as 64-bit integers or floats
    REPEATED_HOUR = "repeated_hour"  # an instant that can only be read as a local time
    UNIQUE_KEYS = "unique_keys"  # JSON that keeps one member of each name
    EXACT_CASE = "exact_case"  # asked of a new column: it tells a from A, at its whole length
    CHOSEN = "chosen"  # a user's choice for a new column, which is declared by its `name`
    AS_WRITTEN = "as_written"  # a file's text, which fits only a type that gives the same text back
    DROPS_ZEROS = "drops_zeros"  # a decimal that gives 1.50 back as 1.5


class Formula(StrEnum):
    """A default that is worked out for each row."""

    # In a column of instants, it is the present one.
    LOCAL_TIME = "local_time"
    UTC_TIME = "utc_time"
    LOCAL_DATE = "local_date"
    UTC_DATE = "utc_date"
    NEW_UUID = "new_uuid"


@dataclass(frozen=True)
class Default:
    """With neither a value nor a formula, it is an expression that only its own system knows."""

    # As its system spells it, for people.
    sql: str
    text: str | None = None
    data: bytes | None = None
    formula: Formula | None = None


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    nullable: bool = True
    # A row that leaves the column out still gets a value: a default, a sequence, a formula.
    has_default: bool = False
    # Computed by the system, so it cannot be written.
    generated: bool = False
    # NULL makes the system draw the next number.
    counts_itself: bool = False

    # Only `Catalog.describe_in_detail` tells these.
    comment: str = ""
    default: Default | None = None
    auto_increments: bool = False
    updates_itself: bool = False

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self.type), "traits": sorted(self.type.traits), "column": self.name}

    @classmethod
    def from_json(cls, item: dict[str, Any]) -> Self:
        facts = {name: value for name, value in item.items() if name != "column"}
        facts |= {
            "kind": Kind(item["kind"]),
            "choices": tuple(item["choices"]),
            "traits": frozenset(map(Trait, item["traits"])),
        }
        return cls(item["column"], ColumnType(**facts))


@dataclass(frozen=True, order=True)
class TableName:
    """A table, unquoted. In a folder, `schema` is a subfolder and `name` a file or a pattern."""

    name: str
    # Empty means the datasource's default.
    schema: str = ""

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@dataclass(frozen=True)
class Index:
    """An index that is no key."""

    # None are given if it is partial, on an expression, or of a kind such as full-text.
    columns: tuple[str, ...]
    name: str = ""
    descending: tuple[str, ...] = ()
    # Columns of which it holds only so many characters or bytes.
    prefixes: tuple[tuple[str, int], ...] = ()


class Action(StrEnum):
    """What becomes of a row when its parent goes, or gets another key."""

    NONE = ""
    CASCADE = "CASCADE"
    SET_NULL = "SET NULL"
    SET_DEFAULT = "SET DEFAULT"


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]
    on_delete: Action = Action.NONE
    on_update: Action = Action.NONE

    def __str__(self) -> str:
        return f"({', '.join(self.columns)}) → {self.parent.name}"


@dataclass(frozen=True)
class Table:
    name: TableName
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    # Other unique keys that an upsert can use.
    unique_keys: tuple[tuple[str, ...], ...] = ()
    # Columns that lead an index.
    indexed: frozenset[str] = frozenset()
    is_view: bool = False
    # They can fill in any column, so only the server can tell which rows are complete.
    has_triggers: bool = False
    estimated_rows: int | None = None
    # The tables that its foreign keys point at.
    references: tuple[TableName, ...] = ()

    # Only `Catalog.describe_in_detail` tells these. A new table gets the last two after its load.
    comment: str = ""
    checks: tuple[str, ...] = ()
    indexes: tuple[Index, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()

    @property
    def keys(self) -> tuple[tuple[str, ...], ...]:
        return (self.primary_key, *self.unique_keys) if self.primary_key else self.unique_keys

    @property
    def sure_keys(self) -> tuple[tuple[str, ...], ...]:
        """Those that every row has: a NULL in a key matches no row, not even itself."""
        nullable = {column.name for column in self.columns if column.nullable}
        return tuple(key for key in self.keys if key == self.primary_key or not nullable & {*key})

    @property
    def typed_keys(self) -> tuple[tuple[str, ...], ...]:
        """A foreign key's columns need the same types as those of the key that it points at."""
        return (*self.keys, *(key.columns for key in self.foreign_keys))

    def is_keyed(self, column: Column) -> bool:
        """Whether a new table must give it a type that a key takes."""
        is_exact = Trait.EXACT_CASE in column.type.traits
        return is_exact or any(column.name in key for key in self.typed_keys)

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def requires(self, column: Column) -> bool:
        """Whether a row that leaves the column out is sure to be refused."""
        return self.refuses_null(column) and not column.has_default

    def refuses_null(self, column: Column) -> bool:
        # Where there is a default, MySQL may store it for a NULL without a word.
        may_be_filled = self.has_triggers and not column.has_default
        return not (column.nullable or column.counts_itself or may_be_filled)


TEXT = ColumnType(Kind.TEXT, "text")
