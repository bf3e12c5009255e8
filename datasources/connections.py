"""From what a user typed to a connector that may be used."""

from collections.abc import Mapping
from pathlib import Path

from django.conf import settings as site

from engine.connectors import connector_class
from engine.connectors.base import Connector, Setting
from engine.errors import SyncError
from engine.messages import gettext as _


def confined_connector(kind: str, settings: Mapping[str, str]) -> Connector:
    """A connector whose local paths lie under the file roots now, whatever they did when saved."""
    system = connector_class(kind)
    paths = {
        field.name: str(_confine(field, settings[field.name]))
        for field in system.fields
        if field.local_path and settings.get(field.name)
    }
    return system({**settings, **paths})


def _confine(field: Setting, text: str) -> Path:
    try:
        path = (site.FILE_ROOTS[0] / text).resolve()
    except OSError, RuntimeError, ValueError:
        message = _("%(path)r is not a usable path.") % {"path": text}
        raise SyncError(message, setting=field.name) from None
    if not any(path.is_relative_to(root) for root in site.FILE_ROOTS):
        message = _("%(path)s is outside the folders that SYNCDECK_FILE_ROOTS allows: %(roots)s.")
        roots = ", ".join(map(str, site.FILE_ROOTS))
        raise SyncError(message % {"path": text, "roots": roots}, setting=field.name)
    return path
