from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common.validation import StrictSerializer
from jobs.parameters.values import ValuesField
from jobs.parameters.variables import refuse_far_time
from runs.models import Difference, RejectedRow, Run, TableRun, Worker
from runs.queue.wait_reasons import waiting_for

_OUTCOME = [
    *("status", "started_at", "finished_at", "exit_code", "rows_read", "rows_written"),
    *("rows_rejected", "bytes_read", "rows_per_second", "bytes_per_second", "progress", "cause"),
    *("rows_inserted", "rows_updated", "rows_deleted", "verdict"),
]


class RunRequestSerializer(StrictSerializer):
    parameters = ValuesField(default=dict)
    tables = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        default=list,
        help_text=_("The ids of the tables to copy. With none, all are."),
    )
    scheduled_for = serializers.DateTimeField(
        default=None,
        allow_null=True,
        validators=[refuse_far_time],
        help_text=_("The time that its dates and windows follow from. If empty, now."),
    )
    allow_shrink = serializers.BooleanField(
        default=False, help_text=_("Go ahead whatever share of a table's rows it removes.")
    )


class ComparisonRequestSerializer(StrictSerializer):
    tables = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        default=list,
        help_text=_("The ids of the tables to compare. With none, all are."),
    )
    repair = serializers.BooleanField(
        default=False, help_text=_("Also write the rows that differ.")
    )
    allow_shrink = serializers.BooleanField(
        default=False, help_text=_("Go ahead whatever share of a table's rows it removes.")
    )


class BackfillSerializer(StrictSerializer):
    since = serializers.DateTimeField(label=_("From"), validators=[refuse_far_time])
    until = serializers.DateTimeField(label=_("To"), validators=[refuse_far_time])
    again = serializers.BooleanField(
        default=False,
        label=_("Also run the times that have been loaded"),
        help_text=_("An append then gets their rows a second time."),
    )
    parameters = ValuesField(default=dict)


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    is_alive = serializers.BooleanField()

    class Meta:
        model = Worker
        fields = [
            *("name", "role", "groups", "slots", "engines", "load", "memory_used"),
            *("memory_total", "started_at", "heartbeat_at", "is_alive"),
        ]


class LogQuerySerializer(serializers.Serializer[Any]):
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**62)
    end = serializers.IntegerField(default=None, min_value=0, max_value=2**62)


class TableRunSerializer(serializers.ModelSerializer[TableRun]):
    class Meta:
        model = TableRun
        fields = [
            *("id", "name", "mapping", *_OUTCOME, "columns", "shrinkage", "compared", "remark"),
            *("log_start", "log_end", "job_json", "publish_json"),
        ]


class RunSummarySerializer(serializers.ModelSerializer[Run]):
    job_name = serializers.CharField(source="job.name")
    parameters = serializers.JSONField(source="shown_parameters")

    class Meta:
        model = Run
        fields = [
            *(
                "id",
                "job",
                "job_name",
                "purpose",
                "trigger",
                "requested_by",
                "parameters",
                "engine",
            ),
            *("worker", "queued_at", "stop_requested", "job_version", "scheduled_for"),
            *("attempt", "retry_of", "not_before", "only_tables", "cursor_range", "allow_shrink"),
            *_OUTCOME,
        ]


class RunSerializer(RunSummarySerializer):
    tables = TableRunSerializer(many=True)
    waiting_for = serializers.SerializerMethodField()
    retried_by = serializers.IntegerField(
        source="next_try.pk", allow_null=True, help_text=_("The run that tries it again.")
    )

    class Meta:
        model = Run
        fields = [*RunSummarySerializer.Meta.fields, "retried_by", "waiting_for", "tables"]

    def get_waiting_for(self, run: Run) -> str:
        return waiting_for([run]).get(run.pk, "")


class RejectedRowSerializer(serializers.ModelSerializer[RejectedRow]):
    class Meta:
        model = RejectedRow
        fields = ["table", "number", "source", "column", "reason", "values"]


class DifferenceSerializer(serializers.ModelSerializer[Difference]):
    class Meta:
        model = Difference
        fields = ["table", "kind", "source", "target", "cells"]
