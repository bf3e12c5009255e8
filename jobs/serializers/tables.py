"""The validation and the saving of a job's tables and columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any

from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers
from rest_framework.fields import empty

from common.validation import StrictSerializer, blame
from engine import transformers
from engine.errors import SyncError
from engine.jobfile import variable_names
from engine.plans import Transform
from jobs.models import ColumnMapping, Job, Mode, Origin, TableMapping
from jobs.models.tables import DEFAULT_LOOK_BACK, ROWS_COPIED, TABLE_NAMES
from jobs.plans.patterns import matching_tables, suggest_tables
from jobs.plans.planner import repeated

# What makes a table the same one as before when its id is not given, the closest match first.
_LIKENESSES = (ROWS_COPIED, (*TABLE_NAMES, "query"), TABLE_NAMES)
TABLE_SETTINGS = (
    *("source_schema", "source_table", "query", "target_schema", "target_table"),
    *("where", "mode", "key", "split_key"),
    *("cursor", "look_back", "pre_sql", "post_sql"),
)
_SAVED = (*TABLE_SETTINGS, "position", "new_columns", "columns_to_add", "matched_columns")
_same_ends = attrgetter(*TABLE_NAMES, "query")
_VERBATIM = {"trim_whitespace": False}
_LOOK_BACK_HELP = format_lazy(
    gettext_lazy(
        "How long after its stamp or id a row may still appear. "
        "If empty: {seconds}, and only where the source hides its open transactions."
    ),
    seconds=DEFAULT_LOOK_BACK,
)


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


class _ColumnsSerializer(serializers.ListSerializer[ColumnMapping]):
    def get_attribute(self, instance: Any) -> Any:
        return instance.column_list


class ColumnSerializer(StrictSerializer, serializers.ModelSerializer[ColumnMapping]):
    transforms = serializers.ListField(child=TransformSerializer(), default=list)

    class Meta:
        model = ColumnMapping
        list_serializer_class = _ColumnsSerializer
        fields = ["origin", "source", "target", "transforms"]
        extra_kwargs = {"source": _VERBATIM, "target": _VERBATIM}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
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
    mode = serializers.ChoiceField(Mode.choices, default="", allow_blank=True)
    suggest_cursors = serializers.BooleanField(default=False)


class TableSerializer(StrictSerializer, serializers.ModelSerializer[TableMapping]):
    id = serializers.IntegerField(required=False, allow_null=True)
    key = serializers.ListField(child=serializers.CharField(trim_whitespace=False), required=False)
    columns = ColumnSerializer(many=True, required=False)

    class Meta:
        model = TableMapping
        fields = ["id", *TABLE_SETTINGS, "columns", "new_columns"]
        read_only_fields = ["new_columns"]
        extra_kwargs = {"look_back": {"help_text": _LOOK_BACK_HELP}}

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
        if problems:
            raise serializers.ValidationError(problems)
        return attrs


def expand_patterns(job: Job, entries: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries, with tables in place of each pattern. A table that is named keeps its entry."""
    taken = {(each.get("source_schema", ""), each.get("source_table")) for each in entries}
    tables = []
    with job.ends[0].connect() as source:
        for entry in entries:
            if "pattern" not in entry:
                tables.append(entry)
                continue
            options, schema = dict(entry), entry["source_schema"]
            names = matching_tables(source, schema, options.pop("pattern"), options.pop("exclude"))
            if not names:
                message = _("No table of %(source)s matches %(pattern)s.")
                raise SyncError(message % {"source": job.source, "pattern": entry["pattern"]})
            names = [name for name in names if (schema, name) not in taken]
            taken |= {(schema, name) for name in names}
            tables += suggest_tables(source, names, target=job.ends[1].system, **options)
    return tables


def save_tables(job: Job, tables: Sequence[dict[str, Any]]) -> None:
    """Make these the job's tables. One that stays keeps its row, and what runs noted on it."""
    wanted = [
        TableMapping(
            job=job, position=position, **{n: given[n] for n in TABLE_SETTINGS if n in given}
        )
        for position, given in enumerate(tables)
    ]
    spare = {table.pk: table for table in job.tables.all()}
    known = [spare.pop(table.get("id") or 0, None) for table in tables]
    for names in _LIKENESSES:
        likeness, alike = attrgetter(*names), defaultdict(list)
        for table in spare.values():
            alike[likeness(table)].append(table.pk)
        for index, table in enumerate(wanted):
            if known[index] is None and (ids := alike[likeness(table)]):
                known[index] = spare.pop(ids.pop(0))
    saved_columns, copied = ColumnMapping.objects.filter(table__job=job), defaultdict(set)
    for pk, source in saved_columns.exclude(target="").values_list("table", "source"):
        copied[pk].add(source)
    saved_columns.delete()
    columns, new = [], []
    for table, given, old in zip(wanted, tables, known, strict=True):
        _note_new_columns(table, given.get("columns", []), old, copied[old.pk] if old else set())
        if old:
            table.pk = old.pk
            if changed := [name for name in _SAVED if getattr(table, name) != getattr(old, name)]:
                table.save(update_fields=changed)
        else:
            new.append(table)
        columns += [
            ColumnMapping(table=table, position=index, **column)
            for index, column in enumerate(given.get("columns", []))
        ]
    job.tables.filter(pk__in=spare).delete()
    TableMapping.objects.bulk_create(new)
    ColumnMapping.objects.bulk_create(columns)


def is_added(
    name: str, copied_before: Collection[str], reported: Collection[str], add_new_columns: bool
) -> bool:
    """Whether a run adds this mapped source column to a target that lacks it.

    Only a new one is: another has a mistyped target, or one that somebody has dropped or renamed.
    """
    return name in reported or (add_new_columns and name not in copied_before)


def _note_new_columns(
    table: TableMapping,
    columns: Sequence[Mapping[str, Any]],
    old: TableMapping | None,
    copied_before: Collection[str],
) -> None:
    reported = old.new_columns + old.columns_to_add if old else []
    listed = [column for column in columns if column["origin"] == Origin.COLUMN]
    table.columns_to_add = [
        column["source"]
        for column in listed
        if column["target"]
        and is_added(column["source"], copied_before, reported, table.job.add_new_columns)
    ]
    if old and _same_ends(old) == _same_ends(table):
        decided = {column["source"] for column in listed}
        table.new_columns = [name for name in old.new_columns if name not in decided]
