"""Adding many tables at once, by ticks or by a pattern."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from django.utils.translation import gettext as _

from common.controls import Control
from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.plans import Mode
from jobs.builder.choices import Values
from jobs.choices import choices_of
from jobs.plans.patterns import matching_tables

_PREFIX, _TICK = "pick-", "tick-"
_SEARCH = ("source_schema", "pattern", "exclude")
_NAMING = ("target_schema", "target_prefix", "target_suffix")
_TEXTS = (*_SEARCH, *_NAMING, "mode", "suggest_cursors", "keep", "target_table")


@dataclass
class Picker:
    values: dict[str, str]
    # None stands for all that are offered.
    ticked: set[str] | None = field(default_factory=set)
    # The user has asked to add what is ticked.
    done: bool = False
    # The tables that match and are not in the job yet.
    offered: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, table: Values) -> Self:
        schemas = {name: table[name] for name in ("source_schema", "target_schema")}
        return cls(dict.fromkeys(_TEXTS, "") | schemas)

    @classmethod
    def from_form(cls, form: Mapping[str, str], before: Mapping[str, str]) -> Self:
        values = {name: form.get(_PREFIX + name, "").replace("\0", "").strip() for name in _TEXTS}
        if all(values[name] == before[name] for name in _SEARCH):
            return cls(values, {key.removeprefix(_TICK) for key in form if key.startswith(_TICK)})
        return cls(values, None if values["pattern"] or values["exclude"] else set())

    @property
    def pattern(self) -> str:
        terms = self.values["pattern"].replace("，", ",").split(",")
        # A plain word is a search, so that the list narrows as it is typed.
        words = [term.strip() for term in terms if term.strip()] or ["*"]
        return ",".join(word if {"*", "?"} & set(word) else f"*{word}*" for word in words)

    @property
    def keeps_pattern(self) -> bool:
        return bool(self.values["keep"] or self.values["target_table"])

    def pattern_entry(self, modes: Sequence[str]) -> Values:
        """What is not ticked is excluded by name."""
        values, usual = self.values, Mode.MIRROR if Mode.MIRROR in modes else Mode.APPEND
        mode = values["mode"] or usual.value
        if mode != Mode.MIRROR and not values["target_table"]:
            raise SyncError(_("A pattern is kept only for mirrors, or for tables that are merged."))
        unticked = sorted({*self.offered} - {*self.chosen})
        return {name: values[name] for name in ("source_schema", "target_table", *_NAMING)} | {
            "pattern": self.pattern,
            "exclude": ", ".join(filter(None, (values["exclude"], *unticked))),
            "mode": mode,
            "suggest_cursors": bool(values["suggest_cursors"]),
        }

    def look(self, source: Connector, tables: Sequence[Values]) -> None:
        schema, pattern = self.values["source_schema"], self.pattern
        taken = {table["source_table"] for table in tables if table["source_schema"] == schema}
        matching = matching_tables(source, schema, pattern, self.values["exclude"])
        self.offered = [name for name in matching if name not in taken]

    @property
    def chosen(self) -> list[str]:
        return [name for name in self.offered if self.ticked is None or name in self.ticked]

    @property
    def boxes(self) -> list[tuple[str, bool]]:
        chosen = set(self.chosen)
        return [(name, name in chosen) for name in self.offered]

    def target_of(self, stem: str) -> str:
        return f"{self.values['target_prefix']}{stem}{self.values['target_suffix']}"

    @property
    def renames(self) -> bool:
        same_schema = self.values["source_schema"] == self.values["target_schema"]
        return bool(self.target_of("") or self.values["target_table"]) or not same_schema

    def controls(self, modes: Sequence[str]) -> dict[str, Control]:
        texts = {
            "source_schema": (_("Source schema"), ""),
            "pattern": (_("Search, or give patterns"), "order_*, dim_*"),
            "exclude": (_("Except"), "*_old, tmp_*"),
            "target_schema": (_("Target schema"), ""),
            "target_prefix": (_("Prefix for the targets"), "ods_"),
            "target_suffix": (_("Suffix for the targets"), ""),
            "mode": (_("Mode"), ""),
            "target_table": (_("Merge them into one table"), "orders"),
            "keep": (_("Keep the pattern, so that new tables join"), ""),
            "suggest_cursors": (_("Copy only new and changed rows where a table has a cursor"), ""),
        }
        fields = {
            name: Control(_PREFIX + name, label, self.values[name], placeholder=example)
            for name, (label, example) in texts.items()
        }
        offered = choices_of(mode for mode in Mode if mode in modes)
        fields["mode"].offer(
            offered,
            _("Mirror if new or empty, else upsert or replace")
            if Mode.MIRROR in modes
            else _("Replace"),
        )
        fields["suggest_cursors"].widget = fields["keep"].widget = "checkbox"
        return fields
