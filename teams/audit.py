"""The record of who changed or ran what."""

from collections.abc import Mapping, Sequence
from typing import Any

import django_filters
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _

from common.moments import MomentFilter
from teams.access import current, visible
from teams.models import Event, Project, Role, Verb


def record(verb: Verb, thing: Model, detail: str = "", link: str = "") -> None:
    """Note an act on a job, a datasource or the like. `detail` must hold no secret."""
    if not link and verb != Verb.DELETED and hasattr(thing, "get_absolute_url"):
        link = thing.get_absolute_url()
    Event.objects.create(
        user=current().username,
        verb=verb,
        kind=thing._meta.label_lower,
        name=str(thing)[:500],
        detail=detail,
        link=link,
        project_id=thing.pk if isinstance(thing, Project) else getattr(thing, "project_id", None),
    )


def note_leaving(thing: Model, project: Project | None) -> None:
    """Call it before a move, whose own event only the new project's admins will see."""
    if thing.pk and project and project.pk != getattr(thing, "project_id", None):
        record(Verb.CHANGED, thing, "project")


def assign(thing: Model, values: Mapping[str, Any]) -> list[str]:
    """Set the attributes, and name those that this changed."""
    changed = [name for name, value in values.items() if getattr(thing, name) != value]
    for name in changed:
        setattr(thing, name, values[name])
    return changed


@transaction.atomic
def save(thing: Model, changed: Sequence[str]) -> None:
    """Save something new, or something in which those settings changed."""
    is_new = thing.pk is None
    if is_new or changed:
        thing.save()
        record(
            Verb.CREATED if is_new else Verb.CHANGED, thing, "" if is_new else ", ".join(changed)
        )


@transaction.atomic
def delete(thing: Model) -> None:
    record(Verb.DELETED, thing)
    thing.delete()


def events() -> QuerySet[Event]:
    """Those that the current user may read."""
    return visible(Event.objects.select_related("project"), role=Role.ADMIN)


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    user = django_filters.CharFilter(label=_("Who"))
    verb = django_filters.ChoiceFilter(choices=Verb.choices, label=_("Action"))
    name = django_filters.CharFilter(label=_("Name"))
    project = django_filters.CharFilter("project__name", label=_("Project"))
    since = MomentFilter("at", "gte", label=_("From"))
    until = MomentFilter("at", "lt", label=_("To"))

    class Meta:
        model = Event
        fields: list[str] = []
