"""Everything that the builder shows for a draft."""

from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any

from django.conf import settings as site
from django.utils.translation import gettext as _

from common.controls import Control, controls
from common.validation import sentences
from engine.plans import DEFAULT_SHRINK, DELETED_AT, SHARD, Mode
from jobs.builder.basics import BasicsPage
from jobs.builder.choices import suggest
from jobs.builder.columns import Row, draw_rows
from jobs.builder.draft import Draft
from jobs.builder.draft_tables import columns_to_add
from jobs.builder.losses import losses
from jobs.builder.patterns import written_tables
from jobs.builder.preview import Preview
from jobs.checks.inspection import Report, inspect
from jobs.choices import choices_of
from jobs.models import Job
from jobs.raw_json.masks import masked_json
from jobs.serializers.fields import changed_spec
from jobs.serializers.patterns import PATTERN_KEYS
from jobs.serializers.tables import PatternSerializer
from jobs.spec import COPY_SETTINGS, TableSpec, names_of
from jobs.versions.table_identity import mappings_for

_ADVANCED = {"engine", "jvm_memory", *COPY_SETTINGS} - {"source", "target"}
_MOST_LISTED = 50


class BuilderPage(BasicsPage):
    def __init__(self, draft: Draft, saved: Job | None) -> None:
        super().__init__(draft.basics, saved)
        self.draft = draft
        self.report: Report | None = None
        # What a save would drop, while it waits for the user to confirm that.
        self.losses: list[str] = []
        self._look_again()

    def _look_again(self) -> None:
        self.preview = Preview(self.draft, self.saved or Job(), self.spec, self.ends, self.values)
        self.errors |= self.preview.errors
        self.table_errors = self.preview.table_errors
        if self.draft.is_new:
            suggest(self.draft.settings, "engine", str(Report(hazards=self.preview.hazards).engine))

    @cached_property
    def text(self) -> str:
        return self.draft.text

    @property
    def has_ends(self) -> bool:
        return all(self.ends.values())

    def refuse(self, errors: Mapping[str, Any]) -> None:
        """Also opens the first table at fault."""
        tables = errors.get("tables", {})
        by_index = dict(enumerate(tables)) if isinstance(tables, list) else dict(tables)
        at_fault = {
            key: found for key, found in by_index.items() if found and isinstance(found, dict)
        }
        if at_fault and self.draft.current not in at_fault:
            self.draft.current = min(at_fault)
            self._look_again()
        self.table_errors |= at_fault.get(self.draft.current, {})
        super().refuse(errors if at_fault else {"non_field_errors": tables, **errors})

    def save_draft(self, confirmed: str) -> Job | None:
        """`confirmed` is the `losses_digest` of what the user has agreed to drop."""
        self.losses = (
            losses(written_tables(self.saved.spec), self.draft.table_specs) if self.saved else []
        )
        if self.losses and confirmed != self.losses_digest:
            return None
        self.losses = []
        return self.save(self.draft.submitted())

    @property
    def losses_digest(self) -> str:
        return sha256("\n".join(self.losses).encode()).hexdigest()[:16]

    def check(self) -> None:
        if serializer := self.validated(self.draft.submitted(named=True)):
            job = self.saved or Job()
            spec = changed_spec(job, serializer.validated_data)
            self.report = inspect(job, spec, mappings_for(job, spec, rematch=True))

    @property
    def shown_json(self) -> str:
        job = self.preview.portable or self.preview.own_json
        return masked_json(job) if job else ""

    @property
    def engine_control(self) -> Control:
        control = self.fields["engine"]
        control.help = "" if site.DATAX_HOME else _("DataX needs DATAX_HOME on the worker.")
        return control

    @property
    def verify_control(self) -> Control:
        control = self.fields["verify"]
        control.placeholder, control.suggestions = "0 4 * * *", ("@hourly", "@daily", "@weekly")
        return control

    @property
    def source_controls(self) -> list[Control]:
        """One for each source after the first."""
        first = self.fields["source"]
        choices = [each for each in first.choices if each[0]]
        return [
            Control(f"source-{index}", _("Further source"), name).offer(choices, _("None"))
            for index, name in enumerate(self.draft.more_sources)
        ]

    @cached_property
    def table_fields(self) -> dict[str, Control]:
        table, preview = self.draft.table, self.preview
        values = table | {"key": ", ".join(table["key"])}
        fields = controls(preview.serializer, values, self.table_errors, "t-")
        of_pattern = controls(PatternSerializer(), values, self.table_errors, "t-")
        fields |= {name: of_pattern[name] for name in PATTERN_KEYS}
        fields["pattern"].placeholder = "orders_*, dim_*"
        if table["reads"] == "pattern":
            fields["target_table"].label = _("Merge them into one table")
            fields["target_table"].help = _("If empty, each table has a target of its own.")
        self._offer_schemas(fields)
        for end, (_schemas, tables) in preview.catalogs.items():
            fields[f"{end}_table"].suggestions = tables
        fields["source_table"].placeholder = _("Pick or type a name")
        fields["where"].placeholder = "status = 'paid'"
        fields["split_key"].suggestions = [column.name for column in preview.source_columns or ()]
        keyed = preview.target_table or preview.created
        fields["key"].label = _("Key") if table["mode"] == Mode.MIRROR else _("Upsert key")
        fields["key"].help = _("Target columns, with commas between. Empty means the table's key.")
        fields["key"].placeholder = ", ".join(keyed.keys[0]) if keyed and keyed.keys else ""
        fields["max_shrink"].placeholder = str(DEFAULT_SHRINK) * (table["mode"] == Mode.MIRROR)
        fields["cursor"].offer(self._cursors(), _("None: copy all rows"))
        return fields

    def _cursors(self) -> list[tuple[str, str]]:
        best = self.preview.suggested_cursor
        first = [(best, _("%(column)s (suggested)") % {"column": best})] if best else []
        return first + [(name, name) for name in self.preview.cursors if name != best]

    @cached_property
    def picker_fields(self) -> dict[str, Control]:
        assert self.draft.picker
        fields = self.draft.picker.controls(self._target_modes)
        self._offer_schemas(fields)
        return fields

    def _offer_schemas(self, fields: Mapping[str, Control]) -> None:
        for end, (schemas, _tables) in self.preview.catalogs.items():
            default = schemas[0] if schemas and schemas[0] else _("Default")
            control = fields[f"{end}_schema"].offer_names(schemas[1:], default)
            control.errors = sentences(self.table_errors.get(f"{end}_schema"))

    @cached_property
    def rows(self) -> list[Row]:
        source, target = self.preview.source_columns, self.preview.target_types
        added = columns_to_add(self.draft.table, add_new_columns=self.spec.add_new_columns)
        return draw_rows(self.draft.table, source, target, added, strict=self.refused)

    @property
    def _target_modes(self) -> tuple[Mode, ...]:
        assert self.ends["target"]
        return self.ends["target"].system.modes

    @property
    def column_errors(self) -> list[str]:
        beside_rows = {error for row in self.rows for error in row.errors}
        found = sentences(self.table_errors.get("columns"))
        return [error for error in found if error not in beside_rows]

    @property
    def unfilled_columns(self) -> list[str]:
        filled = {column["target"] for column in self.draft.table["columns"]} | {SHARD, DELETED_AT}
        columns = self.preview.target_table.columns if self.preview.target_table else ()
        return [column.name for column in columns if column.name not in filled]

    @property
    def modes(self) -> list[tuple[str, str, str]]:
        effects = {
            Mode.MIRROR: _("Keep equal, deletes included"),
            Mode.APPEND: _("Add to what is there"),
            Mode.REPLACE: _("Swap all rows at once"),
            Mode.UPSERT: _("Update or add, by key"),
        }
        offered = {*self._target_modes, self.draft.table["mode"]}
        return [(mode.value, str(mode.label), effects[mode]) for mode in effects if mode in offered]

    @cached_property
    def sqlless(self) -> dict[str, bool]:
        """For each end, whether its SQL controls are of no use."""
        return {name: bool(end and not end.system.speaks_sql) for name, end in self.ends.items()}

    @property
    def plain_ends(self) -> dict[str, bool]:
        """For each end, whether it has no schemas to choose between."""
        return {end: len(schemas) < 2 for end, (schemas, _tables) in self.preview.catalogs.items()}

    @cached_property
    def table_list(self) -> dict[str, Any]:
        """The job's tables that fit the search. Of very many, those around the open one."""
        search, labels, found = self.draft.search, dict(choices_of(Mode)), self.draft.found_tables()
        fitting = [(index, table, labels.get(table["mode"], "")) for index, table in found.items()]
        first = 0 if search else self.draft.current // _MOST_LISTED * _MOST_LISTED
        shown = fitting[first : first + _MOST_LISTED]
        return {
            "search": search,
            "rows": shown,
            "found": len(found),
            "unlisted": len(found) - len(shown),
        }

    @property
    def advanced_has_errors(self) -> bool:
        of_table = self.table_errors.keys() & names_of(TableSpec, "advanced")
        return bool(of_table or self.errors.keys() & _ADVANCED)

    @property
    def steered_from_datax(self) -> bool:
        return bool(site.DATAX_HOME and self.preview.hazards and self.draft.engine_is_suggested)
