"""What the references of a spec stand for now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from datasources.models import Datasource
from engine.errors import SyncError
from engine.messages import gettext
from jobs.models import Job
from jobs.spec import JobSpec, Reference
from teams.access import current
from teams.models import Project, Role

type Thing = Project | Datasource | Job

MODELS: dict[str, type[Thing]] = {
    "project": Project,
    "source": Datasource,
    "more_sources": Datasource,
    "target": Datasource,
    "id_source": Datasource,
    "after": Job,
}
LISTS = ("after", "more_sources")
# The id behind each name, by the setting that has it.
type Holders = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Referent:
    """What a reference stands for now, as far as the current user may know."""

    key: str
    label: str
    # Whether the user may save the job with it.
    is_usable: bool
    # Its real name, which only a save may be given.
    name: str
    id: int | None


def reference_to(thing: Thing) -> Reference:
    return Reference(thing.pk, _created(thing), thing.name, _project(thing))


def datasource_of(reference: Reference | None) -> Datasource:
    assert reference
    return _datasources([reference])[0]


def ends_of(spec: JobSpec) -> list[Datasource]:
    """Its source and its target, as far as it has them, and then any further sources."""
    return _datasources([end for end in (spec.source, spec.target, *spec.more_sources) if end])


def things_of(job: Job, key: str) -> list[Thing]:
    if key == "after":
        return list(job.after.all()) if job.pk else []
    if key == "more_sources":
        return list(job.more_sources.all()) if job.spec.more_sources else []
    return list(filter(None, [getattr(job, key)]))


def referents(job: Job, spec: JobSpec) -> Iterator[Referent]:
    for key, model in MODELS.items():
        references = getattr(spec, key) if key in LISTS else [*filter(None, [getattr(spec, key)])]
        found = model.objects.in_bulk([each.id for each in references if each.id])
        for reference in references:
            thing = found.get(reference.id)
            if thing and reference_to(thing) == reference:
                yield _existing(job, key, thing)
            else:
                yield _deleted(key, reference)


def holders_of(job: Job) -> dict[str, dict[str, int]]:
    """The id behind each name that the job uses."""
    return {key: {each.name: each.pk for each in things_of(job, key)} for key in MODELS}


def taken_names(holders: Holders, settings: Mapping[str, Any]) -> Iterator[str]:
    """The names that the settings still use, though they have since gone to other things."""
    for key, found in holders.items():
        given = settings.get("source" if key == "more_sources" else key)
        for name in found.keys() & (given if isinstance(given, list) else [given]):
            if MODELS[key].objects.filter(name=name).exclude(pk=found[name]).exists():
                yield name


def as_settings(spec: JobSpec, holders: Holders) -> dict[str, Any]:
    """The settings that refer to things, with these names for them."""
    by_key = {key: sorted(holders.get(key, ())) for key in MODELS}
    settings: dict[str, Any] = {
        key: each if key in LISTS else next(iter(each), None) for key, each in by_key.items()
    }
    if more := settings.pop("more_sources"):
        settings["source"] = [settings["source"], *more]
    sources = {**holders.get("source", {}), **holders.get("more_sources", {})}
    labels = {name: spec.source_labels.get(pk) for name, pk in sources.items()}
    # Among several, a source's label is its name unless it says otherwise.
    said = {n: each for n, each in labels.items() if each is not None and (each != n or not more)}
    return settings | {"source_labels": said}


def _datasources(references: list[Reference]) -> list[Datasource]:
    """Raises if one has been deleted, as that of an earlier version may be."""
    rows = Datasource.objects.filter(pk__in=[each.id for each in references if each.id])
    found = {reference_to(each): each for each in rows}
    for gone in (each for each in references if each not in found):
        message = gettext("The datasource %(name)s has been deleted since this version was saved.")
        raise SyncError(message % {"name": gone.name})
    return [found[each] for each in references]


def _existing(job: Job, key: str, thing: Thing) -> Referent:
    is_visible, is_kept = _may_see(_project(thing)), thing in things_of(job, key)
    # The job's own page names its datasources, whatever their project.
    is_named = is_visible or (is_kept and key != "after")
    label = thing.name if is_named else _("#%(id)d (in another project)") % {"id": thing.pk}
    return Referent(key, label, is_usable=is_visible or is_kept, name=thing.name, id=thing.pk)


def _deleted(key: str, reference: Reference) -> Referent:
    name = reference.name if _may_see(reference.project_id) else f"#{reference.id or '?'}"
    label = _("%(name)s (deleted)") % {"name": name}
    return Referent(key, label, is_usable=False, name=reference.name, id=reference.id)


def _may_see(project_id: int | None) -> bool:
    return current().has(Role.VIEWER, project_id) if project_id else current().is_site_admin


def _created(thing: Thing) -> str:
    return "" if isinstance(thing, Project) else thing.created_at.isoformat()


def _project(thing: Thing) -> int:
    return thing.pk if isinstance(thing, Project) else thing.project_id
