"""Keeps Syncdeck's processes running, and ends them together."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.core.management import CommandError

from runs.process.group import ProcessGroup

logger = logging.getLogger(__name__)

_STEADY_SECONDS = 30
_MOST_QUICK_EXITS = 5
_GRACE_SECONDS = 10


@dataclass
class Service:
    name: str
    # Those of manage.py.
    arguments: Sequence[str]
    pass_fds: Sequence[int] = ()
    quick_exits: int = field(default=0, init=False)

    def start(self) -> None:
        self.started = time.monotonic()
        self.group = ProcessGroup()
        # It stays in this folder, so that a relative path in a setting means the same to all.
        command = [sys.executable, str(settings.BASE_DIR / "manage.py"), *self.arguments]
        self.process = self.group.start(command, pass_fds=self.pass_fds)

    def keep_up(self) -> None:
        code = self.process.poll()
        if code is None:
            return
        self.group.close()
        steady = time.monotonic() - self.started > _STEADY_SECONDS
        self.quick_exits = 0 if steady else self.quick_exits + 1
        if self.quick_exits == _MOST_QUICK_EXITS:
            raise CommandError(f"The {self.name} keeps exiting; its messages are above.")
        logger.warning("The %s exited with code %s, and is started again.", self.name, code)
        self.start()


def supervise(services: Sequence[Service]) -> None:
    """Run the services until this process is told to end."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _frame: received.append(number))
    for service in services:
        service.start()
    try:
        while not received:
            for service in services:
                service.keep_up()
            time.sleep(0.2)
    finally:
        for service in services:
            service.process.terminate()
        for service in services:
            with suppress(subprocess.TimeoutExpired):
                service.process.wait(settings.SHUTDOWN_SECONDS + _GRACE_SECONDS)
            service.group.close()
