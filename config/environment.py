"""Reading settings from the environment. A bad one stops the start with a line that names it."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
import tzlocal

_env = environ.FileAwareEnv()
_ON, _OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


def text(name: str) -> str:
    """Its value or, if `<name>_FILE` is set, that file's text."""
    try:
        value = str(_env.ENVIRON.get(name, ""))
    except OSError as error:
        sys.exit(f"{name}_FILE cannot be read: {error.strerror}.")
    return value.rstrip("\r\n")


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def flag(name: str) -> bool:
    value = text(name).strip().lower()
    if value not in _ON + _OFF:
        sys.exit(f"{name} must be 1 or 0, and not {value!r}.")
    return value in _ON


def url(name: str, example: str, schemes: Sequence[str]) -> str:
    """It may hold a password, so no message quotes it."""
    value = text(name).strip()
    if value and not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        sys.exit(f"{name} must be like {example}.")
    with suppress(ValueError):
        # PostgreSQL takes a list of hosts. Reading a port is what checks it.
        for host in urlsplit(value).netloc.rpartition("@")[2].split(","):
            _port = urlsplit(f"//{host}").port
        return value
    sys.exit(f"{name} is malformed. Check its port, and write a password's / ? # as %2F %3F %23.")


def number(name: str, default: int, lowest: int = 1) -> int:
    value = text(name).strip() or str(default)
    if not value.isdecimal() or int(value) < lowest:
        sys.exit(f"{name} must be a whole number, {lowest} or more, and not {value!r}.")
    return int(value)


def choice(name: str, allowed: Sequence[str]) -> str:
    """The first is the default."""
    value = text(name).strip().lower() or allowed[0]
    if value not in allowed:
        sys.exit(f"{name} must be {' or '.join(allowed)}, and not {value!r}.")
    return value


def folders(name: str) -> list[Path]:
    paths = text(name).replace(",", os.pathsep).split(os.pathsep)
    return [Path(path.strip()).expanduser().resolve() for path in paths if path.strip()]


def home(name: str) -> Path:
    folder = Path(text(name) or "~/.syncdeck").expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "files").mkdir(exist_ok=True)
    except OSError as error:
        sys.exit(f"{name} ({folder}) cannot be used: {error.strerror}.")
    return folder


def time_zone(name: str) -> str:
    zone = text(name) or tzlocal.get_localzone_name() or "UTC"
    try:
        return ZoneInfo(zone).key
    except KeyError, OSError, ValueError:
        sys.exit(f"{name} must be a time zone such as Asia/Shanghai, and not {zone!r}.")


def database(name: str, default: Path) -> dict[str, Any]:
    found: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": default}
    example = "postgresql://user:password@host:5432/database"
    if address := url(name, example, ["postgres", "postgresql", "sqlite"]):
        found = _env.db_url_config(address)
        if not found["NAME"]:
            sys.exit(f"{name} must name a database, as in {example}.")
    if found["ENGINE"].endswith("sqlite3"):
        found["OPTIONS"] = {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            # A transaction that asks for the write lock late fails at once, and does not wait.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        }
    else:
        found["OPTIONS"] = {"connect_timeout": 10, **found.get("OPTIONS", {})}
    return found | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
