"""The column mapping of the open table, as it is drawn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from common.controls import Control
from common.validation import sentences
from engine.plans import Mode, Origin
from engine.schema import Column
from engine.transformers import TRANSFORMERS
from jobs.builder.choices import Values
from jobs.builder.draft_columns import column_settings, is_untouched
from jobs.serializers.tables import ColumnSerializer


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
    # The target lacks it, and the next run adds it.
    is_added: bool = False
    comment: str = ""

    @property
    def label(self) -> str:
        origin = Origin(self.column["origin"])
        return str(self.column["source"] if origin == Origin.COLUMN else origin.label)


def draw_rows(
    table: Values,
    source: Sequence[Column] | None,
    target_types: Mapping[str, str] | None,
    added: Collection[str],
    *,
    strict: bool,
) -> list[Row]:
    """A run adds the `added` source columns. `strict` also complains of what is not filled in."""
    source_types = {column.name: str(column.type) for column in source or ()}
    comments = {column.name: column.comment for column in source or ()}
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
            comment=comments.get(column["source"], "") if is_column else "",
        )
        if (strict or name) and not is_untouched(column):
            row.errors += _faults(validator, column)
        if row.vanished:
            row.errors.append(_("The source has no such column."))
        if target_types and name and name not in target_types:
            row.is_added = table["mode"] == Mode.MIRROR or (is_column and column["source"] in added)
            if not row.is_added:
                row.errors.append(_("The target has no column %(name)s.") % {"name": name})
        rows.append(row)
    return rows


def _faults(validator: ColumnSerializer, column: Values) -> list[str]:
    try:
        validator.run_validation(column_settings(column))
    except ValidationError as error:
        return sentences(error.detail)
    return []


def _transform_controls(name: str, transform: Values) -> list[Control]:
    labels = [(key, _(transformer.label)) for key, transformer in TRANSFORMERS.items()]
    drawn = [Control(name, _("Transformer"), transform["name"]).offer(labels)]
    known = TRANSFORMERS.get(transform["name"])
    pairs = zip(known.arguments if known else (), transform["arguments"], strict=False)
    for index, (argument, value) in enumerate(pairs):
        drawn.append(Control(f"{name}-{index}", _(argument.label), value))
        if argument.choices:
            drawn[-1].offer_names(argument.choices)
    return drawn
