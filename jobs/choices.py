"""The values that a job's settings can have, with their labels."""

from collections.abc import Iterable

from django.db.models import TextChoices
from django.utils.functional import lazy
from django.utils.translation import gettext_lazy as _

from engine.plans import Choice


class Engine(TextChoices):
    BUILTIN = "builtin", _("Built-in")
    DATAX = "datax", _("DataX")


class JobKind(TextChoices):
    FORM = "form", _("Tables")
    RAW = "raw", _("Raw JSON")
    SCRIPT = "script", _("SQL step")


class Overlap(TextChoices):
    QUEUE = "queue", _("Queue one run")
    ALL = "all", _("Queue every run")
    SKIP = "skip", _("Skip the new run")
    REPLACE = "replace", _("Stop the old run")


class CatchUp(TextChoices):
    ONCE = "once", _("Run once")
    ALL = "all", _("Run for each missed time")
    NONE = "none", _("Wait for the next time")


class Verdict(TextChoices):
    """What a comparison came to."""

    EQUAL = "equal", _("Equal")
    DIFFERENT = "different", _("Different")
    REPAIRED = "repaired", _("Repaired")
    # The source's rows are all there, beside others that cannot be judged.
    PARTIAL = "partial", _("Partly compared")


def choices_of(kind: Iterable[Choice]) -> list[tuple[str, str]]:
    """For the engine's own choices, with labels in the language of whoever sees them."""
    return [(each.value, lazy(getattr, str)(each, "label")) for each in kind]
