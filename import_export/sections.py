"""How an entry of each section of a file is found, compared and saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rest_framework import serializers

from common.validation import blame, valid
from datasources.encryption import readable
from datasources.models import Datasource
from datasources.serializers import DatasourceSerializer
from engine.connectors import KINDS, connector_class, parse_url
from engine.errors import SyncError
from import_export import export
from import_export.environment import fill
from jobs.models import Job
from jobs.raw_json import raw
from jobs.raw_json.masks import MASK
from jobs.serializers.defaults import JobDefaultsSerializer
from jobs.serializers.entries import from_entry
from jobs.serializers.job import JobSerializer, defaults_for
from teams.access import home_project
from teams.fields import ProjectField
from teams.models import Project, Role
from teams.serializers import ProjectSerializer

Entry = dict[str, Any]


@dataclass(frozen=True)
class Section:
    model: type[Project | Datasource | Job]
    # Its entry and its secrets.
    state: Callable[[Any], tuple[Entry, object]]
    save: Callable[[Any, str, Entry], None]

    def find(self, name: str) -> Any:
        return self.model.objects.filter(name=name.strip()).first()


def _save_project(saved: Project | None, name: str, entry: Entry) -> None:
    data = {"description": "", **entry, "name": name}
    defaults = data.pop("defaults", None) or {}
    project = valid(ProjectSerializer(saved, data=data)).save()
    serializer = JobDefaultsSerializer(project, data=defaults)
    if not serializer.is_valid():
        raise serializers.ValidationError({"defaults": serializer.errors})
    serializer.save()


def _save_datasource(saved: Datasource | None, name: str, entry: Entry) -> None:
    settings = _filled(entry)
    data: Entry = {key: settings.pop(key) for key in ("url", "kind", "project") if key in settings}
    data = {key: value for key, value in data.items() if value is not None}
    data |= {"name": name, "max_runs": settings.pop("max_runs", None)}
    kind = data.get("kind") or (saved.kind if saved else "")
    if isinstance(data.get("url"), str):
        with blame("url"):
            kind = parse_url(data["url"])[0]
    kept = readable(saved, "secrets")
    for field in connector_class(kind).fields if kind in KINDS else ():
        if not field.secret:
            # The file is the whole truth, so a setting that it leaves out goes back to its default.
            is_null = settings.setdefault(field.name, "") is None
            # YAML reads the choice of that name as nothing.
            if is_null and "null" in dict(field.choices):
                settings[field.name] = "null"
        elif settings.get(field.name) == MASK:
            _require_saved(field.name in kept, field.name, entry[field.name])
            del settings[field.name]
    valid(DatasourceSerializer(saved, data=data | {"settings": settings})).save()


def _save_job(saved: Job | None, name: str, entry: Entry) -> None:
    entry = dict(entry)
    secrets = entry.pop("secrets", None) or {}
    project = _project_of(saved, entry.pop("project", None))
    data: Entry = from_entry(entry, defaults_for(project, entry))
    data |= {"name": name, "project": project.name}
    if saved and not data["engine"]:
        data["engine"] = saved.engine
    with blame("secrets"):
        if not isinstance(secrets, dict):
            raise SyncError("This must be a mapping from each mask's number to its secret.")
        typed = {key: text for key, text in _filled(secrets).items() if text != MASK}
        for number in secrets.keys() - typed.keys():
            _require_saved(number in readable(saved, "raw_secrets"), number, secrets[number])
        if isinstance(data["raw_json"], str):
            data["raw_json"] = raw.unmask(data["raw_json"], {k: str(v) for k, v in typed.items()})
    if isinstance(written := data["parameters"], dict):
        with blame("parameters"):
            filled = data["parameters"] = _filled(written)
            for key in (key for key, text in filled.items() if text == MASK):
                _require_saved(key in readable(saved, "parameters"), key, written[key])
    valid(JobSerializer(saved, data=data, context={"check": False})).save()


def _project_of(saved: Job | None, name: object) -> Project:
    if name is None:
        return saved.project if saved else home_project(Role.EDITOR)
    try:
        return ProjectField(Role.EDITOR).to_internal_value(name)
    except serializers.ValidationError as error:
        raise serializers.ValidationError({"project": error.detail}) from None


def _filled(entry: Mapping[str, Any]) -> Entry:
    filled = dict(entry)
    for key, value in entry.items():
        try:
            filled[key] = fill(value) if isinstance(value, str) else value
        except SyncError as error:
            raise SyncError(str(error), setting=key) from None
    return filled


def _require_saved(is_saved: bool, key: str, written: str) -> None:
    if not is_saved:
        message = f"{written} keeps the saved secret, and there is none yet: give it a value."
        raise SyncError(message, setting=key)


def _datasource_state(datasource: Datasource) -> tuple[Entry, object]:
    return export.datasource_entry(datasource), readable(datasource, "secrets")


def _job_state(job: Job) -> tuple[Entry, object]:
    return export.job_entry(job), (job.spec.parameters, job.spec.raw_secrets)


SECTIONS = {
    "projects": Section(Project, lambda each: (export.project_entry(each), each.pk), _save_project),
    "datasources": Section(Datasource, _datasource_state, _save_datasource),
    "jobs": Section(Job, _job_state, _save_job),
}
