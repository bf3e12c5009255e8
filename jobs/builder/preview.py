"""What a draft would do, found from its source and target, with the suggestions that follow."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from common.controls import sort_out
from common.names import free_name
from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.connectors.files.names import FORMATS, split_endings
from engine.datax.jobfile import variable_names
from engine.datax_hazards import datax_hazards
from engine.errors import SyncError, unless_refused
from engine.findings import Finding
from engine.plans import Mode
from engine.schema import Column, Table, TableName
from engine.target_tables import suggest_split_key
from jobs.builder.choices import suggest
from jobs.builder.draft import Draft
from jobs.builder.draft_columns import (
    column_settings,
    follow_source,
    suggest_targets,
    suggest_types,
)
from jobs.builder.draft_tables import is_by_name, suggest_column, table_settings
from jobs.builder.modes import copies_key, free_targets, pick_mirrors, suggested_shrink
from jobs.builder.patterns import as_member, pattern_matches
from jobs.builder.picker import Picker
from jobs.checks.inspection import missing_plugins
from jobs.checks.mirrors import declared, parameter_refusals
from jobs.models import Job
from jobs.parameters.literals import escaped
from jobs.parameters.variables import Value
from jobs.plans.cursors import suggest_cursor
from jobs.plans.new_tables import design_target, whole_definition
from jobs.plans.patterns import suggest_tables
from jobs.plans.planner import Planner
from jobs.plans.portable_json import portable_job
from jobs.serializers.tables import TableSerializer
from jobs.spec import TABLE_SETTINGS, ColumnSpec, JobSpec, TableSpec


class _StopError(Exception):
    """The preview cannot go further; its reason is already beside a field."""


class Preview:
    """It goes as far as the draft allows; what it did not reach stays empty."""

    def __init__(
        self,
        draft: Draft,
        job: Job,
        spec: JobSpec,
        ends: Mapping[str, Datasource | None],
        values: Mapping[str, str],
    ) -> None:
        self.draft, self.job, self.spec = draft, job, spec
        self.serializer = TableSerializer()
        self.errors: dict[str, Any] = {}
        self.table_errors: dict[str, Any] = {}
        # For each end, its schemas and the tables of the chosen one.
        self.catalogs: dict[str, tuple[list[str], list[str]]] = {}
        self.source_table: Table | None = None
        self.source_columns: tuple[Column, ...] | None = None
        self.cursors: list[str] = []
        self.suggested_cursor = ""
        self.target_table: Table | None = None
        # By column, of the target as it is or as it will be made.
        self.target_types: dict[str, str] | None = None
        self.creates_target = False
        self.created: Table | None = None
        self.ddl = self.problem = ""
        # What the source has, and the table that will be made will not.
        self.omissions: tuple[str, ...] = ()
        self.reads_file, self.has_types = False, False
        self.portable: dict[str, Any] | None = None
        # For a mirror, the job that the built-in engine would run, and why DataX has none.
        self.own_json: dict[str, Any] | None = None
        self.unportable = ""
        # A parameter chooses its rows.
        self.has_parameter = False
        self.hazards: list[Finding] = []
        # The tables of the open pattern.
        self.matches: list[str] = []
        if ends["source"] and ends["target"]:
            self.hazards = missing_plugins(spec)
            self._take(ends["source"], ends["target"], values)

    def _take(self, source: Datasource, target: Datasource, values: Mapping[str, str]) -> None:
        try:
            with suppress(_StopError), ExitStack() as stack:
                ends = self._open("source", source, stack), self._open("target", target, stack)
                planner = Planner(self.spec, values, *ends)
                if self.draft.picker:
                    self._pick(planner, self.draft.picker)
                if not self.draft.picker:
                    self._compare(planner)
        except SyncError as error:
            self.problem = str(error)

    def _open(self, end: str, datasource: Datasource, stack: ExitStack) -> Connector:
        """Also lists its schemas and tables."""
        with _beside(self.errors, end):
            connector = stack.enter_context(datasource.connect())
            stack.enter_context(connector.cached_catalog())
            schemas = connector.schemas()
        self.catalogs[end] = (schemas, [])
        name, picker = f"{end}_schema", self.draft.picker
        if end in self.draft.carried_schemas and self.draft.table[name] not in schemas[1:]:
            self.draft.table[name] = ""
        schema = picker.values[name] if picker else getattr(self._mapping_so_far(), name)
        if "$" not in schema:
            with _beside(self.table_errors, name):
                self.catalogs[end] = (schemas, connector.tables(schema))
        return connector

    def _pick(self, planner: Planner, picker: Picker) -> None:
        with _beside(self.table_errors, "picked"):
            picker.look(planner.source, self.draft.tables)
            if not picker.done:
                return
            if not picker.chosen:
                raise SyncError(_("Tick at least one table."))
            if self.spec.source == self.spec.target and not picker.renames:
                raise SyncError(_("Each table would be its own target: give a prefix or a suffix."))
            if picker.keeps_pattern:
                self.draft.add_tables([picker.pattern_entry(planner.target.modes)])
                return
            entries = suggest_tables(
                planner.source,
                picker.chosen,
                source_schema=picker.values["source_schema"],
                target_schema=picker.values["target_schema"],
                mode=picker.values["mode"],
                suggest_cursors=bool(picker.values["suggest_cursors"]),
                target=planner.target,
            )
        for entry in entries:
            name = picker.target_of(_stem(planner, entry["source_table"]))
            entry["target_table"] = self._as_in_target(planner, name)
        if not picker.values["mode"]:
            pick_mirrors(planner, self.job, entries, self.draft.table_specs)
        for entry in entries:
            entry["max_shrink"] = suggested_shrink(planner.target, entry["mode"])
        self.draft.add_tables(entries)

    def _mapping_so_far(self) -> TableSpec:
        typed = table_settings(self.draft.table)
        given = {name: typed[name] for name in TABLE_SETTINGS if name in typed}
        valid, errors = sort_out(self.serializer, given)
        self.table_errors |= errors
        mapping = msgspec.convert(valid, TableSpec)
        if self.matches:
            mapping = as_member(mapping, self.draft.table, self.matches[0])
        if any(self.draft.more_sources):
            parts = (self.draft.settings["source"], mapping.source_table)
            mapping = replace(mapping, shard="/".join(filter(None, parts)))
        return mapping

    def _compare(self, planner: Planner) -> None:
        table = self.draft.table
        if table["source_table"] in self.catalogs["source"][1]:
            table["source_table"] = escaped(table["source_table"])
        if table["reads"] == "pattern":
            # Each of its tables gets its own.
            for name in ("target_table", "split_key"):
                suggest(table, name, "")
            with _beside(self.table_errors, "pattern"):
                self.matches = pattern_matches(planner, table)
        mapping = self._mapping_so_far()
        if not (mapping.query or mapping.source_table):
            return
        names = [column.name for column in self._read_source(planner, mapping)]
        follow_source(table, self.draft.place, names)
        suggest_column(table, "cursor", "", self.draft.place, names)
        if self.source_table and not self.matches:
            best = suggest_split_key(self.source_table) if planner.source.speaks_sql else ""
            suggest_column(table, "split_key", best, self.draft.place, names)
        if mapping.source_table and not self.matches:
            name = _stem(planner, mapping.source_table)
            name += "_copy" if self.spec.source == self.spec.target else ""
            suggest(table, "target_table", self._as_in_target(planner, name))
        self._name_partition(planner)
        mapping = self._mapping_so_far()
        if mapping.target_table:
            with _beside(self.table_errors, "target_table"):
                self.target_table = planner.describe_target(mapping)
            self.creates_target = self.target_table is None
        if self.target_table:
            self.target_types = {each.name: str(each.type) for each in self.target_table.columns}
        suggest_targets(table["columns"], self._matches(planner, names))
        if not mapping.target_table:
            return
        self._suggest_types(planner, mapping)
        self._suggest_mode(planner, mapping)
        # A mirror is given the columns that its target lacks.
        suggest_targets(table["columns"], self._matches(planner, names))
        if self.source_table:
            with _beside(self.table_errors, "cursor"):
                mode = table["mode"]
                self.suggested_cursor = suggest_cursor(planner.source, self.source_table, mode)
        if self.draft.is_new:
            suggest(self.draft.settings, "name", self._free_name(mapping.target_table))
        self._plan(planner, self._mapping_so_far())

    def _matches(self, planner: Planner, names: Sequence[str]) -> dict[str, str]:
        """The target to suggest for each source column; an empty one if it should not be copied."""
        table, target = self.draft.table, self.target_table
        mapping = self._mapping_so_far()
        matches = planner.match_columns(names, target, mapping.own_columns)
        columns = (column for each in self.draft.table_specs for column in each.columns)
        follows = mapping.follows_source and is_by_name(table)
        if self.spec.add_new_columns or (follows and not any(each.is_masked for each in columns)):
            lacking = (name for name in names if target and not target.column(name))
            matches = {name: planner.target.column_name(name) for name in lacking} | matches
        elif table["saved_place"] == self.draft.place and not table["by_name"]:
            # A column that the source has gained is not copied just because the job was opened.
            saved = {column["source"] for column in table["columns"] if column["chosen"]}
            matches = {name: match for name, match in matches.items() if name in saved}
        return {name: matches.get(name, "") for name in names}

    def _name_partition(self, planner: Planner) -> None:
        """A partitioned target is written one partition at a time, which its name must give."""
        table = self.draft.table
        if table["target_table"] not in self.catalogs["target"][1]:
            return
        with _beside(self.table_errors, "target_table"):
            keys = planner.target.partition_keys(planner.target_name(self._mapping_so_far()))
        parts = [f"/{key}=${{{key if len(keys) > 1 else Value.DATE}}}" for key in keys]
        table["target_table"] += "".join(parts)

    def _plan(self, planner: Planner, mapping: TableSpec) -> None:
        columns = msgspec.convert(
            [*map(column_settings, self.draft.table["columns"])], list[ColumnSpec]
        )
        plan = planner.copy_plan(mapping, columns)
        if self.creates_target:
            mapping, tables = replace(mapping, columns=tuple(columns)), self.draft.table_specs
            tables[self.draft.current] = mapping
            whole = replace(planner, spec=replace(self.spec, tables=tuple(tables)))
            design = design_target(whole, mapping, plan)
            self.created, self.omissions = design.table, design.omissions
            self.ddl = whole_definition(whole, mapping, design)
            names = [column.name for column in self.created.columns]
            types = planner.target.column_types(self.created)
            self.target_types = dict(zip(names, types, strict=True))
        if not self.hazards:
            self.hazards = datax_hazards(planner.source, planner.target, plan)
        try:
            self.portable = portable_job(planner, plan)
        except SyncError as error:
            if plan.write.mode is not Mode.MIRROR:
                raise
            self.unportable = str(error)
            self.own_json = portable_job(planner, plan, for_datax=False)

    def _read_source(self, planner: Planner, mapping: TableSpec) -> tuple[Column, ...]:
        blamed = "query" if mapping.query else "source_table"
        if not mapping.query:
            bare = TableSpec(source_schema=mapping.source_schema, source_table=mapping.source_table)
            with _beside(self.table_errors, blamed):
                name = planner.read_plan(bare).table or TableName("")
                self.source_table = planner.source.describe_for_people(name)
            blamed = "where" if mapping.where else blamed
        with _beside(self.table_errors, blamed):
            self.source_columns = planner.source_columns(mapping)
        if self.source_table:
            comments = {each.name: each.comment for each in self.source_table.columns}
            self.source_columns = tuple(
                replace(each, comment=comments.get(each.name, "")) for each in self.source_columns
            )
        cursors = filter(planner.source.can_be_cursor, self.source_columns)
        self.cursors = [each.name for each in cursors]
        return self.source_columns

    def _suggest_types(self, planner: Planner, mapping: TableSpec) -> None:
        """Only for a table that is new to its job, so that opening a saved one changes nothing."""
        source, table = planner.source, self.draft.table
        self.reads_file, self.has_types = not source.has_catalog, planner.target.has_catalog
        types = {}
        if self.creates_target and self.has_types and not (table["id"] or self.matches):
            with unless_refused():
                types = source.suggest_types(planner.read_plan(mapping), planner.target)
        suggest_types(table["columns"], types, is_file=self.reads_file)

    def _suggest_mode(self, planner: Planner, mapping: TableSpec) -> None:
        table = self.draft.table
        columns = msgspec.convert([*map(column_settings, table["columns"])], tuple[ColumnSpec, ...])
        refusals = parameter_refusals(replace(mapping, columns=columns), declared(self.spec))
        self.has_parameter = bool(refusals)
        if "mode" not in table["chosen"]:
            table["mode"] = self._safest_mode(planner, mapping).value
        if table["mode"] == Mode.MIRROR and refusals:
            self.table_errors["mode"] = [next(iter(refusals.values()))]
        suggest(table, "max_shrink", suggested_shrink(planner.target, table["mode"]))

    def _safest_mode(self, planner: Planner, mapping: TableSpec) -> Mode:
        """One that can be run again, where an append would double rows or fail on the key."""
        others = [each.target for each in self.draft.table_specs]
        del others[self.draft.current]
        is_view = self.target_table and self.target_table.is_view
        may_delete = not (self.has_parameter or is_view or mapping.target in others)
        if may_delete and free_targets(planner, self.job, [planner.target_name(mapping)]):
            return Mode.MIRROR
        if mapping.shard:
            return Mode.MIRROR if Mode.MIRROR in planner.target.modes else Mode.APPEND
        has_key = copies_key(self.draft.table["columns"], self.source_table, self.target_table)
        modes = planner.target.modes
        if has_key and Mode.UPSERT in modes:
            return Mode.UPSERT
        # A replace can be run again too, and a new target has no rows to lose.
        name = self.draft.table["target_table"].partition("/")[0]
        is_new = self.creates_target and name not in self.catalogs["target"][1]
        # One day's rows would take the place of another's.
        is_gathered = self.has_parameter and not variable_names(str(mapping.target))
        return Mode.REPLACE if is_new and Mode.REPLACE in modes and not is_gathered else Mode.APPEND

    def _as_in_target(self, planner: Planner, name: str) -> str:
        """The target's table of that name in any letter case, or else a name for a new one."""
        existing, names = self.catalogs["target"][1], [name]
        kind = planner.target.settings.get("format")
        if FORMATS.get(f".{kind}") and not (planner.target.has_catalog or split_endings(name)[1]):
            # Other programs tell a file's format by its ending.
            names.append(f"{name}.{kind}")
        folded = {each.casefold() for each in names}
        namesakes = (other for other in existing if other.casefold() in folded)
        return name if name in existing else next(namesakes, planner.target.usual_name(names[-1]))

    def _free_name(self, table: str) -> str:
        ends = self.draft.settings | ({"source": table} if len(self.draft.tables) == 1 else {})
        return free_name(Job.objects.all(), _("%(source)s to %(target)s") % ends)


def _stem(planner: Planner, source_table: str) -> str:
    """A file's suffix or a partition has no place in a table's name."""
    if planner.target.speaks_sql and not planner.source.speaks_sql:
        stem, format_ending, _packing = split_endings(source_table.partition("/")[0])
        stem = stem if format_ending else re.sub(r"\.[A-Za-z]+$", "", stem)
        return stem.replace(".", "_").strip("*?_-")
    return source_table


@contextmanager
def _beside(errors: dict[str, Any], name: str) -> Iterator[None]:
    try:
        yield
    except SyncError as error:
        errors[name] = [str(error)]
        raise _StopError from None
