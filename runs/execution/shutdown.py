"""Whether this worker was told to end, as each of its slots sees it."""

import mmap
import struct
import time

from django.conf import settings

_MOMENT = struct.Struct("d")
# Shared with the processes that the pool forks from this one.
_since = mmap.mmap(-1, _MOMENT.size)


def begin() -> None:
    if not has_begun():
        _MOMENT.pack_into(_since, 0, time.monotonic())


def has_begun() -> bool:
    return bool(_MOMENT.unpack(_since)[0])


def is_overdue() -> bool:
    """The runs in hand have had their time to end by themselves."""
    (since,) = _MOMENT.unpack(_since)
    return bool(since and time.monotonic() - since >= settings.SHUTDOWN_SECONDS)
