"""The database is the truth. A message only tells a worker to look at it."""

import logging
from collections import Counter
from collections.abc import Iterable
from functools import partial

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

from runs.models import Run, Status, live_workers

logger = logging.getLogger(__name__)

WORK_TASK = "runs.work"


def wake(group: str, slots: int = 1) -> None:
    """A slot that is woken goes on until no run can start, so it needs no message for each."""
    try:
        for _slot in range(slots):
            current_app.send_task(WORK_TASK, queue=group, retry=False, ignore_result=True)
    except OperationalError as error:
        logger.warning("Runs stay queued until the broker is back: %s", error)


def wake_for(runs: Iterable[Run]) -> None:
    """Once the transaction has committed, wake as many slots as these runs can use."""
    wanted = Counter(run.job.queue for run in runs if run.status == Status.QUEUED)
    for group, count in wanted.items():
        # With no worker there is no message to pile up: one that starts looks by itself.
        transaction.on_commit(partial(wake, group, min(count, _slots(group))))


def _slots(group: str) -> int:
    alive = live_workers()
    return sum(worker.slots for worker in alive if group in worker.groups)
