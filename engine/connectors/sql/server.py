"""Databases that are reached over a network: their addresses, and why one does not answer."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar
from urllib.parse import quote, unquote, urlencode

from engine.catalog import cached
from engine.connectors.base import Setting
from engine.connectors.hosts import ACCOUNT_FIELDS, host_fields, require_port
from engine.connectors.sql.connector import DatabaseConnector
from engine.connectors.sql.database import RECEIPTS, STAGING_PREFIX
from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop

_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)"
_HOSTS = rf"{_HOST}(?::\d+)?(?:,{_HOST}(?::\d+)?)*"
_AFTER_USER = rf"(?P<hosts>{_HOSTS})(?:/(?P<database>[^?@]*))?(?:\?(?P<query>.*))?"


def server_fields(port: int, *more: Setting) -> tuple[Setting, ...]:
    tls_modes = (
        ("prefer", gettext_noop("Use it if the server offers it")),
        ("require", gettext_noop("Require it")),
        ("verify-ca", gettext_noop("Require it, and check the certificate")),
        ("verify-full", gettext_noop("Require it, and check the certificate and the host name")),
        ("disable", gettext_noop("Off")),
    )
    on_worker = gettext_noop("A PEM file on the machines that run Syncdeck.")
    return (
        *host_fields(port),
        Setting("database", gettext_noop("Database"), required=True),
        *ACCOUNT_FIELDS,
        *more,
        Setting(
            "tls",
            gettext_noop("TLS"),
            default="prefer",
            choices=tls_modes,
            guards_secrets=True,
            advanced=True,
        ),
        Setting(
            "tls_ca", gettext_noop("CA certificate"), on_worker, guards_secrets=True, advanced=True
        ),
        Setting("tls_cert", gettext_noop("Client certificate"), on_worker, advanced=True),
        Setting("tls_key", gettext_noop("Client key"), on_worker, advanced=True),
    )


class ServerConnector(DatabaseConnector):
    # The URL schemes that mean this system, as a regular expression.
    schemes: ClassVar[str]
    # It gives one row that no other running server, or database with tables of its own, gives.
    identity_query: ClassVar[str]
    schemas_query: ClassVar[str]
    # It takes a schema's name, or an empty one for the default.
    tables_query: ClassVar[str]

    @classmethod
    @abstractmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        """The settings among a URL's options, whose names are in lower case."""

    def url_options(self) -> dict[str, str]:
        """The options that give a JDBC URL these settings."""
        return {}

    @abstractmethod
    def begin_browsing(self) -> None: ...

    @abstractmethod
    def end_browsing(self) -> None: ...

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        start = re.match(rf"(?:jdbc:)?(?:{cls.schemes})(?:[+:]\w+)?://", url, re.I)
        if not start:
            return None
        rest = url[start.end() :]
        # People paste passwords without escaping them, so the second form lets them hold anything.
        match = re.fullmatch(rf"(?:(?P<user>[^/?]*)@)?{_AFTER_USER}", rest) or re.fullmatch(
            rf"(?P<user>.*)@{_AFTER_USER}", rest
        )
        if not match:
            raise SyncError(
                _(
                    "The URL's host or port is malformed. Write it like {example}.",
                    example=cls.url_example,
                )
            )
        pairs = (pair.partition("=") for pair in (match["query"] or "").split("&"))
        options = {name.strip().lower(): unquote(value) for name, _equals, value in pairs}
        username, _colon, password = (match["user"] or "").partition(":")
        usual_port = next(field.default for field in cls.fields if field.name == "port")
        hosts = re.findall(rf"({_HOST})(?::(\d+))?", match["hosts"])
        settings = {
            "host": ",".join(host.strip("[]") for host, _port in hosts),
            "port": ",".join(port or usual_port for _host, port in hosts),
            "database": unquote(match["database"] or ""),
            "username": unquote(username) or options.get("user", ""),
            "password": unquote(password) or options.get("password", ""),
            **cls.url_settings(options),
        }
        return {name: value for name, value in settings.items() if value}

    def validate(self) -> None:
        super().validate()
        hosts, ports = self.settings["host"].split(","), self.settings["port"].split(",")
        if not all(re.fullmatch(r"[\w.-]+|(?:[0-9a-fA-F]*:){2,}[0-9a-fA-F.]*", h) for h in hosts):
            message = _("The host must be a name or an address alone, without a port or a scheme.")
            raise SyncError(message, setting="host")
        # One port serves all the hosts, or else each has its own.
        for port in ports if len(ports) == len(hosts) else [self.settings["port"]]:
            require_port(port)

    @property
    def hosts(self) -> list[tuple[str, str]]:
        """Each host with its port. The first that answers is used."""
        hosts, ports = self.settings["host"].split(","), self.settings["port"].split(",")
        return list(zip(hosts, ports * len(hosts), strict=False))

    @property
    def authority(self) -> str:
        return ",".join(f"[{h}]:{port}" if ":" in h else f"{h}:{port}" for h, port in self.hosts)

    @property
    def address(self) -> str:
        return f"{self.authority}/{self.settings['database']}"

    @property
    def jdbc_url(self) -> str:
        options = {name: value for name, value in self.url_options().items() if value}
        query = "?" + urlencode(options, quote_via=quote, safe=",/") if options else ""
        return f"jdbc:{self.plugin}://{self.authority}/{quote(self.settings['database'])}{query}"

    @contextmanager
    def browsing(self) -> Iterator[None]:
        self.begin_browsing()
        try:
            yield
        except BaseException:
            self.close()  # it may be in the middle of a result
            raise
        self.end_browsing()

    def server_id(self) -> str:
        with unless_refused():
            return repr(self.execute(self.identity_query))
        return self.address

    @cached
    def schemas(self) -> list[str]:
        return [name for (name,) in self.execute(self.schemas_query)]

    def all_tables(self, schema: str) -> list[str]:
        """Staging tables included."""
        return [name for (name,) in self.execute(self.tables_query, schema)]

    @cached
    def tables(self, schema: str = "") -> list[str]:
        return sorted(
            n for n in self.all_tables(schema) if not n.startswith((STAGING_PREFIX, RECEIPTS))
        )

    def unreachable(self, detail: str) -> SyncError:
        """The sentence for a failure to get as far as signing in."""
        if re.search("resolve|translate host|not known|name resolution|nodename", detail, re.I):
            message = _(
                "The host {host} is not known; check its spelling.", host=self.settings["host"]
            )
            return SyncError(message, setting="host", transient=True)
        if re.search("refused", detail, re.I):
            message = _(
                "Nothing listens on {address}; check the host and the port.", address=self.authority
            )
            return SyncError(message, setting="port", transient=True)
        if re.search("timeout|timed out", detail, re.I):
            message = _(
                "No {system} answered at {address}; check host, port and firewall.",
                system=self.label,
                address=self.authority,
            )
            return SyncError(message, setting="host", transient=True)
        if re.search("ssl|tls|certificate", detail, re.I) and "negotiation" not in detail:
            return SyncError(
                _(
                    "TLS with {system} at {address} failed: {detail}.",
                    system=self.label,
                    address=self.authority,
                    detail=detail.rstrip("."),
                ),
                setting="tls",
            )
        return self.cannot_connect(detail)

    def cannot_connect(self, detail: str) -> SyncError:
        return SyncError(
            _(
                "Cannot connect to {system} at {address}: {detail}.",
                system=self.label,
                address=self.authority,
                detail=detail.rstrip("."),
            ),
            transient=True,
        )

    def refused_password(self) -> SyncError:
        message = _(
            "{system} refused the password of the user {username}.",
            system=self.label,
            username=self.settings["username"],
        )
        return SyncError(message, setting="password")

    def unknown_database(self) -> SyncError:
        message = _(
            "The database {database} does not exist at {address}.",
            database=self.settings["database"],
            address=self.authority,
        )
        return SyncError(message, setting="database")

    def lost_connection(self) -> SyncError:
        return SyncError(
            _("The connection to {address} was lost.", address=self.address), transient=True
        )
