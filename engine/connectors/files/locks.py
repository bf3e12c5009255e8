"""A lock on a folder, for file systems that have none.

A run puts an empty file there and then lists the folder. Of two runs that do so at once, at least
one sees the other's file, takes its own away and tries again.
"""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from posixpath import basename, join

from engine.connectors.files.store import WORKSPACE_PREFIX, Store
from engine.errors import SyncError

LOCK = re.compile(rf"({re.escape(WORKSPACE_PREFIX)}.+)_lock\d+")
# Publishing takes a few requests, so a lock that stands for this long is a dead run's.
_STALE_SECONDS = 60


@contextmanager
def folder_lock(store: Store, folder: str, workspace: str) -> Iterator[None]:
    first_seen: dict[str, float] = {}
    for attempt in count():
        # After the workspace, whose name tells whether its run lives; and new for each try, so
        # that a run which is only waiting is not taken for dead.
        own = f"{basename(workspace)}_lock{attempt}"
        try:
            new_file = store.new_file(workspace, join(folder, own))
            new_file.seal()
            new_file.publish()
            others = set(filter(LOCK.fullmatch, store.entries(folder)[0])) - {own}
            now = time.monotonic()
            for name in sorted(others):
                is_stale = now - first_seen.setdefault(name, now) > _STALE_SECONDS
                if is_stale or store.is_abandoned(join(folder, name)):
                    store.remove(join(folder, name))
                    others.remove(name)
            if not others:
                yield
                return
        finally:
            with suppress(OSError, SyncError):
                store.remove(join(folder, own))
        time.sleep(random.uniform(0.02, 0.3))
