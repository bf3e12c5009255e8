"""What the user chose, kept apart from what the builder suggests.

A control shows the choice if there is one, and else the suggestion. Only the user's own edit makes
or changes a choice, so no passing state of the other controls can take one away.
"""

from collections.abc import Mapping
from typing import Any

Values = dict[str, Any]


def choose(values: Values, typed: Mapping[str, Any]) -> list[str]:
    """Take what differs from the values that were drawn for choices. Gives their names."""
    changed = [name for name in typed if typed[name] != values[name]]
    values["chosen"] |= {name: typed[name] for name in changed}
    values |= typed
    return changed


def suggest(values: Values, name: str, suggestion: str | None) -> None:
    values[name] = values["chosen"].get(name, suggestion)
