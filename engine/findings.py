"""One thing that Check has to say about a job."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine.messages import edited, from_json, gettext, to_json

type Level = Literal["error", "warning"]

# These values of a finding are Syncdeck's own words, and not a user's.
_MARKED_VALUES = ("hazard", "system")


@dataclass(frozen=True)
class Finding:
    """Kept with its template, so that each viewer reads it in their own language."""

    # With an error the run would fail; with a warning it may.
    level: Level
    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    # The target column and the job's table that it is about, if any.
    column: str = ""
    table: str = ""

    @classmethod
    def of(cls, cause: object, level: Level = "error", table: str = "") -> Finding:
        """From a sentence or an error."""
        return cls(level, "%(cause)s", {"cause": str(cause)}, table=table)

    @property
    def message(self) -> str:
        marked = {n: gettext(self.values[n]) for n in _MARKED_VALUES if self.values.get(n)}
        values = {name: from_json(value) for name, value in self.values.items()}
        return gettext(self.template) % (values | marked)

    def stored(self, scrub: Callable[[str], str]) -> dict[str, Any]:
        """As JSON, from which the class makes it again."""
        values = {
            name: to_json(edited(value, scrub)) if isinstance(value, str) else value
            for name, value in self.values.items()
        }
        return vars(self) | {"values": values}


def about(table: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, table=table) for finding in findings]
