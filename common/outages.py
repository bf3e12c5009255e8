"""Work outlasts a restart of Syncdeck's own database, and a disk that is full for a while."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

OUTAGES = (OperationalError, InterfaceError)
_PATIENCE_SECONDS = 600


@contextmanager
def if_reachable() -> Iterator[None]:
    """For a write that a later one makes up for."""
    try:
        yield
    except OUTAGES as error:
        note_outage(error)


def patiently(write: Callable[[], Result]) -> Result:
    """For a write that must not be lost, and may be made twice."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return write()
        except OUTAGES as error:
            note_outage(error)
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


def note_outage(error: Exception) -> None:
    logger.warning("Syncdeck's database cannot be used for now: %s", error)
    connection.close()
