"""All or nothing for folders: a file is written out of sight, and appears in one step.

A replace may also have to remove several files, which no file system does in one step. Their
names are noted first, with the new file's. Once that file is there, readers skip them, and
whichever run comes next removes any that a killed run left.
"""

import json
import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, nullcontext, suppress
from posixpath import basename, join
from typing import BinaryIO

from engine.connectors.files.locks import LOCK, folder_lock
from engine.connectors.files.names import part_id
from engine.connectors.files.store import (
    ABANDONED_SECONDS,
    WORKSPACE_PREFIX,
    NewFile,
    Store,
    file_errors,
)
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log

_NOTE = ".replaced"
# An empty file that bars the load with that id from publishing, and says since when.
_BAR = re.compile(rf"{re.escape(WORKSPACE_PREFIX)}barred-(\d+)(__\w+)")

# From the names of a folder's files, those that the new file replaces. None withdraws the file.
Choice = Callable[[list[str]], Sequence[str] | None]


def visible(store: Store, folder: str) -> tuple[list[str], list[str]]:
    """A folder's files and folders, without unfinished and replaced ones."""
    files, folders = store.entries(folder)
    workspaces = {name for name in folders if name.startswith(WORKSPACE_PREFIX)}
    gone = {name for each in workspaces for name in _replaced(store, join(folder, each), files)}
    gone.update(name for name in files if _BAR.fullmatch(name) or LOCK.fullmatch(name))
    kept = [name for name in files if name not in gone]
    return kept, [name for name in folders if name not in workspaces]


def is_published(store: Store, folder: str, receipt: str) -> bool:
    """Whether the load with that receipt has published its file. If not, it no longer can."""
    mark = part_id(receipt)

    def is_there() -> bool:
        return any(mark in name for name in visible(store, folder)[0])

    if store.is_folder(folder) and is_there():
        return True
    with closing(Publication(store, folder)) as bar:
        bar.begin(f"{WORKSPACE_PREFIX}barred-{int(time.time())}{mark}")
        bar.seal()
        bar.publish(lambda _: [])
    return is_there()


class Publication:
    """One new file of a folder."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store = store
        self._folder = folder
        self._name = ""
        self._made: list[str] = []
        self._workspace = ""
        self._new_file: NewFile | None = None

    def begin(self, name: str) -> BinaryIO:
        self._name = name
        with file_errors("write in", self._folder):
            self._made = self._store.make_folders(self._folder)
            with self._store.exclusive(self._folder):
                _sweep(self._store, self._folder)
                self._workspace = self._store.claim_workspace(self._folder)
            self._new_file = self._store.new_file(self._workspace, join(self._folder, name))
        return self._new_file.stream

    def seal(self) -> None:
        assert self._new_file
        with file_errors("write in", self._folder):
            self._new_file.seal()

    def publish(self, choose: Choice, *, replaces: bool = False) -> None:
        assert self._new_file
        store, folder = self._store, self._folder
        # Two replaces that overlap would each leave the other's file.
        needs_lock = replaces and not store.has_locks
        lock = folder_lock(store, folder, self._workspace) if needs_lock else nullcontext()
        with file_errors("write in", folder), store.exclusive(folder), lock:
            files = _sweep(store, folder)
            bars = [bar for name in files if (bar := _BAR.fullmatch(name))]
            if not _BAR.fullmatch(self._name) and any(bar[2] in self._name for bar in bars):
                raise SyncError(
                    _("This load was given up for lost, and a later run took its rows.")
                )
            if (replaced := choose(files)) is None:
                return
            others = [each for each in replaced if each != self._name]
            if others and self._name not in files:
                self._note(others)
            # From here the note must stay: the file may appear even if the answer is lost.
            workspace, self._workspace = self._workspace, "" if others else self._workspace
            try:
                self._new_file.publish()
            except (ConnectionError, TimeoutError, SyncError) as error:
                if isinstance(error, SyncError) and not error.transient:
                    raise
                raise SyncError(
                    _(
                        "The connection was lost while {name} was published in {folder} ({error}); "
                        "it may be there.",
                        name=self._name,
                        folder=folder,
                        error=error,
                    ),
                    transient=True,
                ) from None
            self._new_file, self._made = None, []
            try:
                for name in others:
                    store.remove(join(folder, name))
            except (OSError, SyncError) as error:
                log(
                    "WARN",
                    _(
                        "A replaced file is still in {folder}, for the next run: {error}",
                        folder=folder,
                        error=error,
                    ),
                )
            else:
                self._workspace = workspace

    def close(self) -> None:
        if self._new_file:
            self._new_file.discard()
        if self._workspace:
            self._store.remove_workspace(self._workspace)
        for folder in self._made:
            self._store.remove_if_empty(folder)
        self._new_file, self._workspace, self._made = None, "", []

    def _note(self, replaced: Sequence[str]) -> None:
        note = self._store.new_file(self._workspace, join(self._workspace, _NOTE))
        note.stream.write(json.dumps({"by": self._name, "replaced": replaced}).encode())
        note.seal()
        note.publish()


def _sweep(store: Store, folder: str) -> list[str]:
    """Remove what dead runs left, and give the files that remain."""
    files, folders = store.entries(folder)
    bars = (bar for name in files if (bar := _BAR.fullmatch(name)))
    gone = {bar[0] for bar in bars if time.time() - int(bar[1]) > ABANDONED_SECONDS}
    workspaces = [join(folder, name) for name in folders if name.startswith(WORKSPACE_PREFIX)]
    replaced = {workspace: _replaced(store, workspace, files) for workspace in workspaces}
    for lock in filter(None, map(LOCK.fullmatch, files)):
        if replaced.get(owner := join(folder, lock[1])) or store.is_abandoned(owner):
            gone.add(lock[0])
    for name in (gone := gone.union(*replaced.values())):
        store.remove(join(folder, name))
    for workspace in workspaces:
        if replaced[workspace] or store.is_abandoned(workspace):
            store.remove_workspace(workspace)
    return [name for name in files if name not in gone and not LOCK.fullmatch(name)]


def _replaced(store: Store, workspace: str, files: Collection[str]) -> list[str]:
    # Another user's workspace is closed, and a live run's has no note yet.
    unreadable = suppress(FileNotFoundError, PermissionError, ValueError, LookupError, TypeError)
    with file_errors("read", workspace), unreadable, store.read(join(workspace, _NOTE)) as stream:
        note = json.load(stream)
        if note["by"] in files:
            return [basename(name) for name in note["replaced"]]
    return []
