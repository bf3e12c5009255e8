"""Indexes and foreign keys, from the rows in which a catalog lists their columns."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from engine.schema import Action, ForeignKey, Index, TableName

type Rows = Iterable[Sequence[Any]]


def indexes_of(rows: Rows) -> tuple[Index, ...]:
    """Each row: its name, is it unique, is it plain, a column, is that descending, its prefix."""
    found = []
    for (name, is_unique), group in groupby(rows, itemgetter(0, 1)):
        parts = [row[2:] for row in group]
        if not all(is_plain and column for is_plain, column, *_rest in parts):
            found.append(Index((), name))
        elif not is_unique:
            found.append(
                Index(
                    tuple(part[1] for part in parts),
                    name,
                    descending=tuple(part[1] for part in parts if part[2]),
                    prefixes=tuple((part[1], int(part[3])) for part in parts if part[3]),
                )
            )
    return tuple(found)


def foreign_keys_of(rows: Rows) -> tuple[ForeignKey, ...]:
    """Each row: its id, the parent's name and schema, both actions, a column and the parent's."""
    found = []
    for (_id, name, schema, *actions), group in groupby(rows, lambda row: tuple(row[:5])):
        columns, parents = zip(*(row[5:] for row in group), strict=True)
        words = (str(action).replace("_", " ") for action in actions)
        on_delete, on_update = (Action(each if each in Action else "") for each in words)
        found.append(ForeignKey(columns, TableName(name, schema), parents, on_delete, on_update))
    return tuple(found)
