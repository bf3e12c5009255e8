"""Oracle's JDBC URLs: with a SID, with a service name, or with a whole descriptor."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import parse_qsl

from engine.errors import SyncError
from engine.messages import gettext as _

EXAMPLE = "jdbc:oracle:thin:@//host:1521/service"

_START = re.compile(
    r'jdbc:oracle:\w+:(?:(?P<username>[^/@]+)/(?P<password>"[^"]*"|.*))?@\s*', re.I | re.S
)
_SHORT = re.compile(
    r"(?:(?P<protocol>tcps?):)?(?://)?(?P<host>\[[0-9a-f:.]+\]|[\w.,-]+)(?::(?P<port>\d+))?"
    r"(?:/(?P<service_name>[\w.$#-]+)(?::\w+)?|:(?P<sid>[\w$#]+))(?:\?(?P<query>.*))?",
    re.I,
)
_PAIR = re.compile(r'\(\s*(\w+)\s*=\s*(?:"([^"]*)"|([^()]*?))\s*\)')
_ADDRESS = re.compile(r"\(\s*ADDRESS\s*=((?:\s*\([^()]*\))+)", re.I)


def parse(url: str) -> dict[str, str] | None:
    start = _START.match(url)
    if not start:
        return None
    rest = url[start.end() :]
    if rest.startswith("("):
        facts, addresses = _pairs(rest), [_pairs(each) for each in _ADDRESS.findall(rest)]
    elif short := _SHORT.fullmatch(rest):
        facts = {name: value for name, value in short.groupdict().items() if value}
        facts |= {name.lower(): value for name, value in parse_qsl(facts.get("query", ""))}
        addresses = [{**facts, "host": host} for host in facts["host"].split(",")]
    else:
        facts, addresses = {}, []
    if not addresses or not facts.keys() & {"sid", "service_name"}:
        raise SyncError(
            _(
                "The URL needs a host, and a service name or a SID. Write it like {example} or "
                "jdbc:oracle:thin:@host:1521:SID; for an alias, "
                "paste its (DESCRIPTION=…) after the @.",
                example=EXAMPLE,
            )
        )
    settings = {
        "host": ",".join(each.get("host", "").strip("[]") for each in addresses),
        "port": ",".join(each.get("port", "1521") for each in addresses),
        "database": facts.get("service_name") or facts["sid"],
        "username": start["username"] or "",
        "password": (start["password"] or "").strip('"'),
        **settings_of(facts),
    }
    return {name: value for name, value in settings.items() if value}


def settings_of(facts: Mapping[str, str]) -> dict[str, str]:
    is_secure = facts.get("protocol", "").lower() == "tcps"
    any_name = facts.get("ssl_server_dn_match", "").lower() in ("no", "off", "false")
    return {
        "named_by": "sid" if "sid" in facts and "service_name" not in facts else "",
        "tls": ("verify-ca" if any_name else "verify-full") if is_secure else "",
        "wallet": facts.get("my_wallet_directory") or facts.get("wallet_location", ""),
    }


def descriptor(settings: Mapping[str, str], hosts: Sequence[tuple[str, str]]) -> str:
    """The long form, which both drivers read alike."""
    protocol = "tcp" if settings["tls"] == "disable" else "tcps"
    addresses = "".join(
        f"(ADDRESS=(PROTOCOL={protocol})(HOST={host})(PORT={port}))" for host, port in hosts
    )
    name = f"({'SID' if settings['named_by'] == 'sid' else 'SERVICE_NAME'}={settings['database']})"
    security = ""
    if protocol == "tcps":
        wallet = f'(MY_WALLET_DIRECTORY="{settings["wallet"]}")' if settings["wallet"] else ""
        match = "ON" if settings["tls"] == "verify-full" else "OFF"
        security = f"(SECURITY=(SSL_SERVER_DN_MATCH={match}){wallet})"
    return f"(DESCRIPTION=(ADDRESS_LIST={addresses})(CONNECT_DATA={name}){security})"


def _pairs(text: str) -> dict[str, str]:
    return {name.lower(): quoted or plain for name, quoted, plain in _PAIR.findall(text)}
