"""What a mirror's source was like when its target last followed it."""

from dataclasses import dataclass, field, replace
from typing import Self

from engine.schema import Column


@dataclass(frozen=True)
class KnownColumn:
    # The source column that fills it; empty for a constant or an expression.
    source: str
    type: str
    choices: tuple[str, ...] = ()
    collation: str = ""
    nullable: bool = True
    # It is no longer written. Should it come back, its values must fit what the target has.
    is_dropped: bool = False

    @classmethod
    def of(cls, source: str, column: Column, *, nullable: bool) -> Self:
        type_ = column.type
        name = f"{type_}({type_.length})" if type_.length and not type_.system else str(type_)
        return cls(source, name, type_.choices, type_.collation, nullable)

    def has_type_of(self, other: KnownColumn) -> bool:
        return replace(self, source="", nullable=True, is_dropped=False) == KnownColumn(
            "", other.type, other.choices, other.collation
        )


@dataclass(frozen=True)
class Masking:
    """A flagged row is never written again, so a mask that comes later does not reach it."""

    # A digest of each masked column's transforms, by its name in the target.
    masks: dict[str, str] = field(default_factory=dict)
    # The columns in which flagged rows may be older than the mask.
    exposed: tuple[str, ...] = ()
    # When the last such row was flagged, in the target's text. Empty until all live rows have
    # the mask, since any of those may be flagged first.
    through: str = ""


@dataclass(frozen=True)
class KnownSchema:
    # The table that this holds for. It is empty before the first run.
    target: str = ""
    # By their names in the target.
    columns: dict[str, KnownColumn] = field(default_factory=dict)
    # These three are in the source's names.
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    # New columns that the target could not be given, and that someone chose to do without.
    left_out: tuple[str, ...] = ()
    # The target's columns that a pause is about, because the target refused to change them.
    refused: tuple[str, ...] = ()
    # A load that flags deletes was refused a row for the sake of a unique key.
    has_clashed: bool = False
    masking: Masking = field(default_factory=Masking)

    @property
    def written(self) -> dict[str, KnownColumn]:
        return {name: each for name, each in self.columns.items() if not each.is_dropped}

    @property
    def sources(self) -> set[str]:
        return {each.source for each in self.columns.values()}
