from rest_framework import serializers

from common.validation import StrictSerializer
from watermarks.models import Mark, Window


class MarkSerializer(serializers.ModelSerializer[Mark]):
    value = serializers.CharField(allow_null=True, read_only=True)
    floor = serializers.CharField(allow_null=True, read_only=True)
    is_waiting = serializers.BooleanField(read_only=True)
    sees_transactions = serializers.BooleanField(read_only=True)
    checked_at = serializers.DateTimeField(allow_null=True, read_only=True)

    class Meta:
        model = Mark
        fields = [
            *("source_table", "value", "floor", "is_waiting", "sees_transactions"),
            *("checked_at", "updated_at"),
        ]


class WindowSerializer(serializers.ModelSerializer[Window]):
    class Meta:
        model = Window
        fields = ["id", "run_id", "after", "through", "is_repeat", "outcome", "rows", "created_at"]


def _cursor_value() -> serializers.CharField:
    return serializers.CharField(default=None, allow_null=True, allow_blank=True, max_length=200)


class ResetSerializer(StrictSerializer):
    after = _cursor_value()


class RangeSerializer(StrictSerializer):
    after = _cursor_value()
    through = _cursor_value()
