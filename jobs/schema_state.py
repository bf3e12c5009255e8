"""What is noted of a table whose target follows its source: what is known, and its pause."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import msgspec

from engine.drift.changes import Obstacle, Remedy
from engine.drift.known import KnownSchema
from engine.messages import compose
from jobs.models import TableMapping


def note(mapping: TableMapping, **facts: object) -> None:
    """Store those that are news, and nothing else: an edit may be saving the same row."""
    if news := {name: value for name, value in facts.items() if getattr(mapping, name) != value}:
        TableMapping.objects.filter(pk=mapping.pk).update(**news)
        vars(mapping).update(news)


def remember(mapping: TableMapping, known: KnownSchema) -> None:
    if known != mapping.known:
        note(mapping, known_schema=msgspec.to_builtins(known))


def reconcile_next(mappings: Iterable[TableMapping]) -> None:
    """Have all their rows held against the source, as no cursor shows what a new column lacks."""
    for mapping in mappings:
        note(mapping, swept_at=None)


def start_over(mappings: Sequence[TableMapping]) -> None:
    """For a target that is made anew, and so has followed none of them yet."""
    reconcile_next(mappings)
    for mapping in (each for each in mappings if each.known.target):
        remember(mapping, replace(mapping.known, target=""))


def reason_of(obstacles: Sequence[Obstacle]) -> str:
    reasons = (each.reason for each in obstacles)
    return reduce(lambda first, second: compose(t"{first} {second}"), reasons)


def first_remedy(obstacles: Sequence[Obstacle]) -> Remedy:
    return min((each.remedy for each in obstacles), key=list(Remedy).index)


def pause(mapping: TableMapping, reason: str, obstacles: Sequence[Obstacle]) -> None:
    note(mapping, pause_reason=reason, pause_remedy=first_remedy(obstacles).value)
    refused = tuple(each.column for each in obstacles if each.remedy is Remedy.AS_IT_IS)
    remember(mapping, replace(mapping.known, refused=refused))
    # A change that is taken back may have altered values on the way.
    reconcile_next([mapping])


def resume(mapping: TableMapping) -> None:
    note(mapping, pause_reason="", pause_remedy="")
