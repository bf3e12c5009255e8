from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common.validation import StrictSerializer
from jobs.parameters.variables import refuse_far_time
from watermarks.models import LoadRecord, Watermark


class MarkSerializer(serializers.ModelSerializer[Watermark]):
    value = serializers.CharField(allow_null=True, read_only=True)
    floor = serializers.CharField(source="cursor.settled.floor", allow_null=True, read_only=True)
    is_waiting = serializers.BooleanField(source="cursor.is_waiting", read_only=True)
    sees_transactions = serializers.BooleanField(source="cursor.settled.is_exact", read_only=True)
    rejected_rows = serializers.IntegerField(source="cursor.rejected.count", read_only=True)
    retries_by_range = serializers.BooleanField(source="cursor.rejected.by_range", read_only=True)
    passed_over = serializers.IntegerField(source="cursor.rejected.passed_over", read_only=True)
    checked_at = serializers.DateTimeField(
        source="cursor.row_counts.checked_at", allow_null=True, read_only=True
    )

    class Meta:
        model = Watermark
        fields = [
            *("source_table", "value", "floor", "is_waiting", "sees_transactions"),
            *("rejected_rows", "retries_by_range", "passed_over", "checked_at", "updated_at"),
        ]


class WindowSerializer(serializers.ModelSerializer[LoadRecord]):
    class Meta:
        model = LoadRecord
        fields = ["id", "run_id", "after", "through", "is_repeat", "outcome", "rows", "created_at"]


class WindowMarkSerializer(StrictSerializer):
    """Also takes what `reset_window` needs."""

    mapping = serializers.IntegerField(
        source="mapping_id",
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**62,
        label=_("Table"),
    )
    time = serializers.DateTimeField(required=False, allow_null=True, validators=[refuse_far_time])
    last_id = serializers.IntegerField(
        required=False, allow_null=True, min_value=-(2**63), max_value=2**63 - 1
    )
    is_in_doubt = serializers.BooleanField(read_only=True)


def _cursor_value() -> serializers.CharField:
    return serializers.CharField(default=None, allow_null=True, allow_blank=True, max_length=200)


class ResetSerializer(StrictSerializer):
    after = _cursor_value()


class RangeSerializer(StrictSerializer):
    after = _cursor_value()
    through = _cursor_value()
