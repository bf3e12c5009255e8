"""Connections that arrive inside imported jobs become datasources that those jobs share."""

import re
from pathlib import PurePath

from django.utils.translation import gettext as _

from common.names import free_name
from common.validation import valid_or_told
from datasources.encryption import readable
from datasources.models import Datasource
from datasources.serializers import ConnectionSerializer, DatasourceSerializer
from engine.connectors import parse_url
from engine.errors import SyncError
from teams.access import visible
from teams.models import Project, Role

# They tune a Java driver, or ask for what Syncdeck does anyway.
_NEEDLESS_OPTION = re.compile(
    r"useUnicode|\w*(?:charset|encoding|timezone|timeout|prepStmt|cache|fetch|keepAlive)\w*"
    r"|characterSetResults|useSSL|ssl(?:mode)?|requireSSL|verifyServerCertificate|encrypt"
    r"|trustServerCertificate|enabledTLSProtocols|allowPublicKeyRetrieval|allowMultiQueries"
    r"|autoReconnect\w*|failOverReadOnly|maxReconnects|rewriteBatched\w+|tinyInt1isBit"
    r"|yearIsDateType|zeroDateTimeBehavior|useLegacyDatetimeCode|useCompression|stringtype"
    r"|null(?:Catalog|Database)MeansCurrent|nullNamePatternMatchesAll|useInformationSchema"
    r"|remarks(?:Reporting)?|useLocal\w+State|selectMethod|applicationName|user|password",
    re.IGNORECASE,
)


def connection_of(url: str, username: str, password: str) -> Datasource:
    """An unsaved datasource for a JDBC URL. Raises if it would connect in another way."""
    _kind, settings = parse_url(url)
    for option in re.finditer(r"(?<=[?&;])(?:amp;)?([^=&;?]+)=[^&;]*", url):
        is_kept = _settings_of(url[: option.start()] + url[option.end() :]) != settings
        if not is_kept and not _NEEDLESS_OPTION.fullmatch(option[1].strip()):
            message = _("A datasource has no setting for the URL option %(name)s.")
            raise SyncError(message % {"name": option[1]})
    given = {"username": username, "password": password} if "host" in settings else {}
    found = valid_or_told(ConnectionSerializer(data={"url": url, "settings": given})).validated_data
    datasource = Datasource(kind=found["kind"], settings=found["settings"])
    datasource.secrets = found["secrets"]
    return datasource


def existing_equal(wanted: Datasource) -> Datasource | None:
    """A saved datasource with the same address, account and secrets, if the user may use one."""
    for saved in visible(Datasource.objects.filter(kind=wanted.kind), role=Role.EDITOR):
        same_place = saved.system.settings == wanted.system.settings
        if same_place and readable(saved, "secrets") == wanted.secrets:
            return saved
    return None


def save_shared(wanted: Datasource, project: Project, name: str = "") -> Datasource:
    settings = wanted.settings
    name = name or settings.get("database") or PurePath(wanted.system.address).stem
    data = {
        "name": free_name(Datasource.objects.all(), name),
        "project": project.name,
        "kind": wanted.kind,
        "settings": settings | wanted.secrets,
    }
    saved: Datasource = valid_or_told(DatasourceSerializer(data=data)).save()
    return saved


def _settings_of(url: str) -> dict[str, str]:
    try:
        return parse_url(url)[1]
    except SyncError:
        return {}
