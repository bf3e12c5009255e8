"""The register of connectors. Each is imported on first use, which keeps start-up short."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pkgutil import resolve_name

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import gettext as _

# Kind of datasource: (DataX plugin name without "reader" or "writer", class).
_CONNECTORS = {
    "mysql": ("mysql", "engine.connectors.mysql.connector:MySQL"),
    "postgresql": ("postgresql", "engine.connectors.postgresql.connector:PostgreSQL"),
    "sqlserver": ("sqlserver", "engine.connectors.sqlserver.connector:SqlServer"),
    "oracle": ("oracle", "engine.connectors.oracle.connector:Oracle"),
    "sqlite": ("sqlite", "engine.connectors.sqlite.connector:SQLite"),
    "folder": ("txtfile", "engine.connectors.files.connector:Folder"),
    "hdfs": ("hdfs", "engine.connectors.hdfs.connector:Hdfs"),
    "hive": ("hdfs", "engine.connectors.hive.connector:Hive"),
    "s3": ("oss", "engine.connectors.s3.connector:Bucket"),
    "sftp": ("ftp", "engine.connectors.ftp.connector:Sftp"),
    "ftp": ("ftp", "engine.connectors.ftp.connector:Ftp"),
}

KINDS = tuple(_CONNECTORS)
# Where kinds share a plugin, the first one serves it.
KIND_OF_PLUGIN = {
    plugin: next(kind for kind in KINDS if _CONNECTORS[kind][0] == plugin)
    for plugin, _class in _CONNECTORS.values()
}


def connector_class(kind: str) -> type[Connector]:
    if kind not in _CONNECTORS:
        raise SyncError(
            _(
                "There is no datasource kind {kind}; choose from {choices}.",
                kind=repr(kind),
                choices=", ".join(KINDS),
            )
        )
    found: type[Connector] = resolve_name(_CONNECTORS[kind][1])
    return found


def connect(kind: str, settings: Mapping[str, str]) -> Connector:
    return connector_class(kind)(settings)


def parse_url(url: str) -> tuple[str, dict[str, str]]:
    """The kind and the settings of a JDBC or ordinary URL."""
    for kind in KINDS:
        settings = connector_class(kind).parse_url(url.strip())
        if settings is not None:
            return kind, settings
    one, other = (connector_class(kind).url_example for kind in KINDS[:2])
    raise SyncError(
        _("This is no URL of a known system. Write it like {one} or {other}.", one=one, other=other)
    )


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional driver, so that its absence gives the command to install it.

    A connector imports its driver only to connect: forms, URLs and job JSON work without it.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise SyncError(
            _(
                "The driver {driver} is not installed. To install it, run this on each machine "
                "that runs Syncdeck: {python} -m pip install 'syncdeck[{extra}]'",
                driver=error.name,
                python=sys.executable,
                extra=extra,
            )
        ) from None
