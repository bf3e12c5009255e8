import os
import signal
import socket
import time
from typing import Any

from django.utils import timezone

from common.outages import if_reachable
from runs.housekeeping import Housekeeping
from runs.models import Worker
from runs.scheduling.scheduler import fire_due, next_due
from teams.commands import SiteCommand

# A schedule that is saved meanwhile is noticed after this long at the most.
_LONGEST_SLEEP = 0.5


class Command(SiteCommand):
    help = "Queue the runs of schedules. Several may run; each time still fires once."

    def handle(self, *_args: str, **_options: Any) -> None:
        received: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _frame: received.append(number))
        name = f"{socket.gethostname()}:{os.getpid()}"
        housekeeping = Housekeeping(Worker(name=name, role=Worker.Role.SCHEDULER))
        housekeeping.start()
        while not received:
            pause = _LONGEST_SLEEP
            with if_reachable():
                if due := next_due():
                    pause = min((due - timezone.now()).total_seconds(), pause)
                if pause <= 0:
                    pause = _LONGEST_SLEEP
                    fire_due()
                    continue
            time.sleep(pause)
        housekeeping.stop()
