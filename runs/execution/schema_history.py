"""Telling of a change of schema: in the run's log, in the table's history, and by an alert."""

from django.db import transaction

from alerts import incidents
from common.outages import retry_in_outage
from engine.drift.changes import ChangeKind
from engine.messages import compose
from jobs.models import SchemaChange, TableMapping
from runs.history.logs import LogWriter
from runs.models import Run

_WARNINGS = (ChangeKind.COLUMN_DROPPED, ChangeKind.TABLE_VANISHED, ChangeKind.TABLE_REFUSED)
# The run's failure and its recovery are told in their own right.
_OF_PAUSES = (ChangeKind.PAUSED, ChangeKind.RESUMED)


def record_change(
    run: Run,
    log: LogWriter,
    mapping: TableMapping | None,
    kind: ChangeKind,
    message: str,
    sql: str = "",
) -> None:
    message, sql = log.clean(message), log.clean(sql)
    if kind is not ChangeKind.PAUSED:
        line = compose(t"{message}\n{sql}") if sql else message
        log.say(line, "WARN" if kind in _WARNINGS else "INFO")

    @transaction.atomic
    def save() -> None:
        SchemaChange.objects.create(
            job=run.job, mapping=mapping, kind=kind, message=message, sql=sql, run_id=run.pk
        )
        if run.spec.alert_schema_changes and kind not in _OF_PAUSES:
            cause = f"{mapping}: {message}" if mapping else message
            incidents.schema_changed(run.job, cause, run.get_absolute_url())

    retry_in_outage(save)
