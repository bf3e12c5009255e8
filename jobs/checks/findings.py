"""One thing that Check has to say about a job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from engine import checks

# These values of a finding are Syncdeck's own words, and not a user's.
_MARKED_VALUES = ("hazard", "system")


@dataclass(frozen=True)
class Finding:
    """Kept with its template, so that each viewer reads it in their own language."""

    level: str
    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    table: str = ""
    column: str = ""

    @property
    def message(self) -> str:
        marked = {name: _(self.values[name]) for name in _MARKED_VALUES if self.values.get(name)}
        return _(self.template) % {**self.values, **marked}


def adopt(findings: Iterable[checks.Finding], table: str = "") -> list[Finding]:
    return [
        Finding(item.level, item.template, dict(item.values), table, item.column)
        for item in findings
    ]
