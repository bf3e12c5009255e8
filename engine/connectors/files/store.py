"""A file system, as far as formats and publishing need one. Paths are POSIX text."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from os import urandom
from posixpath import join
from typing import BinaryIO

from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop

WORKSPACE_PREFIX = ".syncdeck-"
# No run lasts this long. One that did would fail, and publish nothing.
ABANDONED_SECONDS = 3 * 24 * 3600


_FAILURES = {
    "read": gettext_noop("Cannot read {path}: {cause}."),
    "list": gettext_noop("Cannot list {path}: {cause}."),
    "write": gettext_noop("Cannot write {path}: {cause}."),
    "write in": gettext_noop("Cannot write in {path}: {cause}."),
}


@contextmanager
def file_errors(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = MissingTableError if isinstance(error, FileNotFoundError) else SyncError
        message = _(_FAILURES[action], path=path, cause=str(error.strerror or error).rstrip("."))
        raise kind(message, transient=isinstance(error, ConnectionError | TimeoutError)) from None


class NewFile(ABC):
    """A file that nobody sees before `publish`, which takes one step."""

    stream: BinaryIO

    @abstractmethod
    def seal(self) -> None:
        """Close the stream, and make sure that all of it has arrived."""

    @abstractmethod
    def publish(self) -> None: ...

    @abstractmethod
    def discard(self) -> None: ...


class Store(ABC):
    """With a `root`, nothing outside that folder is listed, read or written.

    A store connects on first use, serves several threads, and fails with `OSError` or `SyncError`.
    """

    # Publishing a file over another one takes one step.
    overwrites = True
    # `exclusive` does keep other runs out.
    has_locks = False

    def __init__(self, root: str = "") -> None:
        self.root = root

    def close(self) -> None:  # noqa: B027 - not every store has connections
        """Let go of the idle connections."""

    def locate(self, path: str) -> str:
        """The form of the path that is the same for every name of one file."""
        if "\0" in path or "\0" in self.root:
            raise SyncError(_("A path cannot hold a NUL character."))
        real = self._resolve(path)
        if self.root and not join(real, "").startswith(join(self._resolve(self.root), "")):
            raise SyncError(_("{path} leads outside the datasource's folder.", path=path))
        return real

    def identify(self, path: str) -> str:
        """As `locate`, for a store on which that does not follow links."""
        return self.locate(path)

    @abstractmethod
    def _resolve(self, path: str) -> str: ...

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        """The names of a folder's files and of its folders, sorted."""

    @abstractmethod
    def read(self, path: str) -> BinaryIO: ...

    def read_scattered(self, path: str) -> BinaryIO:
        """For reading most of a file, but not from its start to its end."""
        return self.read(path)

    @abstractmethod
    def new_file(self, workspace: str, path: str) -> NewFile:
        """The file that is to appear at `path`. It may keep its bytes in `workspace`."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file that is not there is no error."""

    @abstractmethod
    def make_folders(self, folder: str) -> list[str]:
        """Give the folders that had to be made, the innermost first."""

    @abstractmethod
    def remove_if_empty(self, folder: str) -> None: ...

    def exclusive(self, folder: str) -> AbstractContextManager[None]:  # noqa: ARG002
        """Keep other runs from publishing or sweeping in a folder, if the system has locks."""
        return nullcontext()

    @abstractmethod
    def claim_workspace(self, folder: str) -> str:
        """A new hidden folder for one run."""

    @abstractmethod
    def is_abandoned(self, workspace: str) -> bool: ...

    @abstractmethod
    def remove_workspace(self, workspace: str) -> None:
        """As far as it can be; the next run sweeps what is left."""


class Renaming(Store):
    """A store that writes a file in its workspace, and then moves it into place."""

    def new_file(self, workspace: str, path: str) -> NewFile:
        return _Moved(self, workspace, path)

    @abstractmethod
    def create(self, path: str) -> BinaryIO: ...

    def make_durable(self, path: str) -> None:
        """For a store on which closing a file does not."""

    @abstractmethod
    def move(self, path: str, target: str) -> None: ...


class _Moved(NewFile):
    def __init__(self, store: Renaming, workspace: str, path: str) -> None:
        self._store, self._target = store, path
        # No pattern for the real file fits this name.
        self._path = join(workspace, f".{urandom(4).hex()}")
        self.stream = store.create(self._path)

    def seal(self) -> None:
        self.stream.close()
        self._store.make_durable(self._path)

    def publish(self) -> None:
        self._store.move(self._path, self._target)

    def discard(self) -> None:
        # After a full disk, closing fails as the write did.
        with suppress(OSError, SyncError):
            self.stream.close()
