"""One thing that Check has to say about a job."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from hashlib import sha256
from typing import Any, Literal

from engine.messages import edited, from_json, gettext, gettext_noop, to_json
from engine.schema import TableName

type Level = Literal["error", "warning"]

# These values of a finding are Syncdeck's own words, and not a user's.
_MARKED_VALUES = ("hazard", "system")


class CureKind(StrEnum):
    WIDEN = "widen"
    ADD_COLUMN = "add_column"
    ADD_KEY = "add_key"
    # Only an administrator can.
    GRANT = "grant"


_CURE_LABELS = {
    CureKind.WIDEN: gettext_noop("Widen"),
    CureKind.ADD_COLUMN: gettext_noop("Add the column"),
    CureKind.ADD_KEY: gettext_noop("Add the key"),
}


@dataclass(frozen=True)
class Cure:
    """Statements for the target, after which a finding no longer holds."""

    kind: CureKind
    statements: tuple[str, ...]
    # The table that they alter. It is not stored, as only a cure that was just found is applied.
    table: TableName | None = None
    # The target's own account has the right to run them.
    may_apply: bool = False

    @property
    def sql(self) -> str:
        return "\n".join(f"{statement};" for statement in self.statements)

    @property
    def id(self) -> str:
        """It stands for exactly this SQL, so that nothing runs but what someone has seen."""
        return sha256(self.sql.encode()).hexdigest()[:32]

    @property
    def label(self) -> str:
        return gettext(_CURE_LABELS.get(self.kind, ""))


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
    cure: Cure | None = None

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
        """As JSON, from which `restored` makes it again."""
        values = {
            name: to_json(edited(value, scrub)) if isinstance(value, str) else value
            for name, value in self.values.items()
        }
        cure = self.cure and {
            "kind": self.cure.kind,
            "statements": list(map(scrub, self.cure.statements)),
            "may_apply": self.cure.may_apply,
        }
        return vars(self) | {"values": values, "cure": cure}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Finding:
        if cure := stored.get("cure"):
            statements = tuple(cure["statements"])
            cure = Cure(CureKind(cure["kind"]), statements, may_apply=cure["may_apply"])
        return cls(**{**stored, "cure": cure})


def about(table: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, table=table) for finding in findings]
