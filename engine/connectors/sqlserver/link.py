"""Opening a connection through pymssql, and reading its errors."""

import os
import re
import socket
import ssl
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import certifi
import pymssql
import pymssql._mssql

from engine.connectors.sql.database import CONNECT_SECONDS

ERRORS = (pymssql.Error, pymssql._mssql.MSSQLException)

_LARGEST_PACKET = 32_767
_ENCRYPTION = {"disable": "off", "sign-in": "request"}
# FreeTDS takes its certificate settings from a file that the whole process shares.
_connecting = threading.Lock()


def connect(settings: Mapping[str, str], tls: str) -> tuple[pymssql.Connection, socket.socket]:
    """The connection, and a socket of our own by which another thread can cut it."""
    descriptors: dict[int, int] = {}

    def note(descriptor: int) -> None:
        descriptors[threading.get_ident()] = descriptor

    with _connecting, _certificate_checks(tls, settings["tls_ca"]):
        # The driver tells its socket only to this callback, as it waits for its first answer.
        pymssql.set_wait_callback(note)
        try:
            connection = pymssql.connect(
                server="\\".join(filter(None, (settings["host"], settings["instance"]))),
                port=settings["port"],
                database=settings["database"],
                user=settings["username"],
                password=settings["password"],
                appname="syncdeck",
                login_timeout=CONNECT_SECONDS,
                tds_version="7.4",
                encryption=_ENCRYPTION.get(tls, "require"),
                read_only=settings["intent"] == "ReadOnly",
                packet_size=_LARGEST_PACKET,
                server_side_params=True,
                autocommit=True,
            )
        finally:
            pymssql.set_wait_callback(None)
    return connection, socket.socket(fileno=os.dup(descriptors[threading.get_ident()]))


def told(error: Exception) -> list[tuple[int, str]]:
    """The server's errors in order, each with its number. Empty if only the driver complains."""
    return [(each.number, each.text.rstrip(". ")) for each in getattr(error, "messages", ())]


def complaint(error: Exception) -> str:
    """The driver's own words, without its numbering."""
    parts = error.args[0] if isinstance(error.args[0], tuple) else error.args
    text = parts[-1].decode(errors="replace") if isinstance(parts[-1], bytes) else str(parts[-1])
    lines = re.sub(r"DB-Lib error message \d+, severity \d+:", "\n", text).splitlines()
    return "; ".join(dict.fromkeys(filter(None, map(str.strip, lines))))


@contextmanager
def _certificate_checks(tls: str, authority: str) -> Iterator[None]:
    lines = ["[global]"]
    if tls.startswith("verify"):
        lines += [f"ca file = {authority or _usual_authorities()}"]
        lines += [f"check certificate hostname = {'yes' if tls == 'verify-full' else 'no'}"]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as file:
        print(*lines, sep="\n", file=file, flush=True)
        os.environ["FREETDSCONF"] = file.name
        try:
            yield
        finally:
            del os.environ["FREETDSCONF"]


def _usual_authorities() -> str:
    # The driver's wheel has an OpenSSL of its own, whose "system" is where Red Hat keeps them.
    return ssl.get_default_verify_paths().cafile or certifi.where()
