"""A job's tables as they are written: with patterns, and once for all of its sources."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Deletes, Mode
from jobs.plans.expansion import Entry, entries_of, entry_places, no_match
from jobs.plans.patterns import matching_tables, suggest_tables
from jobs.serializers.fields import plain_table
from jobs.spec import JobSpec, PatternSpec, TableSpec
from jobs.versions.references import ends_of

type Settings = dict[str, Any]

PATTERN_KEYS = ("pattern", "exclude", "target_prefix", "target_suffix", "suggest_cursors")
# A pattern has every other setting of a table.
NOT_IN_PATTERNS = ("id", "source_table", "query")
_UNNOTED: Settings = {"new_columns": [], "swept_at": None, "paused": None}
_OF_MEMBERS = ("id", "source_table", "target_table", "shard")


def plain_entry(entry: Entry) -> Settings:
    """As `TableSerializer` takes it."""
    if isinstance(entry, TableSpec):
        return plain_table(entry)
    common = {k: v for k, v in plain_table(entry.table).items() if k not in NOT_IN_PATTERNS}
    return {name: getattr(entry, name) for name in PATTERN_KEYS} | common


def plain_entries(spec: JobSpec) -> list[Settings]:
    return list(map(plain_entry, entries_of(spec)))


def shown_entries(spec: JobSpec, noted: Mapping[int | None, Settings]) -> list[Settings]:
    """With what runs have noted of each table. An entry that stands for several lists them."""
    entries: list[Settings] = [entry | _UNNOTED | {"members": []} for entry in plain_entries(spec)]
    for table, place in zip(spec.tables, entry_places(spec), strict=True):
        facts = noted.get(table.id, {})
        if spec.more_sources or table.pattern_number is not None:
            entries[place]["members"].append({n: getattr(table, n) for n in _OF_MEMBERS} | facts)
        else:
            entries[place] |= facts
    return entries


def by_entry(spec: JobSpec, problems: Mapping[str, Any]) -> dict[str, Any]:
    """A serializer's errors, with those of each table put on the entry that it comes from."""
    if not isinstance(by_table := problems.get("tables"), Mapping):
        return dict(problems)
    places, found = entry_places(spec), dict[int, Settings]()
    for index, each in by_table.items():
        found[places[index]] = each | found.get(places[index], {})
    return {**problems, "tables": found}


def entries_from(spec: JobSpec, given: Sequence[Settings]) -> list[Entry]:
    """A mirror's pattern is kept, as is one of shards. Any other stands for what matches now."""
    taken = {(each.get("source_schema", ""), each.get("source_table")) for each in given}
    entries, (datasource, target, *_more) = list[Entry](), ends_of(spec)
    with datasource.connect() as source:
        for entry in given:
            if "pattern" not in entry:
                entries.append(msgspec.convert(entry, TableSpec))
                continue
            own = {name: entry[name] for name in PATTERN_KEYS}
            common = {name: entry[name] for name in entry.keys() - own.keys()}
            if spec.source_labels or common.get("target_table") or entry["mode"] == Mode.MIRROR:
                usual = Mode.MIRROR if Mode.MIRROR in target.system.modes else Mode.APPEND
                table = msgspec.convert(common | {"mode": entry["mode"] or usual}, TableSpec)
                entries.append(PatternSpec(**own, table=table))
                continue
            is_flagged = entry.get("deletes") == Deletes.FLAG
            needs_mode = is_flagged or entry.get("cursor") or entry.get("max_shrink") is not None
            if needs_mode and not entry["mode"]:
                message = _("Give %(pattern)s a mode, since its settings do not suit every one.")
                raise SyncError(message % {"pattern": entry["pattern"]})
            schema, pattern = entry.get("source_schema", ""), own.pop("pattern")
            if not (names := matching_tables(source, schema, pattern, own.pop("exclude"))):
                raise no_match(datasource, pattern)
            names = [name for name in names if (schema, name) not in taken]
            taken |= {(schema, name) for name in names}
            options = {"source_schema": schema, "mode": entry["mode"], "target": target.system}
            said = {name: value for name, value in common.items() if value != ""}
            suggested = suggest_tables(source, names, **own, **options)
            entries += (msgspec.convert(each | said, TableSpec) for each in suggested)
    return entries
