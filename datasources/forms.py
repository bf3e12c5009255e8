"""Forms drawn from a list of settings: a connector's, or an alert channel's."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from django.conf import settings as site
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from common.controls import Control, controls, typed_values
from common.validation import sentences
from datasources.encryption import readable
from datasources.models import Datasource
from datasources.serializers import DatasourceSerializer
from engine.connectors import KINDS, connector_class, parse_url
from engine.connectors.base import Setting
from engine.errors import SyncError
from teams.access import home_project, projects
from teams.models import Role

# By its looks, since a URL that cannot be parsed may hold one too.
_URL_WITH_SECRET = re.compile(r"(?://[^/@:]*:|:\w+/).+@|password|pwd|secret|token", re.IGNORECASE)


class SettingsForm:
    """What is typed on the page. Secrets are never sent back to the browser."""

    def __init__(
        self, saved: Any, typed: Mapping[str, str], kind: str, fields: Sequence[Setting]
    ) -> None:
        self.saved, self.typed, self.kind, self.fields = saved, typed, kind, fields
        self.errors: dict[str, Any] = {}
        self.name = typed.get("name", saved.name if saved else "")
        self.values = dict(saved.settings) if saved else {}
        # Another kind's controls, which were on the page until now, say nothing of this one.
        if typed.get("drawn_kind", kind) == kind:
            names = (field.name for field in fields)
            self.values |= {name: typed[f"s-{name}"] for name in names if f"s-{name}" in typed}

    @property
    def settings(self) -> dict[str, str | None]:
        """As the serializer takes them: an empty secret is kept, and None removes it."""
        settings: dict[str, str | None] = {}
        for field in self.fields:
            settings[field.name] = self.values.get(field.name, "")
            if field.secret and not settings[field.name] and f"remove-{field.name}" in self.typed:
                settings[field.name] = None
        return settings

    @property
    def name_control(self) -> Control:
        return Control("name", _("Name"), self.name, errors=sentences(self.errors.get("name")))

    @property
    def other_errors(self) -> list[str]:
        drawn, found = {field.name for field in self.fields}, self.errors.get("settings", {})
        stray = [error for name, error in found.items() if name not in drawn]
        return sentences([self.errors.get("non_field_errors"), self.errors.get("kind"), stray])

    @property
    def basic(self) -> list[Control]:
        return [each for field in self.fields if not field.advanced for each in self._draw(field)]

    @property
    def advanced(self) -> list[Control]:
        return [each for field in self.fields if field.advanced for each in self._draw(field)]

    @property
    def advanced_has_errors(self) -> bool:
        return any(control.errors for control in self.advanced)

    def _draw(self, field: Setting) -> list[Control]:
        control = Control(
            f"s-{field.name}",
            _(field.label),
            help=_(field.help) if field.help else "",
            errors=sentences(self.errors.get("settings", {}).get(field.name)),
        )
        if not field.secret:
            control.value = self.values.get(field.name, field.default)
            if field.choices:
                control.offer([(value, _(label)) for value, label in field.choices])
            if field.local_path:
                where = _("A relative path starts at %(root)s.") % {"root": site.FILE_ROOTS[0]}
                control.help = f"{control.help} {where}"
            return [control]
        control.widget = "password"
        if field.name not in readable(self.saved, "secrets"):
            return [control]
        control.placeholder = _("Saved; leave empty to keep it")
        if field.required:
            return [control]
        name = f"remove-{field.name}"
        label = _("Remove the saved %(secret)s") % {"secret": control.label.lower()}
        return [control, Control(name, label, name in self.typed, "checkbox")]


class DatasourceForm(SettingsForm):
    """It also takes a URL, which is not sent back either: it may hold a password."""

    def __init__(self, saved: Datasource | None, typed: Mapping[str, str]) -> None:
        self.url = typed.get("url", "").strip()
        self.url_digest = salted_hmac("datasource URL", self.url, algorithm="sha256").hexdigest()
        self.from_url: dict[str, str] = {}
        # A URL fills the fields once, so that they can be corrected afterwards.
        is_fresh, kind, errors = typed.get("url_digest") != self.url_digest, typed.get("kind"), {}
        if self.url:
            try:
                url_kind, self.from_url = parse_url(self.url)
                kind = url_kind if is_fresh else kind
            except SyncError as error:
                errors["url"] = [str(error)]
        self.system = connector_class(saved.kind if saved else kind if kind in KINDS else KINDS[0])
        super().__init__(saved, typed, self.system.kind, self.system.fields)
        self.errors, self.version = errors, DatasourceSerializer(saved).version_for(typed)
        for field in self.fields:
            if is_fresh and field.name in self.from_url and not field.secret:
                self.values[field.name] = self.from_url[field.name]

    @property
    def connection(self) -> dict[str, Any]:
        """The form as `ConnectionSerializer` takes it."""
        return {"kind": self.kind, "url": self.url, "settings": self.settings}

    @cached_property
    def sharing(self) -> dict[str, Any]:
        """Its project and its limit of runs."""
        datasource = self.saved or Datasource(project=home_project(Role.ADMIN))
        before = {"project": datasource.project.name, "max_runs": datasource.max_runs}
        typed = [name for name in before if name in self.typed]
        return before | typed_values(DatasourceSerializer(), typed, self.typed)

    @cached_property
    def sharing_controls(self) -> dict[str, Control]:
        fields = controls(DatasourceSerializer(), self.sharing, self.errors)
        fields["project"].offer_names(projects(Role.ADMIN))
        return fields

    @property
    def advanced(self) -> list[Control]:
        return [*super().advanced, self.sharing_controls["max_runs"]]

    @property
    def kinds(self) -> list[tuple[str, str]]:
        return [(kind, _(connector_class(kind).label)) for kind in KINDS]

    @property
    def url_control(self) -> Control:
        return Control(
            "url",
            _("Paste a URL"),
            widget="password" if _URL_WITH_SECRET.search(self.url) else "private",
            help=_("Optional. A JDBC or ordinary URL fills in the fields below."),
            placeholder=self.system.url_example,
            errors=sentences(self.errors.get("url")),
        )

    def _draw(self, field: Setting) -> list[Control]:
        drawn = super()._draw(field)
        if field.secret and self.from_url.get(field.name):
            drawn[0].placeholder = _("Taken from the URL")
        return drawn
