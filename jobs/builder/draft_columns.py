"""The columns of a draft's table, each with the user's choices for it.

| Key | Meaning |
|---|---|
| `chosen` | `copy`, `target`, `type` and `as_written`, if the user has said so |
| `suggested` | The target that it has where they have not |
| `place` | The source in which it was first seen |
| `saved` | Its `position` and `target` in the saved job, if it is there |
"""

from collections.abc import Mapping, Sequence
from typing import Any

from common.controls import numbered
from engine.plans import Origin
from engine.transformers import TRANSFORMERS
from jobs.builder.choices import Values

_SETTINGS = ("origin", "source", "target", "transforms")
# A page that was drawn before an upgrade lacks them.
_TYPE_SETTINGS = {"type": "", "as_written": False}


def new_column(origin: str, source: str = "", place: str = "", **chosen: Any) -> Values:
    column = {"origin": origin, "source": source, "target": "", "transforms": []}
    return column | {"chosen": chosen, "suggested": "", "place": place}


def saved_column(saved: Mapping[str, Any], position: int, place: str) -> Values:
    target = saved["target"]
    chosen = {"copy": True, "target": target} if target else {"copy": False}
    if any(map(saved.get, _TYPE_SETTINGS)):
        chosen |= _type_settings(saved)
    column = new_column(saved["origin"], place=place, **chosen) | column_settings(saved)
    return column | {"saved": {"position": position, "target": target}}


def column_settings(column: Mapping[str, Any]) -> Values:
    return {name: column[name] for name in _SETTINGS} | _type_settings(column)


def _type_settings(column: Mapping[str, Any]) -> Values:
    return {name: column.get(name, usual) for name, usual in _TYPE_SETTINGS.items()}


def is_untouched(column: Values) -> bool:
    as_suggested = column["suggested"] == column["target"] and column["chosen"].get("copy", True)
    is_plain = not any(map(column.get, ("transforms", *_TYPE_SETTINGS)))
    return column["origin"] == Origin.COLUMN and as_suggested and is_plain


def is_undecided(column: Values) -> bool:
    """Nothing is suggested for it, and the user has not said that it stays out."""
    return not column["target"] and not _has_choice(column)


def read_column(column: Values, form: Mapping[str, str], prefix: str) -> None:
    drawn, typed, chosen = column["target"], form[f"{prefix}target"], column["chosen"]
    if typed != drawn:
        # Spaces around a typed name are a slip. A real column that has them is only ever drawn.
        typed = typed.strip()
    if column["origin"] != Origin.COLUMN:
        column["source"], column["target"] = form.get(f"{prefix}source", ""), typed
    else:
        # Typing a name brings back a column that was left out, and erasing it leaves it out.
        if typed != drawn:
            chosen |= {"copy": bool(typed), "target": typed}
        if (is_ticked := f"{prefix}copy" in form) != bool(drawn):
            chosen["copy"] = is_ticked
        column["target"] = _target_of(column)
    if f"{prefix}type" in form:
        given: Values = {
            "type": form[f"{prefix}type"].strip(),
            "as_written": f"{prefix}as-written" in form,
        }
        if given != _type_settings(column):
            # Erasing the type is how to keep the text.
            given["as_written"] &= bool(given["type"] or not column.get("type"))
            chosen |= given
            column |= given
    for step, transform in enumerate(column["transforms"]):
        name = form.get(f"{prefix}t{step}", transform["name"])
        transform["arguments"] = numbered(form, f"{prefix}t{step}-")
        if name != transform["name"] and name in TRANSFORMERS:
            transform.update(example_transform(name))


def example_transform(name: str) -> Values:
    return {"name": name, "arguments": [item.example for item in TRANSFORMERS[name].arguments]}


def follow_source(table: Values, place: str, names: Sequence[str]) -> None:
    """Show this source's columns. The choices for another's are set aside until it is back."""
    columns = table["columns"] + table["set_aside"]
    known = {column["source"] for column in columns if column["origin"] == Origin.COLUMN}
    columns += [new_column(Origin.COLUMN.value, name, place) for name in names if name not in known]
    positions = {name: position for position, name in enumerate(names)}

    def order(column: Values) -> tuple[int, int]:
        if "saved" in column:
            return 0, column["saved"]["position"]
        is_column = column["origin"] == Origin.COLUMN
        return (1, positions.get(column["source"], len(names))) if is_column else (2, 0)

    table["columns"], table["set_aside"] = [], []
    for column in sorted(columns, key=order):
        # One that has gone from its own source stays, so that the user sees what has gone.
        has_vanished = column["place"] == place and column["target"] and _has_choice(column)
        if column["origin"] != Origin.COLUMN or column["source"] in positions or has_vanished:
            table["columns"].append(column)
        elif _has_choice(column):
            table["set_aside"].append(column)


def suggest_targets(columns: Sequence[Values], matches: Mapping[str, str]) -> None:
    """`matches` has a target, or an empty one, for each column of the source."""
    taken = {
        column["target"] if column["origin"] != Origin.COLUMN else column["chosen"].get("target")
        for column in columns
        if column["chosen"].get("copy", True)
    }
    for column in columns:
        if column["origin"] == Origin.COLUMN:
            match = matches.get(column["source"], column["suggested"])
            is_taken = match in taken and match != column["chosen"].get("target")
            column["suggested"] = "" if is_taken else match
            column["target"] = _target_of(column)


def suggest_types(columns: Sequence[Values], types: Mapping[str, str], *, is_file: bool) -> None:
    """`types` go by the source's columns, and were found from their values as they are written."""
    for column in columns:
        is_plain = (
            column["origin"] == Origin.COLUMN and column["target"] and not column["transforms"]
        )
        suggested = types.get(column["source"], "") if is_plain else ""
        column["type"] = column["chosen"].get("type", suggested)
        column["as_written"] = is_file and column["chosen"].get("as_written", bool(suggested))


def _target_of(column: Values) -> str:
    copy, target = column["chosen"].get("copy"), column["chosen"].get("target")
    if copy is None:
        return str(column["suggested"])
    return str(target or column["suggested"] or column["source"]) if copy else ""


def _has_choice(column: Values) -> bool:
    return bool(column["origin"] != Origin.COLUMN or column["chosen"] or column["transforms"])
