"""Waiting for a file's readers without keeping new ones out.

Without a write-ahead log, COMMIT bars new readers and then waits for the old ones. So the lock that
it needs is taken beforehand, in a moment when nobody reads. SQLite's file format fixes its place.
"""

import fcntl
import os
import time
from pathlib import Path

_SHARED_FIRST, _SHARED_SIZE = (1 << 30) + 2, 510
_POLL_SECONDS = 0.002


class ReaderLock:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR)

    def acquire(self, seconds: float) -> None:
        """SQLite releases it with its own locks. If readers never pause, COMMIT must bar them."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                mode = fcntl.LOCK_EX | fcntl.LOCK_NB
                fcntl.lockf(self._descriptor, mode, _SHARED_SIZE, _SHARED_FIRST)
                return
            except BlockingIOError, PermissionError:
                time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """Only after the connection: closing a file drops all of the process's locks on it."""
        os.close(self._descriptor)
