"""Who an SFTP server is: the key that the job names, or else the one that it had at first."""

import os
from pathlib import Path
from typing import Any

import paramiko

from engine.connectors.files.store import file_errors
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log


def known_hosts_path() -> Path:
    return Path(os.environ.get("SYNCDECK_HOME") or "~/.syncdeck").expanduser() / "known_hosts"


class HostKeys(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    """Paramiko asks it about a server that it has no key for, before it sends any secret."""

    def __init__(self, client: paramiko.SSHClient, fingerprint: str) -> None:
        self._fingerprint = fingerprint.strip().removeprefix("SHA256:").rstrip("=")
        self._path = known_hosts_path()
        client.set_missing_host_key_policy(self)
        if not self._fingerprint and self._path.exists():
            with file_errors("read", str(self._path)):
                client.load_system_host_keys(str(self._path))

    def missing_host_key(self, client: Any, hostname: str, key: paramiko.PKey) -> None:  # noqa: ARG002
        if self._fingerprint:
            if key.fingerprint != f"SHA256:{self._fingerprint}":
                message = _(
                    "{hostname} has the host key {fingerprint}, not the one expected.",
                    hostname=hostname,
                    fingerprint=key.fingerprint,
                )
                raise SyncError(message, setting="host_key")
            return
        with file_errors("write", str(self._path)):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"{hostname} {key.get_name()} {key.get_base64()}\n")
        log(
            "INFO",
            _(
                "The host key of {hostname} is {fingerprint}, and is now remembered.",
                hostname=hostname,
                fingerprint=key.fingerprint,
            ),
        )


def changed(address: str, key: paramiko.PKey) -> SyncError:
    return SyncError(
        _(
            "The host key of {address} has changed, so this may be another server. If its owner "
            "confirms the key {fingerprint}, give that as the host key, or remove the server's "
            "line from {path}.",
            address=address,
            fingerprint=key.fingerprint,
            path=known_hosts_path(),
        ),
        setting="host_key",
    )
