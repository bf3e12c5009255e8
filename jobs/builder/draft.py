"""A job while it is being edited: what was typed, valid or not.

Only one table has controls on the page. The others travel in one signed, compressed field.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, Self

from django.core import signing
from django.core.exceptions import BadRequest
from django.utils.crypto import get_random_string

from common.controls import typed_values
from engine.transformers import TRANSFORMERS
from jobs.builder.basics import Basics, Values
from jobs.builder.picker import Picker
from jobs.models import ColumnMapping, Job, Mode, Origin
from jobs.parameters import text_of
from jobs.setting_groups import FORM_SETTINGS
from jobs.table_serializers import TABLE_SETTINGS, TableSerializer

_SALT = "job builder"
_SETTINGS = ("engine", "jvm_memory", *FORM_SETTINGS)
_COLUMN_SETTINGS = ("origin", "source", "target", "transforms")
_PHONE_MASK = {"name": "dx_replace", "arguments": ["3", "4", "****"]}


def suggest(values: Values, name: str, suggestion: str) -> None:
    """Fill in a value, and keep it up to date until the user makes it something else."""
    suggested = values.setdefault("suggested", {})
    if suggested.get(name) == values[name]:
        values[name] = suggestion
    suggested[name] = suggestion if values[name] == suggestion else None


def new_column(origin: str, source: str = "") -> Values:
    column = {"origin": origin, "source": source, "target": "", "transforms": []}
    return column | {"suggested": {"target": ""}}


def new_table(**given: str) -> Values:
    table: Values = dict.fromkeys(TABLE_SETTINGS, "")
    table |= {"id": None, "key": [], "look_back": None, "columns": [], "reads": "table"}
    table["mode"] = Mode.APPEND.value
    suggested = {name: table[name] for name in ("target_table", "split_key", "mode")}
    return table | given | {"suggested": suggested}


@dataclass
class Draft:
    basics: Basics
    tables: list[Values]
    current: int = 0
    picker: Picker | None = None

    @classmethod
    def start(cls, job: Job | None, query: Mapping[str, str]) -> Self:
        """A saved job, or a new one that starts from the table that a link names."""
        basics = Basics.start(job, _SETTINGS, query.get("project", ""))
        if job:
            tables: list[Values] = [*map(dict, job.tables.values("id", *TABLE_SETTINGS))]
            columns = defaultdict(list)
            for column in ColumnMapping.objects.filter(table__job=job).values():
                columns[column["table_id"]].append(column_spec(column))
            for table in tables:
                table["columns"] = columns[table["id"]]
                table["reads"] = "query" if table["query"] else "table"
                # Looking at a table that is matched by name must not fix its columns.
                table["by_name"] = not table["columns"]
            ids = [str(table["id"]) for table in tables]
            return cls(
                basics, tables, ids.index(query["table"]) if query.get("table") in ids else 0
            )
        basics.settings["suggested"] = {"name": "", "engine": ""}
        basics.settings |= {end: query[end] for end in ("source", "target") if query.get(end)}
        table = new_table(
            source_schema=query.get("schema", ""), source_table=query.get("table", "")
        )
        return cls(basics, [table])

    @classmethod
    def from_form(cls, form: Mapping[str, str]) -> Self:
        try:
            state = signing.loads(form.get("state", ""), salt=_SALT)
        except signing.BadSignature:
            raise BadRequest("The builder's state is damaged.") from None
        draft = cls(Basics.from_form(form, _SETTINGS), state["tables"], state["current"])
        draft.settings["suggested"] = state["suggested"]
        if state["picker"]:
            draft.picker = Picker.from_form(form, state["picker"])
        elif "t-reads" in form:
            draft._read_table(form)
        # A schema of one datasource means nothing in another.
        for end, before in state["ends"].items():
            if before and before != draft.settings[end] and len(draft.tables) == 1:
                draft.table[f"{end}_schema"] = ""
        draft.basics.read_parameters(draft.text)
        return draft

    @property
    def state(self) -> str:
        state = {
            "tables": self.tables,
            "current": self.current,
            "picker": self.picker and self.picker.values,
            "suggested": self.settings.get("suggested", {}),
            "ends": {end: self.settings[end] for end in ("source", "target")},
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
    def text(self) -> str:
        names = ("source_session_sql", "target_session_sql", "id_query")
        tables = [table_spec(table) for table in self.tables]
        columns = [column for table in tables for column in table["columns"]]
        return text_of(Job(**{name: self.settings[name] for name in names}), tables, columns)

    def spec(self, *, named: bool = False) -> Values:
        """The job as `JobSerializer` takes it. `named` stands in for a name that is not ready."""
        spec = self.basics.spec() | {"tables": list(map(table_spec, self.tables))}
        if self.engine_is_suggested:
            # Left to the save, which looks at every table and not only at the open one.
            spec["engine"] = ""
        if named:
            spec["name"] = get_random_string(32)
        return spec

    @property
    def engine_is_suggested(self) -> bool:
        return bool(self.settings.get("suggested", {}).get("engine") == self.settings["engine"])

    @property
    def search(self) -> str:
        return self.basics.form.get("find-table", "")

    def found_tables(self) -> dict[int, Values]:
        """Those that fit the search, by their places."""
        return {
            index: table
            for index, table in enumerate(self.tables)
            if self.search.casefold()
            in f"{table['source_table']} {table['target_table']}".casefold()
        }

    def add_tables(self, entries: Sequence[Values]) -> None:
        """They take the place of a table that is still blank, and are matched by name."""
        kept = [table for table in self.tables if table["source_table"] or table["query"]]
        added = [new_table(**entry) | {"by_name": True, "suggested": {}} for entry in entries]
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
            case "add-picked" | "save" | "check", [] if self.picker:
                self.picker.done = True
            case "add-constant" | "add-expression", []:
                columns.append(new_column(verb.removeprefix("add-")))
            case "remove-column", [index] if index < len(columns):
                del columns[index]
            case "mask-phone", [index] if index < len(columns):
                columns[index]["transforms"].append(_PHONE_MASK)
            case "add-transform", [index] if index < len(columns):
                columns[index]["transforms"].append(_example(next(iter(TRANSFORMERS))))
            case "remove-transform", [index, step] if index < len(columns):
                del columns[index]["transforms"][step : step + 1]

    def _read_table(self, form: Mapping[str, str]) -> None:
        table, names = self.table, [name for name in TABLE_SETTINGS if name != "key"]
        typed = typed_values(TableSerializer(), names, form, "t-")
        typed["reads"] = "query" if form["t-reads"] == "query" else "table"
        typed["key"] = [name.strip() for name in form.get("t-key", "").split(",") if name.strip()]
        for index, column in enumerate(table["columns"]):
            if f"c{index}-target" in form:
                _read_column(column, form, f"c{index}-")
        if typed["source_table"] != table["source_table"]:
            table["columns"], table["suggested"] = [], table.get("suggested", {})
            typed["split_key"] = typed["cursor"] = table["suggested"]["split_key"] = ""
        table |= typed


def table_spec(table: Values) -> Values:
    """A draft's table as `TableSerializer` takes it."""
    spec = {name: table[name] for name in ("id", *TABLE_SETTINGS)}
    unused = ("source_schema", "source_table", "where", "split_key")
    spec |= dict.fromkeys(unused if table["reads"] == "query" else ("query",), "")
    if table["mode"] != Mode.UPSERT:
        spec["key"] = []
    if table["mode"] == Mode.REPLACE:
        spec["cursor"] = ""
    if not spec["cursor"]:
        spec["look_back"] = None
    columns = table["columns"]
    if table.get("by_name") and all(map(is_untouched, columns)):
        columns = []
    return spec | {"columns": list(map(column_spec, columns))}


def column_spec(column: Mapping[str, Any]) -> Values:
    return {name: column[name] for name in _COLUMN_SETTINGS}


def is_untouched(column: Values) -> bool:
    as_suggested = column.get("suggested", {}).get("target") == column["target"]
    return column["origin"] == Origin.COLUMN and as_suggested and not column["transforms"]


def _read_column(column: Values, form: Mapping[str, str], prefix: str) -> None:
    target = form[f"{prefix}target"]
    if column["origin"] != Origin.COLUMN:
        column["source"] = form.get(f"{prefix}source", "")
    elif f"{prefix}copy" not in form:
        # Typing a name into a column that was left out brings it back.
        target = "" if column["target"] else target
    elif not target and not column["target"]:
        target = column["source"]
    column["target"] = target
    for step, transform in enumerate(column["transforms"]):
        name = form.get(f"{prefix}t{step}", transform["name"])
        keys = takewhile(form.__contains__, (f"{prefix}t{step}-{index}" for index in count()))
        transform["arguments"] = [form[key] for key in keys]
        if name != transform["name"] and name in TRANSFORMERS:
            transform.update(_example(name))


def _example(name: str) -> Values:
    return {"name": name, "arguments": [item.example for item in TRANSFORMERS[name].arguments]}
