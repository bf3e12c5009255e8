"""Starts a run's many engines by `engine.forkserver`, which is far quicker than one by one."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from runs.process.group import ProcessGroup


class Forked:
    """What `launch` needs of a `Popen`."""

    def __init__(self, output: int, verdict: int) -> None:
        self.stdout, self._verdict = os.fdopen(output, "rb"), os.fdopen(verdict, "rb")
        self._code: int | None = None

    def poll(self) -> int | None:
        return self.wait() if select.select([self._verdict], [], [], 0)[0] else None

    def wait(self) -> int:
        if self._code is None:
            # With no word from the server, it was killed.
            self._code = int(self._verdict.read() or -signal.SIGKILL)
        return self._code

    def close(self) -> None:
        self.stdout.close()
        self._verdict.close()


class ForkServer:
    """It is started when it is first needed, since most tables of most runs have nothing new."""

    def __init__(self, kinds: Sequence[str]) -> None:
        self._kinds = kinds
        self._stack = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        self._stack.close()

    def fork(
        self, path: Path, group: ProcessGroup, environment: Mapping[str, str], *events: int
    ) -> Forked:
        if self._process is None or self._process.poll() is not None:
            self._start(environment)
        (output, their_output), (verdict, their_verdict) = os.pipe(), os.pipe()
        engine, request = Forked(output, verdict), {"path": str(path), "group": group.id}
        try:
            theirs = [their_output, their_verdict, *events]
            socket.send_fds(self._link, [json.dumps(request).encode()], theirs)
        finally:
            os.close(their_output)
            os.close(their_verdict)
        return engine

    def _start(self, environment: Mapping[str, str]) -> None:
        self.close()
        self._link, theirs = socket.socketpair()
        self._stack.enter_context(self._link)
        with theirs:
            self._process = self._stack.enter_context(closing(ProcessGroup())).start(
                [sys.executable, "-m", "engine.forkserver", str(theirs.fileno()), *self._kinds],
                cwd="/",
                env=environment,
                pass_fds=[theirs.fileno()],
                # Python learns here, once, that an engine's output is a pipe.
                stdout=subprocess.PIPE,
            )
