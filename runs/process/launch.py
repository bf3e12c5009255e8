"""One subprocess of either engine, from its private job file to its exit code."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from django.conf import settings

from engine import events
from engine.datax.jobfile import dump_job
from engine.errors import SyncError
from engine.messages import gettext as _
from runs.process.fork_server import Forked, ForkServer
from runs.process.group import ProcessGroup

Process = subprocess.Popen[bytes] | Forked

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 3
_LONGEST_LINE = 16 << 20
# Only these reach the subprocess: a raw job can run code, and must not be handed Syncdeck's keys.
_INHERITED = (
    *("PATH", "HOME", "USER", "LANG", "LC_", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_"),
    *("JAVA_", "HADOOP_", "KRB5", "ORACLE_HOME", "TNS_ADMIN", "NLS_LANG"),
    "SYNCDECK_ORACLE_THICK",
)


def builtin_command() -> list[str]:
    return [sys.executable, "-m", "engine"]


class Listener(Protocol):
    def on_line(self, line: str) -> None: ...

    def on_event(self, event: events.Event) -> None: ...

    def may_commit(self) -> bool: ...

    def keep_going(self) -> bool:
        """It is asked several times a second."""


def launch(
    command: list[str] | ForkServer, job: Mapping[str, Any], listener: Listener, *, builtin: bool
) -> int:
    """Run the job to its end. Only the built-in engine sends events, and asks leave to commit."""
    with ExitStack() as stack:
        try:
            folder = TemporaryDirectory(prefix="syncdeck-run-", ignore_cleanup_errors=True)
            path = Path(stack.enter_context(folder)) / "job.json"
            group = stack.enter_context(closing(ProcessGroup(path.parent)))
            path.touch(mode=0o600)
            path.write_text(dump_job(job))
            link, theirs = map(stack.enter_context, socket.socketpair())
            process = _start(command, path, group, [theirs.fileno()] if builtin else [])
            if isinstance(process, Forked):
                stack.callback(process.close)
            theirs.close()
        except OSError as error:
            # A full disk, or no memory for another process.
            message = _("The worker could not start the engine: %(reason)s.")
            raise SyncError(message % {"reason": error.strerror or error}, transient=True) from None

        def on_event(line: bytes) -> None:
            match events.decode(line):
                case events.ReadyToCommit() if listener.may_commit():
                    # It may have been killed meanwhile, which its exit code will tell.
                    with suppress(ConnectionError):
                        link.sendall(events.LEAVE_TO_COMMIT)
                case event if event:
                    listener.on_event(event)

        def on_line(line: bytes) -> None:
            listener.on_line(line.decode(errors="replace").removesuffix("\r"))

        assert process.stdout
        output = _Lines(process.stdout.fileno(), on_line, _LONGEST_LINE)
        return _follow(
            process, group, [output, _Lines(link.fileno(), on_event)], listener.keep_going
        )


def _start(
    command: list[str] | ForkServer, path: Path, group: ProcessGroup, sockets: list[int]
) -> Process:
    if isinstance(command, ForkServer):
        return command.fork(path, group, _environment(), *sockets)
    return group.start(
        [*command, *(f"--events={each}" for each in sockets), str(path)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=sockets,
        cwd=path.parent,
        env=_environment(),
    )


class _Lines:
    def __init__(
        self, descriptor: int, on_line: Callable[[bytes], None], longest: float = inf
    ) -> None:
        self._descriptor, self._on_line, self._longest = descriptor, on_line, longest
        self._unfinished = bytearray()
        # The start of a line that is too long has been passed on. Its rest would pass for another.
        self._is_cut = False

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> bool:
        """Pass on the lines that have arrived. False at the end of the stream."""
        data = b""
        # A socket ends so if its process has left something unread.
        with suppress(ConnectionResetError):
            data = os.read(self._descriptor, 1 << 16)
        is_open = bool(data)
        if self._is_cut:
            _rest, ending, data = data.partition(b"\n")
            self._is_cut = not ending
        self._unfinished += data
        if b"\n" in data:
            *lines, self._unfinished = self._unfinished.split(b"\n")
        elif self._unfinished and (not is_open or len(self._unfinished) > self._longest):
            lines, self._unfinished = [self._unfinished], bytearray()
            self._is_cut = True
        else:
            lines = []
        for line in lines:
            self._on_line(bytes(line))
        return is_open


def _follow(
    process: Process, group: ProcessGroup, streams: list[_Lines], keep_going: Callable[[], bool]
) -> int:
    stopping_since = None
    while streams:
        ready = select.select(streams, [], [], _POLL_SECONDS)[0]
        streams = [each for each in streams if each not in ready or each.read()]
        if not ready and process.poll() is not None:
            # Something that it left behind holds a stream open, and must not load on unseen.
            group.send(signal.SIGKILL)
        if streams and not keep_going() and stopping_since is None:
            stopping_since = time.monotonic()
            group.send(signal.SIGTERM)
        if stopping_since and time.monotonic() - stopping_since > _GRACE_SECONDS:
            group.send(signal.SIGKILL)
    return process.wait()


def _environment() -> dict[str, str]:
    inherited = {name: text for name, text in os.environ.items() if name.startswith(_INHERITED)}
    inherited["SYNCDECK_LANGUAGE"] = settings.LANGUAGE_CODE
    # Where SFTP's host keys are remembered.
    inherited["SYNCDECK_HOME"] = str(settings.SYNCDECK_HOME)
    python = {"PYTHONPATH": str(settings.BASE_DIR), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
    return inherited | python
