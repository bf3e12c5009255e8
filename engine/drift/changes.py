"""The changes that a mirror makes to its target, and those that it must leave to a person."""

from dataclasses import dataclass
from enum import StrEnum

from engine.messages import gettext, gettext_noop


class ChangeKind(StrEnum):
    SCHEMA_CREATED = "schema_created"
    COLUMN_ADDED = "column_added"
    COLUMN_WIDENED = "column_widened"
    NOT_NULL_RELAXED = "not_null_relaxed"
    DEFAULT_REMOVED = "default_removed"
    COLUMN_DROPPED = "column_dropped"
    FOREIGN_KEY_DROPPED = "foreign_key_dropped"
    TABLE_JOINED = "table_joined"
    TABLE_VANISHED = "table_vanished"
    TABLE_REFUSED = "table_refused"
    PAUSED = "paused"
    RESUMED = "resumed"


# What Check says beforehand, and what the history says afterwards.
_TEXTS = {
    ChangeKind.SCHEMA_CREATED: (
        gettext_noop("The next run will create the schema %(name)s."),
        gettext_noop("Created the schema %(name)s."),
    ),
    ChangeKind.COLUMN_ADDED: (
        gettext_noop("The next run will add the column %(name)s to the target, as %(type)s."),
        gettext_noop("Added the column %(name)s to the target, as %(type)s."),
    ),
    ChangeKind.COLUMN_WIDENED: (
        gettext_noop("The next run will widen %(name)s from %(old)s, to hold every %(type)s."),
        gettext_noop("Widened %(name)s from %(old)s, to hold every %(type)s."),
    ),
    ChangeKind.NOT_NULL_RELAXED: (
        gettext_noop("The next run will let %(name)s take NULL."),
        gettext_noop("Let %(name)s take NULL."),
    ),
    ChangeKind.DEFAULT_REMOVED: (
        gettext_noop("The next run will make NULL the default of %(name)s."),
        gettext_noop("Made NULL the default of %(name)s."),
    ),
    ChangeKind.COLUMN_DROPPED: (
        gettext_noop("The source has lost %(name)s. The target will keep it, with its old values."),
        gettext_noop("The source has lost %(name)s. The target keeps it, with its old values."),
    ),
    ChangeKind.FOREIGN_KEY_DROPPED: (
        gettext_noop("The next run will drop the foreign key %(name)s, which the source has lost."),
        gettext_noop("Dropped the foreign key %(name)s, which the source has lost."),
    ),
}
PAUSES = gettext_noop("Its runs pause here until this is resolved: %(reason)s")
FORECASTS = frozenset(forecast for forecast, _record in _TEXTS.values())


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    # That of a target column, of a foreign key, or of the schema.
    name: str
    statement: str = ""
    type: str = ""
    old: str = ""
    # Without it, the table is paused. Other changes may fail: a row that needs one is rejected.
    is_needed: bool = True

    @property
    def forecast(self) -> str:
        """A template for `values`."""
        return _TEXTS[self.kind][0]

    @property
    def values(self) -> dict[str, str]:
        return {"name": self.name, "type": self.type, "old": self.old}

    @property
    def message(self) -> str:
        return gettext(_TEXTS[self.kind][1]) % self.values


class Remedy(StrEnum):
    """What ends a pause. If a table needs several, the first is offered first."""

    NEW_TABLE = "new_table"
    NEW_COLUMN = "new_column"
    PLAIN_INDEX = "plain_index"
    NO_CURSOR = "no_cursor"
    AS_IT_IS = "as_it_is"
    FORGET = "forget"

    @property
    def label(self) -> str:
        return gettext(_REMEDIES[self][0])

    @property
    def effect(self) -> str:
        return gettext(_REMEDIES[self][1])


_REMEDIES = {
    Remedy.NEW_TABLE: (
        gettext_noop("Rebuild the table"),
        gettext_noop(
            "The target table is renamed, with all its rows, and a new one is made and filled. "
            "Grants, triggers, views and foreign keys may stay with the old one."
        ),
    ),
    Remedy.NEW_COLUMN: (
        gettext_noop("Replace the column"),
        gettext_noop(
            "The target's column is renamed, with its values, and a new one is added and filled. "
            "Indexes and views may stay with the old one."
        ),
    ),
    Remedy.PLAIN_INDEX: (
        gettext_noop("Make it a plain index"),
        gettext_noop("The target's unique key becomes a plain index. No row is changed."),
    ),
    Remedy.NO_CURSOR: (
        gettext_noop("Go on without the cursor"),
        gettext_noop("The job is saved without this cursor, and each run reconciles all rows."),
    ),
    Remedy.AS_IT_IS: (
        gettext_noop("Go on without this change"),
        gettext_noop(
            "The target stays as it is. A column that it lacks is not copied, "
            "and a row that does not fit is rejected."
        ),
    ),
    Remedy.FORGET: (
        gettext_noop("Take it out of the job"),
        gettext_noop("Its rows stay in the target. Should the source come back, it joins again."),
    ),
}


@dataclass(frozen=True)
class Obstacle:
    """Why a table is paused."""

    reason: str
    remedy: Remedy
    # The target column that it is about, if any.
    column: str = ""

    @classmethod
    def of(cls, change: Change, cause: str) -> Obstacle:
        """For a change that the target refuses."""
        message = gettext("The target's column %(name)s could not be made to fit: %(cause)s")
        return cls(message % {"name": change.name, "cause": cause}, Remedy.AS_IT_IS, change.name)
