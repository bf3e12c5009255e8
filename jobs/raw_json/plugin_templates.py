"""Blank jobs to start raw JSON from: those of the plugins in DATAX_HOME, and the engine's own."""

from pathlib import Path
from typing import Any

import pyjson5
from django.conf import settings
from django.utils.translation import gettext as _

from engine import plugins
from engine.errors import SyncError
from jobs.raw_json.masks import pretty

ROLES = ("reader", "writer")


def plugin_names(role: str) -> list[str]:
    """Every reader, or every writer, that one of the engines has."""
    return sorted({*_installed(role), *plugins.plugin_names(role)})


def blank_job(reader: str, writer: str) -> str:
    return pretty(plugins.job_template(reader, writer, _template))


def _installed(role: str) -> dict[str, Path]:
    if not settings.DATAX_HOME:
        return {}
    manifests = Path(settings.DATAX_HOME, "plugin", role).glob("[!.]*/plugin.json")
    return {manifest.parent.name: manifest.parent for manifest in manifests}


def _template(role: str, name: str) -> Any:
    if name not in plugin_names(role):
        raise SyncError(_("Choose a reader and a writer."))
    if folder := _installed(role).get(name):
        try:
            return pyjson5.decode((folder / "plugin_job_template.json").read_text("utf-8-sig"))
        except OSError, UnicodeError, pyjson5.Json5Exception:
            # Some plugins ship no template, or one that is not JSON.
            return {"name": name, "parameter": {}}
    return plugins.plugin_template(role, name)
