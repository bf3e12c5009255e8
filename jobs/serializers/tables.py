"""The validation of a job's tables and columns."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers
from rest_framework.fields import empty

from common.validation import StrictSerializer, blame
from engine import transformers
from engine.datax.jobfile import variable_names
from engine.plans import Deletes, Mode, Origin, Transform
from engine.type_names import require_type_shape
from jobs.choices import choices_of
from jobs.models import TableMapping
from jobs.plans.planner import repeated
from jobs.serializers.fields import recipes
from jobs.serializers.patterns import NOT_IN_PATTERNS
from jobs.spec import TableSpec

_VERBATIM: dict[str, Any] = {"trim_whitespace": False, "allow_blank": True, "required": False}


class TransformSerializer(StrictSerializer):
    name = serializers.CharField()
    arguments = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False), default=list
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # An argument with a parameter in it can only be judged at run time.
        if not variable_names(" ".join(attrs["arguments"])):
            with blame("arguments"):
                transformers.validate(Transform(attrs["name"], tuple(attrs["arguments"])))
        return attrs


class ColumnSerializer(StrictSerializer):
    origin = serializers.ChoiceField(choices_of(Origin), required=False)
    source = serializers.CharField(**_VERBATIM)  # type: ignore[assignment]
    target = serializers.CharField(max_length=500, **_VERBATIM)
    transforms = serializers.ListField(child=TransformSerializer(), default=list)
    type = serializers.CharField(max_length=2000, allow_blank=True, required=False)
    as_written = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("type"):
            with blame("type"):
                require_type_shape(attrs["type"])
        origin, source = attrs.setdefault("origin", Origin.COLUMN.value), attrs.get("source", "")
        if origin == Origin.LOADED_AT and (source or attrs["transforms"]):
            message = _("The load's time takes no source and no transformer.")
            raise serializers.ValidationError({"source": [message]})
        if origin in (Origin.COLUMN, Origin.EXPRESSION) and not source.strip():
            message = _("Give a column's name or an expression.")
            raise serializers.ValidationError({"source": [message]})
        if origin != Origin.COLUMN and not attrs.get("target"):
            message = _("Name the target column that gets this value.")
            raise serializers.ValidationError({"target": [message]})
        return {"source": source, "target": source} | attrs


class PauseSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField()
    remedy = serializers.CharField()


def noted_of(mapping: TableMapping) -> dict[str, Any]:
    """What runs have noted of a table, as the API shows it."""
    swept_at = mapping.swept_at and serializers.DateTimeField().to_representation(mapping.swept_at)
    is_gone = mapping.vanished_at is not None
    reason = (
        _("Its source has vanished, so runs pass it over.") if is_gone else mapping.pause_reason
    )
    paused = {"reason": reason, "remedy": mapping.remedy.value} if mapping.remedy else None
    return {"new_columns": mapping.new_columns, "swept_at": swept_at, "paused": paused}


class TableSerializer(StrictSerializer):
    id = serializers.IntegerField(required=False, allow_null=True)
    key = serializers.ListField(child=serializers.CharField(trim_whitespace=False), required=False)
    columns = ColumnSerializer(many=True, required=False)
    new_columns = serializers.JSONField(read_only=True)
    paused = PauseSerializer(read_only=True, allow_null=True)
    members = serializers.JSONField(
        read_only=True, help_text=gettext_lazy("The tables of a pattern, or of several sources.")
    )
    swept_at = serializers.DateTimeField(
        read_only=True, allow_null=True, help_text=gettext_lazy("When deletes were last checked.")
    )

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        own = {name: kind(**options) for name, (kind, options) in recipes(TableSpec).items()}
        return own | super().get_fields()

    def to_representation(self, instance: dict[str, Any]) -> dict[str, Any]:
        # It is plain data already, and a job may have 2,000.
        return instance

    def run_validation(self, data: Any = empty) -> Any:
        if isinstance(data, Mapping) and "pattern" in data:
            return PatternSerializer().run_validation(data)
        return super().run_validation(data)

    def validate_columns(self, columns: list[dict[str, Any]]) -> list[dict[str, Any]]:
        targets = [column["target"] for column in columns if column["target"]]
        if twice := repeated(targets):
            message = _("Two columns go to %(name)s: leave one out, or rename it.")
            raise serializers.ValidationError(message % {"name": twice})
        if columns and not targets:
            raise serializers.ValidationError(_("Copy at least one column."))
        return columns

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        table, query = attrs.get("source_table"), attrs.get("query")
        attrs["target_table"] = attrs.get("target_table") or table
        problems = {}
        if bool(table) == bool(query):
            problems["source_table"] = _("Choose a table or write a query, one of the two.")
        elif not attrs["target_table"]:
            problems["target_table"] = _("Name the target table.")
        for name in ("where", "split_key"):
            if query and attrs.get(name):
                problems[name] = _("This is for tables; a query says it itself.")
        if attrs.get("cursor") and attrs.get("mode") == Mode.REPLACE:
            problems["cursor"] = _("A replace would keep only the new rows: append or upsert.")
        if attrs.get("look_back") is not None and not attrs.get("cursor"):
            problems["look_back"] = _("This is for tables that have a cursor.")
        if attrs.get("deletes") == Deletes.FLAG and attrs.get("mode") != Mode.MIRROR:
            problems["deletes"] = _("This is for mirrors.")
        removes = attrs.get("mode") in (Mode.MIRROR, Mode.REPLACE)
        if attrs.get("max_shrink") is not None and not removes:
            problems["max_shrink"] = _("This is for a mirror, or a replace into a database.")
        times = {c["target"] for c in attrs.get("columns", ()) if c["origin"] == Origin.LOADED_AT}
        if times.intersection(attrs.get("key", ())):
            problems["key"] = _("The load's time cannot be part of the key.")
        if problems:
            raise serializers.ValidationError(problems)
        return attrs


class PatternSerializer(TableSerializer):
    """Stands in a job's tables for all those that match. With a target, they are its shards."""

    pattern = serializers.CharField(max_length=2000, label=gettext_lazy("Pattern"))
    exclude = serializers.CharField(default="", allow_blank=True, label=gettext_lazy("Except"))
    target_prefix = serializers.CharField(
        default="", allow_blank=True, max_length=100, label=gettext_lazy("Prefix for the targets")
    )
    target_suffix = serializers.CharField(
        default="", allow_blank=True, max_length=100, label=gettext_lazy("Suffix for the targets")
    )
    mode = serializers.ChoiceField(choices_of(Mode), default="", allow_blank=True)
    suggest_cursors = serializers.BooleanField(
        default=False,
        label=gettext_lazy("Copy only new and changed rows where a table has a cursor"),
    )

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        return {n: field for n, field in super().get_fields().items() if n not in NOT_IN_PATTERNS}

    def run_validation(self, data: Any = empty) -> Any:
        # As a job file spells it.
        if "target" in data and "target_table" not in data:
            data = {"target_table" if name == "target" else name: data[name] for name in data}
        return StrictSerializer.run_validation(self, data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        merges = bool(attrs.get("target_table"))
        if merges and (attrs["target_prefix"] or attrs["target_suffix"]):
            message = _("Name one target for all the tables, or give a prefix or a suffix.")
            raise serializers.ValidationError({"target_table": [message]})
        mode = attrs["mode"] or Mode.MIRROR
        super().validate(attrs | {"source_table": attrs["pattern"], "mode": mode})
        return attrs
