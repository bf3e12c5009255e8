"""Each setting in turn gets each odd value, beside valid others, which fuzzing seldom reaches."""

from copy import deepcopy

import pytest

from common.yaml_text import Document
from import_export.apply import apply

ODD = [None, "", " ", "\0", "${", "%s{x}'", "x" * 600, "-1", "9" * 30, [], [None], [[]], {"\0": {}}]
TABLE = {
    "source_table": "orders",
    "mode": "upsert",
    "key": ["id"],
    "cursor": "id",
    "look_back": "1",
    "columns": [{"source": "id", "transforms": [{"name": "dx_substr", "arguments": ["0", "1"]}]}],
}
JOB = {
    "source": "sales-shop",
    "target": "sales-warehouse",
    "project": "sales",
    "after": ["sales-raw"],
    "parameters": {"a": "b"},
    "secrets": {},
    "raw_json": "",
    "variables": {"day": {"offset": "-1d", "format": "yyyy"}},
    "schedule": {"cron": "0 3 * * *", "time_zone": "UTC"},
    "tables": [TABLE],
}
ENTRIES = {
    "projects": {"description": "x", "defaults": {"timeout": "1"}},
    "datasources": {"url": "jdbc:sqlite:shop.db", "kind": "sqlite", "path": "", "project": "sales"},
    "jobs": JOB,
}


def spoilt(node):
    """Copies of it, each with one odd value somewhere inside."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        for value in (*ODD, *spoilt(node[key])):
            copy = deepcopy(node)
            copy[key] = value
            yield copy


@pytest.mark.parametrize("section", ENTRIES)
def test_an_odd_value_in_a_file_is_taken_or_named_and_never_crashes(world, section):
    def faults(entry):
        return apply(Document({section: {"x": entry}}, {(): 1}), dry_run=True).faults

    assert faults(ENTRIES[section]) == []
    found = [fault for entry in spoilt(ENTRIES[section]) for fault in faults(entry)]
    assert len(found) > len(ODD)
    assert all(fault.startswith(f"Line 1, {section}.x") for fault in found)
