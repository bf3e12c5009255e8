"""What a table that the job has created is yet to get, and the foreign keys that it has got."""

from dataclasses import dataclass, replace

import msgspec

from engine.schema import ForeignKey, Index, TableName
from jobs.models import TableMapping
from jobs.plans.planner import Planner
from jobs.spec import TableSpec


@dataclass(frozen=True)
class OwnKey:
    """A foreign key that a run has added. Its name tells it from any that a person adds."""

    name: str
    # As it was owed, and with its parent's names in the target.
    key: ForeignKey
    added: ForeignKey


@dataclass(frozen=True)
class Owed:
    # Its `Planner.target_key`. Once an edit has changed that, the table is no longer the job's.
    target: str
    table: TableName
    indexes: tuple[Index, ...] = ()
    # They name their parents as the source does, and wait until the job asks for them.
    foreign_keys: tuple[ForeignKey, ...] = ()
    # Each is noted before it is added, and stays here if it is dropped.
    own_keys: tuple[OwnKey, ...] = ()

    def with_key(self, key: ForeignKey) -> Owed:
        return replace(self, foreign_keys=tuple(dict.fromkeys((*self.foreign_keys, key))))


def owed_to(planner: Planner, mapping: TableSpec) -> list[Owed]:
    noted = msgspec.convert(planner.noted(mapping).owed, list[Owed])
    return [each for each in noted if each.target == planner.target_key(mapping)]


def store_owed(planner: Planner, mapping: TableSpec, owed: Owed) -> None:
    """In place of what was noted of that table. With parameters, a mapping may have several."""
    kept = [each for each in owed_to(planner, mapping) if each.table != owed.table]
    kept += [owed] if owed.indexes or owed.foreign_keys or owed.own_keys else []
    noted, stored = planner.mappings[mapping.id], msgspec.json.decode(msgspec.json.encode(kept))
    if stored != noted.owed:
        TableMapping.objects.filter(pk=noted.pk).update(owed=stored)
        noted.owed = stored
