"""The record of who changed or ran what."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import django_filters
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from common.filters import PartFilter
from common.moments import MomentFilter, RangeForm
from teams.access import current, visible
from teams.models import Event, Project, Role, Verb

_restored_version = ContextVar("restored_version", default=0)


def record(verb: Verb, thing: Model, detail: str = "", link: str = "") -> None:
    """Note an act on a job, a datasource or the like. `detail` must hold no secret."""
    if not link and verb != Verb.DELETED and hasattr(thing, "get_absolute_url"):
        link = thing.get_absolute_url()
    if verb == Verb.CHANGED and (number := _restored_version.get()):
        verb, detail = Verb.RESTORED, f"#{number}: {detail}"
    current().has_acted = True
    Event.objects.create(
        user=current().username,
        verb=verb,
        kind=thing._meta.label_lower,
        name=str(thing)[:500],
        detail=detail,
        link=link,
        project_id=thing.pk if isinstance(thing, Project) else getattr(thing, "project_id", None),
    )


def restoring(number: int) -> AbstractContextManager[object]:
    """A change that is saved within it is listed as a restore of that version."""
    return _restored_version.set(number)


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


def deleted_projects() -> list[str]:
    """The names of those whose events the current user may read."""
    named = events().filter(deleted_project__gt="").order_by("deleted_project")
    return list(named.values_list("deleted_project", flat=True).distinct())


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    user = PartFilter(label=_("Who"))
    verb = django_filters.ChoiceFilter(choices=Verb.choices, label=_("Action"))
    name = PartFilter(label=_("Name"))
    project = django_filters.CharFilter(method="of_project", label=_("Project"))
    since = MomentFilter("at", "gte", label=_("From"))
    until = MomentFilter("at", "lt", label=_("To"))

    class Meta:
        model = Event
        form = RangeForm
        fields: list[str] = []

    def of_project(self, rows: QuerySet[Event], _field: str, name: str) -> QuerySet[Event]:
        live = Q(project=Project.objects.filter(name=name).first() or 0)
        # With both conditions, all of a project's events are sorted before the first is given.
        if Event.objects.filter(deleted_project=name).exists():
            return rows.filter(live | Q(deleted_project=name))
        return rows.filter(live)
