"""What every kind of job has, while it is being edited: its settings, timing and parameters."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from django.core import signing
from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from common.controls import Control, controls, sort_out, typed_values
from common.validation import sentences
from datasources.models import Datasource
from engine.errors import SyncError
from jobs.builder import triggers
from jobs.builder.choices import Values
from jobs.builder.parameters import ParameterRow, kept_parameters, parameter_rows, typed_parameters
from jobs.models import Job, Schedule
from jobs.parameters.variables import IDS, Value, Variables, preview_values, values_of, variables_in
from jobs.serializers.entries import blank_job, current_settings
from jobs.serializers.fields import changed_spec
from jobs.serializers.job import JobSerializer
from jobs.serializers.schedules import ScheduleSerializer
from jobs.spec import RUN_SETTINGS, WINDOW_SETTINGS
from jobs.versions.references import holders_of, taken_names
from teams.access import home_project, projects, visible
from teams.models import Role

_SHARED = ("name", "description", "project", *RUN_SETTINGS, *WINDOW_SETTINGS)
_TIMES = {Value.START_TIME.value, Value.END_TIME.value}
_DRAWN_ELSEWHERE = ("schedule", "after", "variables", "tables", "version")


@dataclass
class Basics:
    """What was typed, valid or not. `own` names the settings that this kind of job adds."""

    settings: Values
    schedule: Values
    after: list[str] = field(default_factory=list)
    defaults: dict[str, str] = field(default_factory=dict)
    variables: Variables = field(default_factory=dict)
    # The version that the editor started from.
    version: str = ""
    # What the job's names stood for then. A rename makes no version, so that does not tell.
    references: dict[str, dict[str, int]] = field(default_factory=dict)
    form: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def start(cls, job: Job | None, own: Sequence[str], project_name: str = "") -> Self:
        names = (*_SHARED, *own)
        if job:
            saved = current_settings(job)
            when = triggers.start_schedule(saved["schedule"])
            others = (saved[name] for name in ("after", "parameters", "variables"))
            basics = cls({name: saved[name] for name in names}, when, *others)
            basics.version, basics.references = str(job.version), holders_of(job)
            return basics
        project, schedule = home_project(Role.EDITOR, project_name), None
        usual = blank_job() | project.job_defaults | {"name": "", "project": project.name}
        with suppress(ValidationError):
            schedule = ScheduleSerializer().run_validation(usual["schedule"])
        settings = {name: usual[name] for name in names}
        return cls(settings, triggers.start_schedule(schedule))

    @classmethod
    def from_form(cls, form: Mapping[str, str], own: Sequence[str]) -> Self:
        """Its parameters follow with `read_parameters`, once the job's text is known."""
        settings = typed_values(JobSerializer(), (*_SHARED, *own), form)
        basics = cls(settings, triggers.typed_schedule(form), triggers.typed_parents(form))
        basics.version, basics.form = form.get("version", ""), form
        with suppress(signing.BadSignature):
            basics.references = _signer().unsign_object(form.get("references", ""))
        if not basics.version and form.get("drawn_project", "") != settings["project"]:
            before = cls.start(None, own, form.get("drawn_project", ""))
            basics._follow(before, cls.start(None, own, settings["project"]))
        return basics

    def _follow(self, before: Basics, after: Basics) -> None:
        """A new job takes its new project's defaults, where the user has not changed the old."""
        for name, value in before.settings.items():
            if name != "project" and str(self.settings[name] or "") == str(value or ""):
                self.settings[name] = after.settings[name]
        if triggers.schedule_settings(self.schedule) == triggers.schedule_settings(before.schedule):
            self.schedule = after.schedule

    @property
    def signed_references(self) -> str:
        return _signer().sign_object(self.references, compress=True)

    def read_parameters(self, text: str) -> None:
        self.defaults, self.variables = typed_parameters(self.form, text)

    def submitted(self) -> Values:
        """As `JobSerializer` takes it."""
        submitted = {name: value for name, value in self.settings.items() if name != "chosen"}
        if not submitted["project"]:
            del submitted["project"]
        return submitted | {
            "schedule": triggers.schedule_settings(self.schedule),
            "after": [name for name in self.after if name],
            "parameters": self.defaults,
            "variables": self.variables,
            "version": self.version or None,
        }


