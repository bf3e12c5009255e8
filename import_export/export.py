"""Projects, datasources and jobs as the entries of a file, without their secrets."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from datasources.encryption import readable
from datasources.models import Datasource
from import_export.environment import escape, secret_reference
from jobs.models import Job
from jobs.raw_json.masks import MASK
from jobs.serializers.entries import current_settings, to_entry
from jobs.serializers.job import defaults_for
from teams.models import DEFAULT_PROJECT, Project

JOB_PARTS = ("after", "project", "source", "more_sources", "target", "id_source", "schedule")


def export(job_names: Sequence[str] = (), project: Project | None = None) -> dict[str, Any]:
    """Everything, or else those jobs or that project with the datasources that they use."""
    jobs, datasources = Job.objects.all(), Datasource.objects.select_related("project")
    projects = Project.objects.all()
    if job_names or project:
        jobs = jobs.filter(name__in=job_names) if job_names else jobs
        jobs = jobs.filter(project=project) if project else jobs
        datasources = datasources.filter(_used_by(jobs) | Q(project=None if job_names else project))
        holding = Q(pk__in=jobs.values("project")) | Q(pk__in=datasources.values("project"))
        projects = projects.filter(holding)
    sections = {
        "projects": {
            item.name: entry
            for item in projects
            if (entry := project_entry(item)) or _project_key(item)
        },
        "datasources": {item.name: datasource_entry(item) for item in datasources},
        "jobs": {
            job.name: job_entry(job) for job in jobs.prefetch_related(*JOB_PARTS).iterator(500)
        },
    }
    return {name: section for name, section in sections.items() if section or name == "jobs"}


def project_entry(project: Project) -> dict[str, Any]:
    entry = {"description": project.description, "defaults": project.job_defaults}
    return {key: value for key, value in entry.items() if value}


def datasource_entry(datasource: Datasource) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": datasource.kind, **_project_key(datasource.project)}
    secrets = readable(datasource, "secrets")
    for field in datasource.system.fields:
        if field.name in secrets:
            entry[field.name] = secret_reference(datasource.name, field.name)
        elif (text := datasource.settings.get(field.name, field.default)) != field.default:
            entry[field.name] = escape(text)
    return entry | ({"max_runs": datasource.max_runs} if datasource.max_runs else {})


def job_entry(job: Job) -> dict[str, Any]:
    settings = current_settings(job)
    del settings["name"], settings["project"]
    settings["parameters"] = {
        name: secret_reference(job.name, name) if text == MASK else escape(text)
        for name, text in settings["parameters"].items()
    }
    entry = _project_key(job.project) | to_entry(settings, defaults_for(job.project, settings))
    if job.after_paused:
        entry["after_paused"] = True
    if numbers := sorted(job.spec.raw_secrets, key=int):
        entry["secrets"] = {each: secret_reference(job.name, "secret", each) for each in numbers}
    return entry


def _used_by(jobs: QuerySet[Job]) -> Q:
    ends = ("source", "more_sources", "target", "id_source")
    uses = (Q(pk__in=jobs.values(end)) for end in ends)
    return Q(*uses, _connector=Q.OR)


def _project_key(project: Project) -> dict[str, Any]:
    """The first project goes without saying."""
    return {} if project.pk == DEFAULT_PROJECT else {"project": project.name}
