"""The settings of any system that has a host and an account."""

import re
from dataclasses import replace

from engine.connectors.base import Setting
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop

ACCOUNT_FIELDS = (
    Setting("username", gettext_noop("User name"), required=True),
    Setting("password", gettext_noop("Password"), secret=True),
)


def host_fields(port: int) -> tuple[Setting, Setting]:
    host = Setting("host", gettext_noop("Host"), required=True, guards_secrets=True)
    return host, replace(host, name="port", label=gettext_noop("Port"), default=str(port))


def require_port(text: str) -> None:
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 1 << 16):
        raise SyncError(_("The port must be a number from 1 to 65535."), setting="port")
