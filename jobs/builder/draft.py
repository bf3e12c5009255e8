"""A job while it is being edited: what was typed, valid or not.

Only one table has controls on the page. The others travel in one signed, compressed field.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from django.core import signing
from django.core.exceptions import BadRequest
from django.utils.crypto import get_random_string

from common.controls import numbered
from engine.plans import Origin
from engine.transformers import TRANSFORMERS
from jobs.builder.basics import Basics
from jobs.builder.choices import Values, choose
from jobs.builder.draft_columns import example_transform, new_column
from jobs.builder.draft_tables import (
    chosen_table,
    decide_new_columns,
    new_table,
    place_of,
    read_table,
    saved_table,
    switch_datasource,
    table_settings,
    unchecked_spec,
)
from jobs.builder.picker import Picker
from jobs.models import Job, TableMapping
from jobs.parameters.values import text_of
from jobs.plans.expansion import entry_places
from jobs.serializers.patterns import plain_entries
from jobs.spec import COPY_SETTINGS, JobSpec, TableSpec

# A page that was drawn with another layout of the state must not be read as this one.
_SALT = "job builder 4"
_SETTINGS = ("engine", "jvm_memory", "verify", *COPY_SETTINGS)
_SUGGESTED = ("name", "engine")
_ENDS = ("source", "target")
_PHONE_MASK = {"name": "mask_phone", "arguments": []}


@dataclass
class Draft:
    basics: Basics
    tables: list[Values]
    current: int = 0
    picker: Picker | None = None
    # The ends whose schema has just come along from another datasource, which may not have it.
    carried_schemas: list[str] = field(default_factory=list)
    # The names of the sources after the first. One that is yet to be chosen is empty.
    more_sources: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, job: Job | None, query: Mapping[str, str]) -> Self:
        """A saved job, or a new one that starts from the table that a link names."""
        basics = Basics.start(job, _SETTINGS, query.get("project", ""))
        settings = basics.settings
        settings["chosen"] = {name: settings[name] for name in _SUGGESTED if settings[name]}
        if job:
            return cls._of_saved(job, basics, query)
        settings |= {end: query[end] for end in _ENDS if query.get(end)}
        table = new_table(
            source_schema=query.get("schema", ""), source_table=query.get("table", "")
        )
        return cls(basics, [table])

    @classmethod
    def _of_saved(cls, job: Job, basics: Basics, query: Mapping[str, str]) -> Self:
        # Not the job's own, since an edit may have taken one out after the job was read.
        mappings = TableMapping.objects.in_bulk(job.spec.tables_by_id)
        spec, named = job.spec, basics.settings["source"]
        source, *more = named if isinstance(named, list) else [named]
        basics.settings["source"] = source
        tables = [
            saved_table(each, mappings.get(each.get("id")) or TableMapping(), source)
            for each in plain_entries(spec)
        ]
        draft = cls(basics, tables, more_sources=more)
        places = dict(zip((str(each.id) for each in spec.tables), entry_places(spec), strict=True))
        if query.get("table") in places:
            draft.current = places[query["table"]]
            draft.table["reported"] = (
                draft.table["reported"] or mappings[int(query["table"])].new_columns
            )
            if query.get("new-columns") in ("map", "leave"):
                decide_new_columns(draft.table, copy=query["new-columns"] == "map")
        return draft

    @classmethod
    def from_form(cls, form: Mapping[str, str]) -> Self:
        try:
            state = signing.loads(form.get("state", ""), salt=_SALT)
        except signing.BadSignature:
            raise BadRequest("The builder's state is damaged.") from None
        draft = cls(Basics.from_form(form, _SETTINGS), state["tables"], state["current"])
        draft.more_sources = numbered(form, "source-")
        drawn, settings = state["drawn"], draft.settings
        choose(drawn, {name: settings[name] for name in _SUGGESTED})
        settings["chosen"] = drawn["chosen"]
        if state["picker"]:
            draft.picker = Picker.from_form(form, state["picker"])
        elif "t-reads" in form:
            read_table(draft.table, form, drawn["source"])
        for end in (end for end in _ENDS if drawn[end] != settings[end]):
            ends = (drawn[end] or "", settings[end] or "")
            # Only the open table is looked at, and the others must not quietly differ from it.
            if [switch_datasource(table, end, *ends) for table in draft.tables] == [False]:
                draft.carried_schemas.append(end)
        draft.basics.read_parameters(draft.text)
        return draft

    @property
    def state(self) -> str:
        state = {
            "tables": self.tables,
            "current": self.current,
            "picker": self.picker and self.picker.values,
            "drawn": {name: self.settings[name] for name in (*_SUGGESTED, *_ENDS, "chosen")},
        }
        return signing.dumps(state, salt=_SALT, compress=True)

    @property
    def settings(self) -> Values:
        return self.basics.settings

    @property
    def is_new(self) -> bool:
        return not self.basics.version

    @property
    def table(self) -> Values:
        return self.tables[self.current]

    @property
    def place(self) -> str:
        """What the open table reads."""
        return place_of(self.table, self.settings["source"])

    @property
    def text(self) -> str:
        names = ("source_session_sql", "target_session_sql", "id_query")
        return text_of(JobSpec(**{name: self.settings[name] for name in names}), self.table_specs)

    @property
    def table_specs(self) -> list[TableSpec]:
        return list(map(unchecked_spec, self.tables))

    def submitted(self, *, named: bool = False) -> Values:
        """The job as `JobSerializer` takes it. `named` stands in for a name that is not ready."""
        settings = self.basics.submitted() | {"tables": list(map(table_settings, self.tables))}
        if more := [name for name in self.more_sources if name]:
            settings["source"] = [settings["source"], *more]
        if self.engine_is_suggested:
            # Left to the save, which looks at every table and not only at the open one.
            settings["engine"] = ""
        if named:
            settings["name"] = get_random_string(32)
        return settings

    @property
    def engine_is_suggested(self) -> bool:
        return self.is_new and "engine" not in self.settings["chosen"]

    @property
    def search(self) -> str:
        return self.basics.form.get("find-table", "")

    def found_tables(self) -> dict[int, Values]:
        """Those that fit the search, by their places."""
        return {
            index: table
            for index, table in enumerate(self.tables)
            if self.search.casefold()
            in f"{table['source_table']} {table['pattern']} {table['target_table']}".casefold()
        }

    def add_tables(self, entries: Sequence[Values]) -> None:
        """They take the place of a table that is still blank, and are matched by name."""
        kept = [
            table
            for table in self.tables
            if any(map(table.get, ("source_table", "query", "pattern")))
        ]
        added = [chosen_table(entry, self.settings["source"]) for entry in entries]
        self.tables, self.current, self.picker = kept + added, len(kept), None

    def act(self, action: str) -> None:
        """Do what a button asks. One that names something which has gone does nothing."""
        verb, *rest = action.split(":")
        numbers = [int(part) for part in rest if part.isdecimal() and len(part) < 9]
        columns = self.table["columns"]
        match verb, numbers:
            case "add-table", []:
                shared = ("source_schema", "target_schema")
                self.tables.append(new_table(**{name: self.table[name] for name in shared}))
                self.current = len(self.tables) - 1
            case "open-table", [index] if index < len(self.tables):
                self.current = index
            case "remove-table", [index] if index < len(self.tables) > 1:
                del self.tables[index]
                self.current = min(self.current - (index < self.current), len(self.tables) - 1)
            case "remove-found", [] if len(found := self.found_tables()) < len(self.tables):
                self.tables = [each for at, each in enumerate(self.tables) if at not in found]
                self.current = 0
            case "pick", []:
                self.picker = Picker.start(self.table)
            case "cancel-pick", []:
                self.picker = None
            case "tick-all" | "tick-none", [] if self.picker:
                self.picker.ticked = None if verb == "tick-all" else set()
            case "add-picked" | "save" | "check", _ if self.picker:
                self.picker.done = True
            case "add-source", []:
                self.more_sources.append("")
            case "add-load-time", []:
                columns.append(new_column(Origin.LOADED_AT.value) | {"target": "_loaded_at"})
            case "add-constant" | "add-expression", []:
                columns.append(new_column(verb.removeprefix("add-")))
            case "remove-column", [index] if index < len(columns):
                del columns[index]
            case "mask-phone", [index] if index < len(columns):
                columns[index]["transforms"].append(_PHONE_MASK)
            case "add-transform", [index] if index < len(columns):
                columns[index]["transforms"].append(example_transform(next(iter(TRANSFORMERS))))
            case "remove-transform", [index, step] if index < len(columns):
                del columns[index]["transforms"][step : step + 1]
