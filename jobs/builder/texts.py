"""The editors of the jobs that are one text: raw JSON, and SQL steps."""

from collections.abc import Mapping
from typing import ClassVar

from django.utils.translation import gettext as _

from common.controls import Control
from datasources.models import Datasource
from engine.connectors import KINDS, connector_class
from engine.errors import SyncError
from jobs.builder.basics import Basics, BasicsPage
from jobs.choices import Engine
from jobs.models import Job
from jobs.parameters.values import text_of
from jobs.raw_json.plugin_templates import ROLES, blank_job, plugin_names
from jobs.spec import SCRIPT_SETTINGS, JobSpec
from teams.access import visible
from teams.models import Role


class TextPage(BasicsPage):
    template: ClassVar[str]
    # The text's field, and the other settings of this kind of job.
    body: ClassVar[str]
    own: ClassVar[tuple[str, ...]]

    def __init__(self, saved: Job | None, form: Mapping[str, str], project: str = "") -> None:
        names = (self.body, *self.own)
        self.basics = Basics.from_form(form, names) if form else Basics.start(saved, names, project)
        if form:
            self.basics.read_parameters(self.text)
        super().__init__(self.basics, saved)

    @property
    def text(self) -> str:
        return text_of(
            JobSpec(**{name: self.basics.settings[name] for name in (self.body, "id_query")})
        )

    def act(self, action: str) -> Job | None:
        """Do what a button asks. Gives the job if that saved it."""
        if action == "save" and not self.basics.settings[self.body].strip():
            self.refuse({self.body: [_("Write or paste it here first.")]})
        return self.save(self.basics.submitted()) if action == "save" and not self.refused else None


class RawPage(TextPage):
    template, body, own = "jobs/raw.html", "raw_json", ("engine", "jvm_memory")

    def act(self, action: str) -> Job | None:
        if action == "template":
            try:
                plugins = (self.basics.form.get(role, "") for role in ROLES)
                self.basics.settings[self.body] = blank_job(*plugins)
            except SyncError as error:
                self.errors[self.body] = [str(error)]
        saved = super().act(action)
        self.fields["engine"].offer(Engine.choices, _("Automatic"))
        return saved

    @property
    def plugin_controls(self) -> list[Control]:
        form = self.basics.form
        return [
            Control(role, label, form.get(role, f"mysql{role}")).offer_names(plugin_names(role))
            for role, label in zip(ROLES, (_("Reader"), _("Writer")), strict=True)
        ]


class ScriptPage(TextPage):
    template, body, own = "jobs/script.html", "script", SCRIPT_SETTINGS

    def act(self, action: str) -> Job | None:
        saved = super().act(action)
        kinds = [kind for kind in KINDS if connector_class(kind).takes_scripts]
        usable = visible(Datasource.objects.filter(kind__in=kinds), role=Role.EDITOR)
        self.fields["target"].label = _("Datasource")
        self.fields["target"].offer_names(usable, _("Choose a datasource…"))
        self.fields["direct_writes"].label = _("Commit each statement by itself")
        self.fields["direct_writes"].help = _("For statements that cannot run in a transaction.")
        return saved
