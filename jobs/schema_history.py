"""What is noted of a table whose target follows its source: its history, and its pause."""

from collections.abc import Iterable, Sequence
from functools import reduce

import msgspec
from django.db import transaction

from engine.drift.changes import ChangeKind, Obstacle, Remedy
from engine.drift.known import KnownSchema
from engine.messages import compose
from engine.messages import gettext as _
from jobs.models import SchemaChange, TableMapping


def note(mapping: TableMapping, **facts: object) -> None:
    """Store those that are news, and nothing else: an edit may be saving the same row."""
    if news := {name: value for name, value in facts.items() if getattr(mapping, name) != value}:
        TableMapping.objects.filter(pk=mapping.pk).update(**news)
        vars(mapping).update(news)


def job_id_of(mapping: TableMapping) -> int:
    return mapping.job_id or mapping.removed_from_id or 0


def remember(mapping: TableMapping, known: KnownSchema) -> None:
    if known != mapping.known:
        note(mapping, known_schema=msgspec.to_builtins(known))


def reconcile_next(mappings: Iterable[TableMapping]) -> None:
    """Have all their rows held against the source, as no cursor shows what a new column lacks."""
    for mapping in mappings:
        note(mapping, swept_at=None)


def reason_of(obstacles: Sequence[Obstacle]) -> str:
    reasons = (each.reason for each in obstacles)
    return reduce(lambda first, second: compose(t"{first} {second}"), reasons)


@transaction.atomic
def pause(
    mapping: TableMapping, reason: str, obstacles: Sequence[Obstacle], run_id: int | None
) -> None:
    if reason != mapping.pause_reason:
        message = _("Paused: %(reason)s") % {"reason": reason}
        SchemaChange.objects.create(
            job_id=job_id_of(mapping),
            mapping=mapping,
            kind=ChangeKind.PAUSED,
            message=message,
            run_id=run_id,
        )
    remedy = min((each.remedy for each in obstacles), key=list(Remedy).index)
    note(mapping, pause_reason=reason, pause_remedy=remedy.value)
    # A change that is taken back may have altered values on the way.
    reconcile_next([mapping])


@transaction.atomic
def resume(mapping: TableMapping, message: str, run_id: int | None, sql: str = "") -> None:
    SchemaChange.objects.create(
        job_id=job_id_of(mapping),
        mapping=mapping,
        kind=ChangeKind.RESUMED,
        message=message,
        run_id=run_id,
        sql=sql,
    )
    note(mapping, pause_reason="", pause_remedy="")
