"""The fields of a spec, from which the API, job files and forms take theirs."""

from dataclasses import field, fields
from typing import Any

type Options = dict[str, Any]

LARGEST = 2**31 - 1
COUNT: Options = {"min_value": 1, "max_value": LARGEST}
SECONDS: Options = {"min_value": 1, "max_value": 366 * 86_400}
NAME: Options = {"max_length": 500, "takes_parameters": True}
SQL: Options = {"style": {"base_template": "textarea.html"}, "takes_parameters": True}


def setting[T](default: T, label: str, hint: str = "", **options: Any) -> T:
    """A field from which the API, job files and forms take theirs.

    `takes_parameters` says that `${name}` is filled in there, and `advanced` that the builder has
    it in its closed panel. The other options go to its validation.
    """
    return field(default=default, metadata={"label": label, "help_text": hint, **options})


def names_of(group: Any, having: str = "") -> tuple[str, ...]:
    """The settings of one of these classes, or those with that option."""
    return tuple(each.name for each in fields(group) if not having or having in each.metadata)
