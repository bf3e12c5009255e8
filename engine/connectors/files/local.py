"""The local disk as a store."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from engine.connectors.files.store import WORKSPACE_PREFIX, Renaming, file_errors

_CLAIM = ".claim"


class LocalStore(Renaming):
    has_locks = True

    def __init__(self, root: str = "") -> None:
        super().__init__(root)
        self._claims: dict[str, BinaryIO] = {}

    def _resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def is_file(self, path: str) -> bool:
        with file_errors("read", path):
            return Path(self.locate(path)).is_file()

    def is_folder(self, path: str) -> bool:
        with file_errors("read", path):
            return Path(self.locate(path)).is_dir()

    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        with file_errors("list", folder), os.scandir(self.locate(folder)) as listing:
            found = sorted(listing, key=lambda entry: entry.name)
            # A broken link counts as a file, so that reading it fails instead of skipping it.
            files = [e.name for e in found if e.is_file() or (e.is_symlink() and not e.is_dir())]
            return files, [entry.name for entry in found if entry.is_dir()]

    def read(self, path: str) -> BinaryIO:
        return Path(self.locate(path)).open("rb")

    def create(self, path: str) -> BinaryIO:
        return Path(self.locate(path)).open("xb")

    def make_durable(self, path: str) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def move(self, path: str, target: str) -> None:
        """In one step, over any file that is there, whose permissions stay."""
        with suppress(FileNotFoundError):
            shutil.copymode(target, path)
        Path(path).replace(target)
        self.make_durable(str(Path(target).parent))

    def remove(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    def make_folders(self, folder: str) -> list[str]:
        path = Path(self.locate(folder))
        made = [str(each) for each in (path, *path.parents) if not each.exists()]
        path.mkdir(parents=True, exist_ok=True)
        return made

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            Path(folder).rmdir()

    @contextmanager
    def exclusive(self, folder: str) -> Iterator[None]:
        descriptor = os.open(self.locate(folder), os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def claim_workspace(self, folder: str) -> str:
        """Its lock ends with this process, however that ends."""
        workspace = tempfile.mkdtemp(prefix=WORKSPACE_PREFIX, dir=folder)
        self._claims[workspace] = Path(workspace, _CLAIM).open("wb")  # noqa: SIM115 - held
        fcntl.flock(self._claims[workspace], fcntl.LOCK_EX)
        return workspace

    def is_abandoned(self, workspace: str) -> bool:
        try:
            if Path(workspace).lstat().st_uid != os.getuid() or Path(workspace).is_symlink():
                return False
            with Path(workspace, _CLAIM).open("ab") as claim:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def remove_workspace(self, workspace: str) -> None:
        shutil.rmtree(workspace, ignore_errors=True)
        if claim := self._claims.pop(workspace, None):
            claim.close()


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A private temporary folder, which the next one sweeps away if this process is killed."""
    store, parent = LocalStore(), tempfile.gettempdir()
    with file_errors("write in", parent), store.exclusive(parent):
        for earlier in map(str, Path(parent).glob(f"{WORKSPACE_PREFIX}*")):
            if store.is_abandoned(earlier):
                store.remove_workspace(earlier)
        workspace = store.claim_workspace(parent)
    try:
        yield workspace
    finally:
        store.remove_workspace(workspace)
