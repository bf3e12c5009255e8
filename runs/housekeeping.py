"""What every worker and scheduler does on the side, so that it is done while any one lives."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from alerts import delivery, incidents, outbox
from common.outages import note_outage
from runs.history.retention import purge
from runs.models import Worker
from runs.queue.claims import Busy, startable
from runs.queue.completion import give_up_on_silent_runs
from runs.queue.wakeups import wake
from teams.access import acting_as_site

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 2
_ALERT_SECONDS = 3
_PURGE_SECONDS = 120


class Housekeeping:
    """Each has a thread of its own: a slow mail server must not delay a heartbeat."""

    def __init__(self, me: Worker) -> None:
        self._me = me
        self._done = threading.Event()
        self._beating = threading.Lock()
        self._reachable_since = time.monotonic()

    def start(self) -> None:
        for task, seconds, lock in (
            (self._watch, _WATCH_SECONDS, self._beating),
            (_alert, _ALERT_SECONDS, threading.Lock()),
            (purge, _PURGE_SECONDS, threading.Lock()),
        ):
            # A worker's pool forks this process, and a child must inherit no open connection.
            os.register_at_fork(
                before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
            )
            threading.Thread(target=self._repeat, args=(task, seconds, lock), daemon=True).start()

    def stop(self) -> None:
        self._done.set()
        with self._beating, suppress(Error):
            Worker.objects.filter(name=self._me.name).delete()

    def _repeat(self, task: Callable[[], None], seconds: float, lock: threading.Lock) -> None:
        while True:
            with lock, acting_as_site():
                if self._done.is_set():
                    return
                try:
                    task()
                except Error as error:
                    note_outage(error)
                    self._reachable_since = time.monotonic()
                except Exception:
                    logger.exception("A housekeeping task failed, and will be tried again")
                finally:
                    connection.close()
            self._done.wait(seconds)

    def _watch(self) -> None:
        self._beat()
        # After the database was away, the living get the time to beat again.
        if time.monotonic() - self._reachable_since > settings.LOST_AFTER_SECONDS / 4:
            give_up_on_silent_runs()
        if self._me.slots:
            self._wake_free_slots()

    def _beat(self) -> None:
        me, memory = self._me, psutil.virtual_memory()
        facts = {
            "heartbeat_at": timezone.now(),
            "load": os.getloadavg()[0] / (os.cpu_count() or 1),
            "memory_used": memory.total - memory.available,
            "memory_total": memory.total,
        }
        for name in ("role", "groups", "slots", "engines", "started_at"):
            facts[name] = getattr(me, name)
        if not Worker.objects.filter(name=me.name).update(**facts):
            Worker.objects.create(name=me.name, **facts)

    def _wake_free_slots(self) -> None:
        """For runs whose message was lost, whose back-off is over, or whose limit has eased."""
        busy = Busy.now()
        if (free := self._me.slots - busy.workers[self._me.name]) > 0:
            for group in self._me.groups:
                runs = startable([group], busy, has_datax=self._me.has_datax)
                wake(group, runs[:free].count())


def _alert() -> None:
    incidents.find_stale()
    outbox.compose()
    delivery.send_due()