class BasicsPage:
    """Their controls, with the errors of whatever is filled in so far."""

    def __init__(self, basics: Basics, saved: Job | None) -> None:
        self.basics, self.saved = basics, saved
        self.serializer = JobSerializer(saved)
        typed = basics.submitted()
        for name in ("after", "parameters", "version"):
            del typed[name]
        valid, self.errors = sort_out(self.serializer, typed)
        valid["parameters"] = self.serializer.validate_parameters(basics.defaults)
        # The job so far, for previews.
        self.spec = changed_spec(Job(), {"project": None} | valid)
        self.ends: dict[str, Datasource | None] = {
            end: valid.get(end) for end in ("source", "target")
        }
        self.schedule = Schedule(**valid["schedule"]) if valid.get("schedule") else None
        self.refused = False

    @property
    def text(self) -> str:
        """Every text in which a parameter may stand."""
        raise NotImplementedError

    def validated(self, submitted: Values) -> JobSerializer | None:
        # Read now and not from the form, which may be older than a pause.
        if submitted["schedule"] and (schedule := getattr(self.saved, "schedule", None)):
            submitted["schedule"]["paused"] = schedule.paused
        serializer = JobSerializer(self.saved, data=submitted)
        try:
            if not serializer.is_valid():
                self.refuse(serializer.errors)
        except PermissionDenied as error:
            self.refuse({"non_field_errors": [str(error)]})
        return None if self.refused else serializer

    def save(self, submitted: Values) -> Job | None:
        if names := sorted(set(taken_names(self.basics.references, submitted))):
            message = _(
                "While you were editing, the name %(name)s went to another datasource, job or "
                "project. Choose the one that this job should use, and save again."
            )
            self.refuse({"version": [message % {"name": name} for name in names]})
            self.basics.references = {}
            return None
        serializer = self.validated(submitted)
        try:
            return serializer.save() if serializer else None
        except ValidationError as error:
            self.refuse(dict(error.detail))  # type: ignore[arg-type]
            if self.saved:
                # They have been told, so saving again is their choice.
                self.basics.version = str(self.saved.version)
            return None

    def refuse(self, errors: Mapping[str, Any]) -> None:
        self.errors |= errors
        self.refused = True

    @cached_property
    def fields(self) -> dict[str, Control]:
        fields = controls(self.serializer, self.basics.settings, self.errors)
        names = visible(Datasource.objects.values_list("name", "name"), role=Role.EDITOR)
        for name in ("source", "target", "id_source"):
            fields[name].offer(names, _("Choose a datasource…"))
        fields["project"].offer_names(projects(Role.EDITOR))
        return fields

    @property
    def other_errors(self) -> list[str]:
        drawn = {*self.basics.settings, *_DRAWN_ELSEWHERE}
        return sentences([found for name, found in self.errors.items() if name not in drawn])

    @property
    def conflict(self) -> list[str]:
        return sentences(self.errors.get("version"))

    @property
    def schedule_controls(self) -> list[Control]:
        serializer, found = self.serializer.fields["schedule"], self.errors.get("schedule", {})
        assert isinstance(serializer, ScheduleSerializer)
        errors = found if isinstance(found, Mapping) else {"preset": found}
        return triggers.schedule_controls(serializer, self.basics.schedule, errors)

    @property
    def parent_controls(self) -> list[Control]:
        errors = sentences(self.errors.get("after"))
        return triggers.parent_controls(self.basics.after, self.saved, errors)

    @property
    def recovery_controls(self) -> list[Control]:
        return [self.fields[name] for name in RUN_SETTINGS]

    @property
    def recovery_has_errors(self) -> bool:
        return bool(self.errors.keys() & RUN_SETTINGS)

    @cached_property
    def values(self) -> dict[str, str]:
        """What a run would fill in now."""
        try:
            return preview_values(self.spec)
        except SyncError as error:
            self.errors["time_format"] = [str(error)]
            return dict(self.spec.parameters)

    @cached_property
    def parameters(self) -> list[ParameterRow]:
        basics, errors = self.basics, self.errors.get("variables")
        return parameter_rows(
            self.text,
            basics.defaults,
            basics.variables,
            chosen=basics.form,
            examples=self.values,
            errors=errors if isinstance(errors, Mapping) else {},
        )

    @property
    def undrawn(self) -> dict[str, str]:
        """What was typed into controls that are not on the page now, for when they are back."""
        of_parameters = (control for row in self.parameters for control in row.controls)
        drawn = {control.name for control in (*self.schedule_controls, *of_parameters)}
        typed = triggers.schedule_fields(self.basics.schedule)
        typed |= kept_parameters(self.basics.form, self.parameters)
        return {name: text for name, text in typed.items() if name not in drawn}

    @property
    def windows(self) -> dict[str, bool]:
        """Which kinds of window the job's variables follow."""
        used = values_of(variables_in(self.spec, self.text))
        return {"times": bool(used & _TIMES), "ids": bool(used & IDS)}


def _signer() -> signing.Signer:
    return signing.Signer(salt="job names")
