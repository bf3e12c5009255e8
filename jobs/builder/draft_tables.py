"""A table of a draft: its settings as they are drawn, and the user's choices among them.

| Key | Meaning |
|---|---|
| `chosen`, `chosen_on` | The choices, and for those that name a column, its source |
| `schemas` | For each end, the schema that it had with each datasource |
| `set_aside` | The columns of other sources for which something was chosen |
| `by_name` | It has no list of columns until one is touched |
| `saved_place`, `reported` | Its source in the saved job, and the new columns found there |
"""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from common.controls import typed_values
from engine.plans import Deletes, Mode, Origin
from jobs.builder.choices import Values, choose, suggest
from jobs.builder.draft_columns import (
    column_settings,
    is_undecided,
    is_untouched,
    new_column,
    read_column,
    saved_column,
)
from jobs.models import TableMapping
from jobs.serializers.fields import plain
from jobs.serializers.patterns import NOT_IN_PATTERNS, PATTERN_KEYS
from jobs.serializers.tables import PatternSerializer, TableSerializer
from jobs.spec import TABLE_SETTINGS, TableSpec, names_of
from jobs.versions.table_identity import is_added

_COLUMN_NAMES = ("split_key", "cursor")
_NO_PATTERN = dict.fromkeys(PATTERN_KEYS, "") | {"suggest_cursors": False}
_SUGGESTED = ("target_table", "mode", "max_shrink", *_COLUMN_NAMES)


def new_table(**given: Any) -> Values:
    table: Values = plain(TableSpec()) | _NO_PATTERN
    reads = next((name for name in ("pattern", "query") if given.get(name)), "table")
    table |= {"reads": reads, "set_aside": []}
    table |= {"chosen": {}, "chosen_on": {}, "schemas": {"source": {}, "target": {}}}
    return table | {"by_name": False, "saved_place": "", "reported": []} | given


def chosen_table(settings: Mapping[str, Any], source: str) -> Values:
    """What was saved or picked is a choice, even if it is the one that would be suggested."""
    table = new_table(**settings, by_name=True)
    table["chosen"] = {name: table[name] for name in _SUGGESTED}
    if table["mode"] != Mode.REPLACE and table["max_shrink"] is None:
        # Should it become a replace, that is a new one.
        del table["chosen"]["max_shrink"]
    table["chosen_on"] = dict.fromkeys(_COLUMN_NAMES, place_of(table, source))
    return table


def saved_table(saved: Mapping[str, Any], mapping: TableMapping, source: str) -> Values:
    table = chosen_table(saved, source)
    place = table["saved_place"] = place_of(table, source)
    table["columns"] = [saved_column(each, at, place) for at, each in enumerate(saved["columns"])]
    # Looking at a table that is matched by name must not fix its columns.
    table["by_name"] = all(map(_is_load_time, saved["columns"]))
    table["reported"] = mapping.new_columns + mapping.columns_to_add
    return table


def decide_new_columns(table: Values, *, copy: bool) -> None:
    """For those that the last run found unmapped."""
    known = {column["source"] for column in table["columns"]}
    for name in table["reported"]:
        if name not in known:
            column = new_column(Origin.COLUMN.value, name, table["saved_place"], copy=copy)
            table["columns"].append(column | {"target": name if copy else ""})


def place_of(table: Values, source: str) -> str:
    """What the table reads. A query or a pattern is the same one however it is edited."""
    names = [table["source_schema"], table["source_table"]] if table["reads"] == "table" else []
    return repr([source, *names])


def read_table(table: Values, form: Mapping[str, str], source: str) -> None:
    """`source` is the datasource with which the form was drawn."""
    names = [name for name in TABLE_SETTINGS if name != "key"]
    typed = typed_values(TableSerializer(), names, form, "t-")
    typed |= typed_values(PatternSerializer(), PATTERN_KEYS, form, "t-")
    typed["reads"] = form["t-reads"] if form["t-reads"] in ("query", "pattern") else "table"
    typed["key"] = [name.strip() for name in form.get("t-key", "").split(",") if name.strip()]
    for index, column in enumerate(table["columns"]):
        if f"c{index}-target" in form:
            read_column(column, form, f"c{index}-")
    changed = choose(table, {name: typed[name] for name in _SUGGESTED})
    table |= typed
    table["chosen_on"] |= {
        name: place_of(table, source) for name in changed if name in _COLUMN_NAMES
    }


def suggest_column(
    table: Values, name: str, suggestion: str, place: str, columns: Collection[str]
) -> None:
    """A column that was chosen in another source does not apply to one that lacks it."""
    suggest(table, name, suggestion)
    if table[name] and table[name] not in columns and table["chosen_on"].get(name) != place:
        table[name] = suggestion


def switch_datasource(table: Values, end: str, before: str, now: str) -> bool:
    """Take the schema that the table last had there. False if it has never been there."""
    known, name = table["schemas"][end], f"{end}_schema"
    known[before] = table[name]
    table[name] = known.get(now, table[name])
    return now in known


def columns_to_add(table: Values, *, add_new_columns: bool) -> list[str]:
    """The source columns that a run would add to the target if the table were saved now."""
    copied = [
        each for each in table["columns"] if each["origin"] == Origin.COLUMN and each["target"]
    ]
    before = {each["source"] for each in copied if each.get("saved", {}).get("target")}
    names = (each["source"] for each in copied)
    return [name for name in names if is_added(name, before, table["reported"], add_new_columns)]


def table_settings(table: Values) -> Values:
    """As `TableSerializer` takes it."""
    settings = {name: table[name] for name in ("id", *TABLE_SETTINGS)}
    unused = ("source_schema", "source_table", "where", "split_key")
    settings |= dict.fromkeys(unused if table["reads"] == "query" else ("query",), "")
    if table["mode"] not in (Mode.UPSERT, Mode.MIRROR):
        settings["key"] = []
    if table["mode"] != Mode.MIRROR:
        settings["deletes"] = Deletes.REMOVE.value
    if table["mode"] not in (Mode.REPLACE, Mode.MIRROR):
        settings["max_shrink"] = None
    if table["mode"] == Mode.REPLACE:
        settings["cursor"] = ""
    if not settings["cursor"]:
        settings["look_back"] = None
    columns = table["columns"]
    if is_by_name(table) and all(is_untouched(each) or _is_load_time(each) for each in columns):
        columns = list(filter(_is_load_time, columns))
    elif table["id"] and any(column["target"] for column in columns):
        # Stored, they would be left out on purpose, and neither reported nor added by a run.
        columns = [column for column in columns if not is_undecided(column)]
    settings["columns"] = list(map(column_settings, columns))
    if table["reads"] != "pattern":
        return settings
    common = {name: settings[name] for name in settings if name not in NOT_IN_PATTERNS}
    affixes = ("target_prefix", "target_suffix") if table["target_table"] else ()
    return {name: table[name] for name in PATTERN_KEYS if name not in affixes} | common


def is_by_name(table: Values) -> bool:
    """A new mirror lists no columns until one is touched, or it would never get another."""
    return bool(table["by_name"] or (table["mode"] == Mode.MIRROR and not table["saved_place"]))


def _is_load_time(column: Values) -> bool:
    return bool(column["origin"] == Origin.LOADED_AT)


def unchecked_spec(table: Values) -> TableSpec:
    """Its texts and columns, valid or not. What was typed for a number or a choice is left out."""
    settings = {"id": None, "source_table": table["pattern"], "query": ""} | table_settings(table)
    kept = ("id", "cursor", "columns", *names_of(TableSpec, "takes_parameters"))
    return msgspec.convert({name: settings[name] for name in kept}, TableSpec)
