"""A process group that cannot outlive the process that made it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# The guard leads the group and waits on a pipe that only its maker holds. The pipe closes when
# the maker dies, even of SIGKILL, which no handler could see.
_GUARD = """trap '' TERM INT HUP; read -r _; [ -z "$1" ] || rm -rf -- "$1"; kill -s KILL 0"""


class ProcessGroup:
    def __init__(self, private_folder: Path | None = None) -> None:
        """`private_folder` is removed if this process dies."""
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "syncdeck-guard", private_folder or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            process_group=0,
        )
        self._members: list[subprocess.Popen[bytes]] = []

    @property
    def id(self) -> int:
        return self._guard.pid

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        member = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, process_group=self.id, **options
        )
        self._members.append(member)
        return member

    def send(self, number: signal.Signals) -> None:
        # Until the guard is waited for, its id cannot have gone to another group.
        if self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, number)

    def close(self) -> None:
        self.send(signal.SIGKILL)
        for process in (*self._members, self._guard):
            with process:
                pass
