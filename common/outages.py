"""Work outlasts a restart of Syncdeck's own database, and a disk that is full for a while."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)


OUTAGES = (OperationalError, InterfaceError)
FULL_DISK_BYTES = 8 << 20
_PATIENCE_SECONDS = 600
_REPEAT_SECONDS = 60


@contextmanager
def if_reachable() -> Iterator[None]:
    """For a write that a later one makes up for."""
    try:
        yield
    except OUTAGES as error:
        note_outage(error)


def retry_in_outage[Result](write: Callable[[], Result]) -> Result:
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
    _warn(error)
    connection.close()


def outage_cause(error: BaseException) -> str:
    """What went wrong and what to do, in one line."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    if connection.vendor != "sqlite":
        return f"{cause}. See that its server runs and has space, or correct DATABASE_URL."
    file = Path(connection.settings_dict["NAME"])
    # SQLite calls a full disk an I/O error if it meets it while it opens the file.
    if file.parent.is_dir() and shutil.disk_usage(file.parent).free < FULL_DISK_BYTES:
        return f"the disk that holds {file} is full. Free some space."
    return f"SQLite says of {file}: {cause}."


class OutageFilter(logging.Filter):
    """Open pages poll, so an outage would print a traceback every second."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(error := record.exc_info[1], OUTAGES):
            _warn(error)
            return False
        return True


def _warn(error: Exception) -> None:
    _warn_once(outage_cause(error), time.monotonic() // _REPEAT_SECONDS)


@lru_cache(maxsize=16)
def _warn_once(cause: str, _period: float) -> None:
    logger.warning("Syncdeck's database cannot be used for now: %s", cause)
