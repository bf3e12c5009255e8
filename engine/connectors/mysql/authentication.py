"""Opening a MySQL connection, and telling why that failed."""

import ssl
from collections.abc import Mapping

import pymysql
from pymysql.constants import CLIENT

from engine.connectors.mysql.errors import code_and_text
from engine.connectors.mysql.link import Link, unverified_context
from engine.connectors.sql.database import CONNECT_SECONDS
from engine.connectors.sql.server import ServerConnector
from engine.errors import SyncError
from engine.messages import gettext as _


def sign_in(server: ServerConnector, host: str, port: str) -> Link:
    settings = server.settings
    try:
        return Link(
            host=host,
            port=int(port),
            user=settings["username"],
            password=settings["password"].encode(),
            database=settings["database"],
            charset="utf8mb4",
            autocommit=True,
            # Not `local_infile`, with which PyMySQL would send any file that a server names.
            client_flag=CLIENT.LOCAL_FILES,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=CONNECT_SECONDS,
            ssl=_tls_context(settings),
            ssl_disabled=settings["tls"] == "disable",
        )
    except pymysql.Error as error:
        code, detail = code_and_text(error)
        if code in (1045, 1698):
            raise server.refused_password() from None
        if code == 1049:
            raise server.unknown_database() from None
        if code in (1044, 1130):
            setting = "database" if code == 1044 else "username"
            raise SyncError(
                _("MySQL refused the user: {detail}.", detail=detail), setting=setting
            ) from None
        raise server.unreachable(detail) from None
    except ValueError, IndexError, RuntimeError:
        message = _(
            "What answered at {address} is not MySQL; check the port.", address=server.authority
        )
        raise SyncError(message, setting="port") from None


def _tls_context(settings: Mapping[str, str]) -> ssl.SSLContext | None:
    if settings["tls"] == "disable" or (settings["tls"] == "prefer" and not settings["tls_cert"]):
        return None
    try:
        context = unverified_context()
        if settings["tls"].startswith("verify"):
            context.verify_mode = ssl.CERT_REQUIRED
            context.check_hostname = settings["tls"] == "verify-full"
            if settings["tls_ca"]:
                context.load_verify_locations(settings["tls_ca"])
            else:
                context.load_default_certs()
        if settings["tls_cert"]:
            context.load_cert_chain(settings["tls_cert"], settings["tls_key"] or None, "")
    except OSError as error:
        message = _("A certificate or key file cannot be read: {error}.", error=error)
        raise SyncError(message, setting="tls") from None
    return context
