"""The form of an alert channel."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from alerts.kinds import EMAIL, KINDS
from alerts.models import Channel
from alerts.serializers import ChannelSerializer
from common.controls import Control
from datasources.forms import SettingsForm
from teams.models import Project


class ChannelForm(SettingsForm):
    def __init__(self, saved: Channel | None, typed: Mapping[str, str]) -> None:
        kind = saved.kind if saved else typed.get("kind", "")
        kind = kind if kind in KINDS else EMAIL
        super().__init__(saved, typed, kind, KINDS[kind].fields)
        self.version = ChannelSerializer(saved).version_for(typed)
        enabled = "enabled" in typed if typed else not saved or saved.enabled
        self.enabled_control = Control("enabled", _("Send alerts here"), enabled, "checkbox")
        chosen = set(saved.projects.all()) if saved else set()
        self.project_controls = [
            Control(name, project.name, name in typed if typed else project in chosen, "checkbox")
            for project in Project.objects.all()
            for name in [f"project-{project.pk}"]
        ]

    @property
    def kinds(self) -> list[tuple[str, str]]:
        return [(name, _(kind.label)) for name, kind in KINDS.items()]

    @property
    def spec(self) -> dict[str, Any]:
        """The form as `ChannelSerializer` takes it."""
        return {
            "name": self.name,
            "version": self.version,
            "kind": self.kind,
            "settings": self.settings,
            "enabled": self.enabled_control.value,
            "projects": [control.label for control in self.project_controls if control.value],
        }
