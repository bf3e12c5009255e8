"""Forks an engine for each job that it is sent, so that 500 tables pay for the imports once.

python -m engine.forkserver SOCKET_FD [KIND…]

A request is a job's path and a process group, with descriptors for the engine's output, its exit
code and, if they are wanted, its events. The engine is a process of its own.
"""

import gc
import json
import os
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import NoReturn

from engine import cli
from engine.connectors import connector_class
from engine.errors import SyncError

_LONGEST_REQUEST = 1 << 16


def serve(link: socket.socket) -> None:
    while True:
        request, pipes, _flags, _address = socket.recv_fds(link, _LONGEST_REQUEST, 3)
        if not request:
            return
        output, verdict, *events = pipes
        if not (child := os.fork()):
            link.close()
            os.close(verdict)
            _become_engine(output, events, **json.loads(request))
        for descriptor in (output, *events):
            os.close(descriptor)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(BrokenPipeError):
            os.write(verdict, str(code).encode())
        os.close(verdict)


def _become_engine(output: int, events: list[int], path: str, group: int) -> NoReturn:
    try:
        # This fails if the group has ended, and then nobody waits for the job.
        os.setpgid(0, group)
        os.chdir(Path(path).parent)
        os.dup2(output, sys.stdout.fileno())
        os.dup2(output, sys.stderr.fileno())
        os.close(output)
        sys.argv[1:] = [*(f"--events={each}" for each in events), path]
        cli.main()
    finally:
        os._exit(cli.EXIT_FAILED)


def _preload(kinds: list[str]) -> None:
    import_module("engine.pipeline")
    for kind in kinds:
        # A driver that is missing is the job's to report.
        with suppress(SyncError, ImportError):
            system = connector_class(kind)
            if system.speaks_sql:
                # A connector imports its readers and loaders only as it needs them.
                _import_all("engine.connectors.sql")
                _import_all(system.__module__.rpartition(".")[0])
    # A collection in a child would touch, and so copy, every page of these.
    gc.freeze()


def _import_all(package: str) -> None:
    for module in iter_modules(import_module(package).__path__, f"{package}."):
        import_module(module.name)


if __name__ == "__main__":
    _preload(sys.argv[2:])
    serve(socket.socket(fileno=int(sys.argv[1])))
