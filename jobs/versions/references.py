"""A version refers to its project, datasources and parents by identity, since names move."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from django.utils.translation import gettext as _

from datasources.models import Datasource
from jobs.models import Job, JobVersion
from teams.access import current
from teams.models import Project, Role

type Thing = Project | Datasource | Job

_MODELS: dict[str, type[Thing]] = {
    "project": Project,
    "source": Datasource,
    "target": Datasource,
    "id_source": Datasource,
    "after": Job,
}


class Reference(TypedDict):
    id: int | None
    # A site that is restored from a backup may give the id of a deleted thing to a new one.
    created: str
    # As they were then, for when the thing is gone.
    name: str
    project: int | None


@dataclass(frozen=True)
class Referent:
    """What a reference stands for now, as far as the current user may know."""

    key: str
    label: str
    # Whether the user may save the job with it.
    is_usable: bool
    # Its real name, which only a save may be given.
    name: str


def references_of(job: Job) -> dict[str, list[Reference]]:
    return {
        key: [
            Reference(id=each.pk, created=_created(each), name=each.name, project=_project(each))
            for each in _things(job, key)
        ]
        for key in _MODELS
    }


def identities(version: JobVersion) -> dict[str, set[tuple[int | None, str]]]:
    return {
        key: {(each["id"], each["created"]) for each in found}
        for key, found in version.references.items()
    }


def referents(version: JobVersion) -> Iterator[Referent]:
    for key, model in _MODELS.items():
        references: list[Reference] = version.references[key]
        found = model.objects.in_bulk([each["id"] for each in references if each["id"]])
        for reference in references:
            thing = found.get(reference["id"])
            if thing and _created(thing) == reference["created"]:
                yield _existing(version.job, key, thing)
            else:
                yield _deleted(key, reference)


def taken_names(
    references: Mapping[str, list[Reference]], settings: Mapping[str, Any]
) -> Iterator[str]:
    """The names that the settings still use, though they have since gone to other things."""
    for key, found in references.items():
        used = settings[key] if key == "after" else [settings.get(key)]
        for each in (each for each in found if each["name"] in used):
            holder = _MODELS[key].objects.filter(name=each["name"]).first()
            if holder and holder.pk != each["id"]:
                yield each["name"]


def as_settings(names: Mapping[Referent, str]) -> dict[str, Any]:
    """The settings that refer to things, with these names for them."""
    by_key = {key: sorted(names[each] for each in names if each.key == key) for key in _MODELS}
    return {key: each if key == "after" else next(iter(each), None) for key, each in by_key.items()}


def _existing(job: Job, key: str, thing: Thing) -> Referent:
    is_visible, is_kept = _may_see(_project(thing)), thing in _things(job, key)
    # The job's own page names its datasources, whatever their project.
    is_named = is_visible or (is_kept and key != "after")
    label = thing.name if is_named else _("#%(id)d (in another project)") % {"id": thing.pk}
    return Referent(key, label, is_usable=is_visible or is_kept, name=thing.name)


def _deleted(key: str, reference: Reference) -> Referent:
    name = reference["name"] if _may_see(reference["project"]) else f"#{reference['id'] or '?'}"
    label = _("%(name)s (deleted)") % {"name": name}
    return Referent(key, label, is_usable=False, name=reference["name"])


def _may_see(project_id: int | None) -> bool:
    return current().has(Role.VIEWER, project_id) if project_id else current().is_site_admin


def _things(job: Job, key: str) -> list[Thing]:
    return list(job.after.all() if key == "after" else filter(None, [getattr(job, key)]))


def _created(thing: Thing) -> str:
    return "" if isinstance(thing, Project) else thing.created_at.isoformat()


def _project(thing: Thing) -> int:
    return thing.pk if isinstance(thing, Project) else thing.project_id
