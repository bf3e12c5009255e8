"""The column mapping of the open table: kept in step with both schemas, and drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from common.controls import Control
from common.validation import sentences
from engine.schema import Column, Table
from engine.transformers import TRANSFORMERS
from jobs.builder.basics import Values
from jobs.builder.draft import column_spec, is_untouched, new_column, suggest
from jobs.models import Origin
from jobs.planning import match_by_name
from jobs.table_serializers import ColumnSerializer


@dataclass
class Row:
    """One line of the mapping, as the template draws it."""

    column: Values
    source_type: str
    target_type: str
    # The source has no such column.
    vanished: bool
    # For each transformer, the control of its name and then those of its arguments.
    transforms: list[list[Control]]
    errors: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        origin = Origin(self.column["origin"])
        return str(self.column["source"] if origin == Origin.COLUMN else origin.label)


def reconcile(
    table: Values, source: Sequence[Column], target: Table | None, usual_name: Callable[[str], str]
) -> None:
    """Follow the source's columns and match them by name, without undoing what the user chose."""
    names = [column.name for column in source]
    columns = [item for item in table["columns"] if item["source"] in names or _stays(item)]
    known = {column["source"] for column in columns if column["origin"] == Origin.COLUMN}
    columns += [new_column(Origin.COLUMN.value, name) for name in names if name not in known]
    matches = match_by_name(names, target) if target else {name: usual_name(name) for name in names}
    chosen = {column["target"] for column in columns if not _follows(column)}
    for column in columns:
        if column["origin"] == Origin.COLUMN:
            match = matches.get(column["source"], "")
            suggest(column, "target", "" if match in chosen and _follows(column) else match)
    table["columns"] = columns


def draw_rows(
    table: Values,
    source: Sequence[Column] | None,
    target_types: Mapping[str, str] | None,
    *,
    strict: bool,
) -> list[Row]:
    """`strict` also complains of what is not filled in yet."""
    source_types = {column.name: str(column.type) for column in source or ()}
    rows, validator = [], ColumnSerializer()
    for index, column in enumerate(table["columns"]):
        is_column, name = column["origin"] == Origin.COLUMN, column["target"]
        row = Row(
            column,
            source_types.get(column["source"], "") if is_column else "",
            (target_types or {}).get(name, ""),
            vanished=is_column and source is not None and column["source"] not in source_types,
            transforms=[
                _transform_controls(f"c{index}-t{step}", transform)
                for step, transform in enumerate(column["transforms"])
            ],
        )
        if (strict or name) and not is_untouched(column):
            row.errors += _faults(validator, column)
        if row.vanished:
            row.errors.append(_("The source has no such column."))
        if target_types and name and name not in target_types:
            row.errors.append(_("The target has no column %(name)s.") % {"name": name})
        rows.append(row)
    return rows


def _faults(validator: ColumnSerializer, column: Values) -> list[str]:
    try:
        validator.run_validation(column_spec(column))
    except ValidationError as error:
        return sentences(error.detail)
    return []


def _stays(column: Values) -> bool:
    """Whether it outlives its source column, so that the user sees what has gone."""
    return column["origin"] != Origin.COLUMN or bool(column["target"] and not is_untouched(column))


def _follows(column: Values) -> bool:
    return bool(column.get("suggested", {}).get("target") == column["target"])


def _transform_controls(name: str, transform: Values) -> list[Control]:
    choice = Control(name, _("Transformer"), transform["name"])
    choice.offer([(key, _(transformer.label)) for key, transformer in TRANSFORMERS.items()])
    drawn = [choice]
    known = TRANSFORMERS.get(transform["name"])
    pairs = zip(known.arguments if known else (), transform["arguments"], strict=False)
    for index, (argument, value) in enumerate(pairs):
        drawn.append(Control(f"{name}-{index}", _(argument.label), value))
        if argument.choices:
            drawn[-1].offer([(choice, choice) for choice in argument.choices])
    return drawn
