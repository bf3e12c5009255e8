"""Existing DataX jobs: form-built where the forms can say the same, and otherwise raw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any

from django.db import transaction
from django.utils.translation import gettext as _
from rest_framework import serializers

from common.text_files import read_text
from common.validation import in_words, valid
from datasources.imported import existing_equal, save_shared
from datasources.models import Datasource
from engine.datax.jobfile import MAX_JOB_BYTES, parse_job
from engine.errors import SyncError
from jobs.checks.inspection import check_job, obstacles
from jobs.datax_import.form_job import FormJob, form_job
from jobs.models import Job
from jobs.parameters.variables import preview_values
from jobs.raw_json import raw
from jobs.raw_json.masks import MASK
from jobs.serializers.entries import blank_job
from jobs.serializers.job import JobSerializer
from jobs.spec import COPY_SETTINGS, JobSpec
from teams.access import home_project, visible
from teams.models import Project, Role


@dataclass(frozen=True)
class Imported:
    """What became of one file: a job, with a note on its form, or the reason why not."""

    filename: str
    job: Job | None = None
    problem: str = ""
    note: str = ""

    @property
    def obstacles(self) -> list[str]:
        return obstacles(self.job) if self.job else []


@dataclass
class ImportedJob:
    """A job that has been read and looked up, so that saving it needs no connection."""

    text: str
    form: FormJob | None = None
    raw_because: str = ""

    @property
    def note(self) -> str:
        if self.form:
            return _("It is a form-built job.")
        return " ".join([_("It stays raw JSON."), self.raw_because]).strip()


@dataclass
class Importer:
    project: Project | None = None
    replace: bool = False
    keep_raw: bool = False
    _silent: set[str] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)

    def import_file(self, filename: str, file: IO[bytes]) -> Imported:
        try:
            job, note = self.import_job(PurePath(filename).stem, file)
        except SyncError as error:
            return Imported(filename, problem=str(error))
        except serializers.ValidationError as error:
            return Imported(filename, problem=in_words(error.detail))
        return Imported(filename, job, note=note)

    def import_job(self, name: str, file: IO[bytes]) -> tuple[Job, str]:
        name = serializers.CharField().run_validation(name)
        # Two files of one name must not replace each other.
        may_replace = self.replace and name not in self._names
        named = visible(Job.objects.filter(name=name), role=Role.ADMIN)
        existing = named.first() if may_replace else None
        draft = self.draft(read_text(file, MAX_JOB_BYTES), (existing or Job()).spec)
        job = self.save(draft, {"name": name}, existing)
        self._names.add(name)
        self.check(job)
        return job, draft.note

    def draft(self, text: str, like: JobSpec) -> ImportedJob:
        """Raises if the text is no job. `like` has the variables that the job will have."""
        document = parse_job(text)
        raw.plugins(document)
        if self.keep_raw or MASK in text:
            return ImportedJob(text)
        try:
            return ImportedJob(text, form_job(document, preview_values(like), self._silent))
        except SyncError as error:
            return ImportedJob(text, raw_because=str(error))

    def save(
        self, draft: ImportedJob, settings: Mapping[str, Any], existing: Job | None = None
    ) -> Job:
        """Raises `ValidationError`. Call `check` afterwards, outside any transaction."""
        project = existing.project if existing else self.project or home_project(Role.ADMIN)
        blank = blank_job()
        parts = (*COPY_SETTINGS, "tables", "raw_json", "script")
        data = {name: blank[name] for name in parts} | {"project": project.name, **settings}
        if draft.form:
            try:
                with transaction.atomic():
                    return _save(existing, data | _form_settings(draft.form, project))
            except SyncError as error:
                draft.form, draft.raw_because = None, str(error)
            except serializers.ValidationError as error:
                draft.form, draft.raw_because = None, in_words(error.detail)
        return _save(existing, data | {"raw_json": draft.text})

    def can_reach(self, *ends: Datasource) -> bool:
        """False if one of them has failed to answer during this import."""
        return not any(end.system.address in self._silent for end in ends)

    def check(self, job: Job) -> None:
        check_job(job, self._silent)


def _form_settings(form: FormJob, project: Project) -> dict[str, Any]:
    ends = {"source": form.source, "target": form.target}
    return form.settings | {
        key: (existing_equal(end) or save_shared(end, project)).name for key, end in ends.items()
    }


def _save(existing: Job | None, data: Mapping[str, Any]) -> Job:
    job: Job = valid(JobSerializer(existing, data=data, context={"check": False})).save()
    return job
