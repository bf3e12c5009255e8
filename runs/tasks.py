"""What Celery knows of Syncdeck."""

import signal
from contextlib import suppress
from typing import Any

from celery import shared_task
from celery.signals import celeryd_after_setup, worker_ready, worker_shutdown, worker_shutting_down

from common.outages import if_reachable
from engine.errors import SyncError
from jobs.choices import Engine
from runs.execution import shutdown
from runs.execution.dispatch import execute
from runs.housekeeping import Housekeeping
from runs.models import Worker
from runs.process.datax import datax_command
from runs.queue.claims import claim
from runs.queue.wakeups import WORK_TASK
from teams.access import acting_as_site

# Filled in before the pool forks, so that every slot knows it.
_me = Worker()
_housekeeping = Housekeeping(_me)


@shared_task(name=WORK_TASK)
def work() -> None:
    """Do runs until none can start."""
    # A service manager signals the whole process group, and the run in hand must end in order.
    before = signal.signal(signal.SIGTERM, lambda _number, _frame: shutdown.begin())
    try:
        with acting_as_site(), if_reachable():
            while not shutdown.has_begun() and (
                run := claim(_me.name, _me.groups, has_datax=_me.has_datax)
            ):
                execute(run)
    finally:
        signal.signal(signal.SIGTERM, before)


@celeryd_after_setup.connect
def _introduce(sender: str, instance: Any, **_kwargs: Any) -> None:
    _me.name = sender.removeprefix("celery@")
    _me.groups, _me.slots = sorted(instance.app.amqp.queues.consume_from), instance.concurrency
    _me.engines = [Engine.BUILTIN.value]
    with suppress(SyncError):
        datax_command(None)
        _me.engines.append(Engine.DATAX.value)


worker_ready.connect(lambda **_kwargs: _housekeeping.start(), weak=False)
worker_shutting_down.connect(lambda **_kwargs: shutdown.begin(), weak=False)
worker_shutdown.connect(lambda **_kwargs: _housekeeping.stop(), weak=False)
