"""One row for each parameter that a job's texts mention: a default, or a time or id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from common.controls import Control
from common.validation import sentences
from jobs.parameters.values import find_parameters
from jobs.parameters.variables import IDS, Value, Variables
from jobs.raw_json.masks import MASK, is_secret_name

_BLANK = {"offset": "", "format": ""}
_SECRET_NAMES = "secret_parameters"


@dataclass(frozen=True)
class ParameterRow:
    name: str
    # As the job's text spells it.
    spelling: str
    controls: list[Control]
    # What a variable would be now.
    example: str


def typed_parameters(form: Mapping[str, str], text: str) -> tuple[dict[str, str], Variables]:
    """The defaults and the variables of the parameters that `text` still has."""
    defaults, variables = {}, {}
    for name in (parameter.name for parameter in find_parameters(text, {})):
        if value := form.get(f"v-{name}"):
            details = {key: form.get(f"{key}-{name}", "").strip() for key in _BLANK}
            variable = {"value": value, **(_BLANK if value in IDS else details)}
            if variable != {"value": name, **_BLANK}:
                variables[name] = variable
        elif form.get(f"p-{name}"):
            defaults[name] = form[f"p-{name}"]
    return defaults, variables


def kept_parameters(form: Mapping[str, str], rows: Sequence[ParameterRow]) -> dict[str, str]:
    """The form's fields for any parameter, also for one whose name is being retyped.

    A secret is never sent back, so only its mask is kept, and the names of those that are drawn.
    """
    secret, kept = form.get(_SECRET_NAMES, "").split(), {}
    for field, text in form.items():
        kind, _dash, name = field.partition("-")
        is_secret = kind == "p" and text != MASK and (field in secret or is_secret_name(name))
        if kind in ("v", "p", *_BLANK) and text and not is_secret:
            kept[field] = text
    drawn = (each.name for row in rows for each in row.controls if each.widget == "password")
    return kept | {_SECRET_NAMES: " ".join(drawn)}


def parameter_rows(
    text: str,
    defaults: Mapping[str, str],
    variables: Variables,
    *,
    chosen: Mapping[str, str],
    examples: Mapping[str, str],
    errors: Mapping[str, Any],
) -> list[ParameterRow]:
    """`chosen` is the posted form, which may ask for a default that is not typed yet."""
    rows = []
    for item in find_parameters(text, defaults, variables):
        name, variable = item.name, variables.get(item.name, {})
        implied = name if item.automatic and item.default is None else ""
        value = chosen.get(f"v-{name}", variable.get("value", implied))
        source = Control(f"v-{name}", _("Its value"), value, errors=sentences(errors.get(name)))
        drawn = [source.offer(Value.choices, _("Text"))]
        if not source.value:
            hint = _("Left as it is") if item.optional else _("Each run gives it")
            widget = "password" if item.secret else "text"
            default = item.default or ""
            drawn.append(Control(f"p-{name}", _("Default"), default, widget, placeholder=hint))
        elif source.value not in IDS:
            drawn += [
                Control(f"{key}-{name}", label, variable.get(key, ""), placeholder=example)
                for key, label, example in (
                    ("offset", _("Offset"), "-1d"),
                    ("format", _("Format"), "yyyy-MM-dd"),
                )
            ]
        spelling = f"${name}" if item.optional else f"${{{name}}}"
        is_shown = source.value and name not in defaults and not source.errors
        rows.append(ParameterRow(name, spelling, drawn, examples.get(name, "") if is_shown else ""))
    return rows
