"""What a role may put into a job, beyond being let onto the route."""

import re
from collections.abc import Mapping

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from engine.errors import SyncError
from jobs.models import Job
from jobs.parameters.variables import use_of
from jobs.raw_json import raw
from jobs.spec import JobSpec
from teams import access
from teams.models import Project, Role

# These can make a worker run code or read its files.
_RAW_PARTS = ("raw_json", "parameters", "variables", "time_format", "engine", "project_id")

_WORD = r"\w+(?:-\w+)*"
_MOMENT = r"\d{4}[-/]\d\d[-/]\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_HARMLESS = re.compile(rf"{_WORD}|\d+\.\d+|\d\d:\d\d(?::\d\d)?|{_MOMENT}")
_HARMLESS_IN_QUOTES = re.compile(r"[\w @:,.+%-]*")


def check_change(job: Job, changed: JobSpec) -> None:
    """Raises unless the current user may give the job that spec."""
    saved = job.spec
    for project_id in _projects_of(changed):
        access.require(Role.EDITOR, project_id)
    if changed.jvm_memory != saved.jvm_memory:
        project = Project.objects.get(pk=changed.project_id or 0)
        if changed.jvm_memory != project.job_defaults.get("jvm_memory"):
            access.require(Role.ADMIN, project.pk)
    # A job that stops being raw, or leaves its project, would take its secrets along.
    raw_jobs = [spec for spec in (changed, saved) if spec.is_raw]
    if all(access.current().has(Role.ADMIN, spec.project_id) for spec in raw_jobs):
        return
    if any(getattr(saved, name) != getattr(changed, name) for name in _RAW_PARTS):
        raise PermissionDenied(_("Only an admin may write a raw JSON job: it can run code."))


def check_values(job: Job, given: Mapping[str, str], text: str) -> None:
    """Keep the parameter values of someone who may not edit the job from rewriting its `text`."""
    role = Role.ADMIN if job.spec.is_raw else Role.EDITOR
    if not given or all(access.current().has(role, each) for each in _projects_of(job)):
        return
    defaults, addresses = job.spec.parameters, " ".join(raw.addresses(text))
    for name, value in given.items():
        if value == defaults.get(name):
            continue
        use = use_of(name)
        if job.spec.is_raw and re.search(use, addresses):
            message = _("%(name)s is part of an address, so only an admin may change it.")
            raise SyncError(message % {"name": name})
        unquoted = re.sub(rf"'(?:{use})'", "", text)
        always_quoted = not job.spec.is_raw and not re.search(use, unquoted)
        # After a minus sign, another one would start a comment.
        signed = value if re.search(rf"-(?:{use})", text) else re.sub(r"^-(?=\d)", "", value)
        if not _HARMLESS.fullmatch(signed) and not (
            always_quoted and _HARMLESS_IN_QUOTES.fullmatch(value) and ".." not in value
        ):
            message = _("Your role may give %(name)s only a word, a number, a date or a time.")
            raise SyncError(message % {"name": name})


def _projects_of(job: Job | JobSpec) -> set[int | None]:
    """Its own and its datasources', since its SQL can do all that their accounts can."""
    more = job.more_sources if isinstance(job, JobSpec) else job.more_sources.all()
    datasources = (job.source, job.target, job.id_source, *more)
    return {job.project_id, *(each.project_id for each in datasources if each)}
