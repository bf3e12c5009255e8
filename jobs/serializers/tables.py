"""The validation of a job's tables and columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers
from rest_framework.fields import empty

from common.validation import StrictSerializer, blame
from engine import transformers
from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.plans import Deletes, Mode, Origin, Transform
from engine.type_names import require_type_shape
from jobs.choices import choices_of
from jobs.plans.patterns import matching_tables, suggest_tables
from jobs.plans.planner import repeated
from jobs.serializers.fields import recipes
from jobs.spec import JobSpec, TableSpec
from jobs.versions.references import ends_of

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
        if origin != Origin.CONSTANT and not source.strip():
            message = _("Give a column's name or an expression.")
            raise serializers.ValidationError({"source": [message]})
        if origin != Origin.COLUMN and not attrs.get("target"):
            message = _("Name the target column that gets this value.")
            raise serializers.ValidationError({"target": [message]})
        return {"source": source, "target": source} | attrs


class PatternSerializer(StrictSerializer):
    """Stands in a job's tables for all those that match when the job is saved."""

    pattern = serializers.CharField()
    exclude = serializers.CharField(default="", allow_blank=True)
    source_schema = serializers.CharField(default="", allow_blank=True, max_length=500)
    target_schema = serializers.CharField(default="", allow_blank=True, max_length=500)
    target_prefix = serializers.CharField(default="", allow_blank=True, max_length=100)
    target_suffix = serializers.CharField(default="", allow_blank=True, max_length=100)
    mode = serializers.ChoiceField(choices_of(Mode), default="", allow_blank=True)
    suggest_cursors = serializers.BooleanField(default=False)


class TableSerializer(StrictSerializer):
    id = serializers.IntegerField(required=False, allow_null=True)
    key = serializers.ListField(child=serializers.CharField(trim_whitespace=False), required=False)
    columns = ColumnSerializer(many=True, required=False)
    new_columns = serializers.JSONField(read_only=True)
    swept_at = serializers.DateTimeField(
        read_only=True, allow_null=True, help_text=gettext_lazy("When deletes were last checked.")
    )

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        own = {name: kind(**options) for name, (kind, options) in recipes(TableSpec).items()}
        return own | super().get_fields()

    def to_representation(self, instance: dict[str, Any]) -> dict[str, Any]:
        # It is plain data already, and a job may have 2,000.
        if moment := instance.get("swept_at"):
            return instance | {"swept_at": self.fields["swept_at"].to_representation(moment)}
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
        if problems:
            raise serializers.ValidationError(problems)
        return attrs


def expand_patterns(spec: JobSpec, entries: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries, with tables in place of each pattern. A table that is named keeps its entry."""
    taken = {(each.get("source_schema", ""), each.get("source_table")) for each in entries}
    tables, (datasource, target) = [], ends_of(spec)
    with datasource.connect() as source:
        for entry in entries:
            if "pattern" not in entry:
                tables.append(entry)
                continue
            options, schema = dict(entry), entry["source_schema"]
            names = matching_tables(source, schema, options.pop("pattern"), options.pop("exclude"))
            if not names:
                message = _("No table of %(source)s matches %(pattern)s.")
                raise SyncError(message % {"source": datasource, "pattern": entry["pattern"]})
            names = [name for name in names if (schema, name) not in taken]
            taken |= {(schema, name) for name in names}
            tables += suggest_tables(source, names, target=target.system, **options)
    return tables
