"""A running run's line to the database: its heartbeat out, and every reason to stop in."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from common.outages import if_reachable
from engine.connectors.base import Connector
from engine.messages import gettext as _
from runs.execution import shutdown
from runs.models import Run, Status

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.4
_BEATS_BEFORE_LOST = 8
# How long the run's thread may overlook a halt before its connections, then its process, go.
_INTERRUPT_SECONDS = 3
_ABANDON_SECONDS = 120


@dataclass(frozen=True)
class Halt:
    """Why work must stop, and how it is then said to have ended."""

    status: Status
    cause: str = ""
    transient: bool = False
    # Another worker should do the rest.
    requeue: bool = False


class Heartbeat:
    """It has its own thread, so that it beats while the worker waits for a slow server."""

    def __init__(self, run: Run) -> None:
        # Those that the run's thread may be waiting on.
        self.connectors: Sequence[Connector] = ()
        self._spec = run.spec
        self._running = Run.objects.filter(pk=run.pk, status=Status.RUNNING)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._beat_seconds = settings.LOST_AFTER_SECONDS / _BEATS_BEFORE_LOST
        self._started = self._last_beat = self._moved = self._heeded = time.monotonic()
        self._halt: Halt | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._done.set()
        self._thread.join()

    @property
    def run_halt(self) -> Halt | None:
        """What ends the whole run. Once there is one, it stays."""
        self._halt = self._halt or self._limit_reached()
        return self._halt

    @property
    def halt(self) -> Halt | None:
        """What ends the table in hand."""
        limit = None if self._spec.is_script else self._spec.stall_limit
        if not self.run_halt and limit and time.monotonic() - self._moved > limit:
            message = _("Stopped as stalled: no row moved for %(seconds)d seconds.")
            return Halt(Status.FAILED, message % {"seconds": limit}, transient=True)
        return self.run_halt

    def must_stop(self) -> bool:
        """For the run's thread, which shows by asking that it does not hang."""
        self._heeded = time.monotonic()
        return self.halt is not None

    def moved(self) -> None:
        self._moved = time.monotonic()

    def _limit_reached(self) -> Halt | None:
        now, timeout = time.monotonic(), self._spec.timeout
        # A worker that is cut off stops before its run is given up and the next one starts.
        if now - self._last_beat > settings.LOST_AFTER_SECONDS - self._beat_seconds:
            cause = _("The worker could not write to Syncdeck's database, and stopped the run.")
            return Halt(Status.LOST, cause, transient=True)
        if timeout and now - self._started > timeout:
            message = _("Stopped at the job's timeout of %(seconds)d seconds.")
            return Halt(Status.FAILED, message % {"seconds": timeout})
        if self._spec.is_all_or_nothing and shutdown.is_overdue():
            cause = _("Its worker was shut down, so the rest of it was queued again.")
            return Halt(Status.STOPPED, cause, requeue=True)
        return None

    def _beat(self) -> None:
        while not self._done.wait(_POLL_SECONDS):
            with if_reachable():
                if not self._running.filter(stop_requested=False).exists():
                    self._halt = self._halt or Halt(Status.STOPPED)
                if time.monotonic() - self._last_beat >= self._beat_seconds:
                    self._running.update(heartbeat_at=Now())
                    self._last_beat = time.monotonic()
                self._break_hang()
        connection.close()

    def _break_hang(self) -> None:
        if not self.halt:
            self._heeded = time.monotonic()
        elif (overlooked := time.monotonic() - self._heeded) > _ABANDON_SECONDS:
            # The pool replaces this process, and the run is found lost.
            logger.error(
                "A run of %s hangs beyond reach, so its slot is started anew.", self._spec.name
            )
            os._exit(1)
        elif overlooked > _INTERRUPT_SECONDS:
            for connector in self.connectors:
                connector.interrupt()
