"""What the stores on other machines share: sessions, and workspaces without locks."""

import os
import re
import socket
import threading
import time
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from posixpath import basename, dirname, join, normpath
from typing import BinaryIO, NamedTuple

from engine.connectors.files.store import (
    ABANDONED_SECONDS,
    WORKSPACE_PREFIX,
    Renaming,
    Store,
    file_errors,
)
from engine.connectors.files.streams import Chunks, cached_stream, download_stream, upload_stream
from engine.errors import SyncError
from engine.messages import gettext as _

CONNECT_SECONDS = 10

# Servers hang up on idle clients, some after a minute.
_IDLE_SECONDS = 20


class Entry(NamedTuple):
    is_folder: bool
    size: int = 0
    # Changes when the file does, where the system tells.
    version: str = ""


class Remote(Store):
    def _resolve(self, path: str) -> str:
        if re.search(r"[\r\n]", path):
            raise SyncError(_("A path on a server cannot hold a line break."))
        return normpath("/" + path.lstrip("/"))

    @abstractmethod
    def _errors(self) -> AbstractContextManager[None]:
        """Turn the driver's errors into `OSError`."""

    @abstractmethod
    def _stat(self, path: str) -> Entry | None: ...

    @abstractmethod
    def _list(self, folder: str) -> Iterable[tuple[str, bool]]:
        """Each name, and whether it is a folder's."""

    @abstractmethod
    def _download(self, path: str, entry: Entry, offset: int) -> Chunks:
        """The file's bytes from `offset` to its end."""

    @abstractmethod
    def _delete(self, path: str) -> None: ...

    def is_file(self, path: str) -> bool:
        entry = self._entry(path)
        return bool(entry and not entry.is_folder)

    def is_folder(self, path: str) -> bool:
        entry = self._entry(path)
        return bool(entry and entry.is_folder)

    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        with file_errors("list", folder), self._errors():
            listed = sorted(self._list(self.locate(folder)))
        # A name is the server's word, and must not lead elsewhere.
        found = [each for each in listed if each[0] not in (".", "..") and "/" not in each[0]]
        return [name for name, inner in found if not inner], [n for n, inner in found if inner]

    def read(self, path: str) -> BinaryIO:
        path = self.locate(path)
        with self._errors():
            entry = self._stat(path)
        if entry is None:
            raise FileNotFoundError(_("there is no such file"))

        def download(offset: int) -> Chunks:
            with self._errors():
                yield from self._download(path, entry, offset)

        return download_stream(entry.size, download)

    def read_scattered(self, path: str) -> BinaryIO:
        return cached_stream(self.read(path))

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError), self._errors():
            self._delete(self.locate(path))

    def claim_workspace(self, folder: str) -> str:
        """Its name tells whose it is, and since when."""
        name = f"{WORKSPACE_PREFIX}{int(time.time())}-{_machine()}-{os.getpid()}"
        self.make_folders(workspace := join(folder, f"{name}-{os.urandom(4).hex()}"))
        return workspace

    def is_abandoned(self, workspace: str) -> bool:
        owner = re.fullmatch(r"\.\w+-(\d+)-(\w+)-(\d{1,9})-\w+", basename(workspace))
        if not owner:
            return False
        if owner[2] == _machine():
            try:
                os.kill(int(owner[3]), 0)
            except OSError as error:
                return isinstance(error, ProcessLookupError)
        return time.time() - int(owner[1]) > ABANDONED_SECONDS

    def remove_workspace(self, workspace: str) -> None:
        with suppress(OSError, SyncError):
            for name in self.entries(workspace)[0]:
                self.remove(join(workspace, name))
            self.remove_if_empty(workspace)

    def _entry(self, path: str) -> Entry | None:
        with file_errors("read", path), self._errors():
            return self._stat(self.locate(path))


class RemoteFolders(Remote, Renaming):
    """A server that has real folders, and renames."""

    @abstractmethod
    def _upload(self, path: str) -> AbstractContextManager[Callable[[bytes], object]]:
        """Gives the function that adds bytes to a new file."""

    @abstractmethod
    def _rename(self, path: str, target: str) -> None: ...

    @abstractmethod
    def _make_folder(self, folder: str) -> None: ...

    @abstractmethod
    def _delete_folder(self, folder: str) -> None: ...

    def create(self, path: str) -> BinaryIO:
        path, stack = self.locate(path), ExitStack()
        with self._errors():
            send = stack.enter_context(self._upload(path))

        def write(data: bytes) -> None:
            with self._errors():
                send(data)

        def end(size: int) -> None:
            with self._errors():
                stack.close()
                entry = self._stat(path)
            # A client that does not wait for each answer may miss a refusal.
            if not entry or entry.size != size:
                raise OSError(
                    _(
                        "the server kept {kept} of {sent} bytes",
                        kept=f"{entry.size if entry else 0:,}",
                        sent=f"{size:,}",
                    )
                )

        return upload_stream(write, end)

    def move(self, path: str, target: str) -> None:
        with self._errors():
            self._rename(self.locate(path), self.locate(target))

    def make_folders(self, folder: str) -> list[str]:
        missing, path = [], self.locate(folder)
        with self._errors():
            while path != "/" and not self._stat(path):
                missing.append(path)
                path = dirname(path)
        for path in reversed(missing):
            try:
                with self._errors():
                    self._make_folder(path)
            except OSError:
                # Another run may have made it meanwhile.
                if not self.is_folder(path):
                    raise
        return missing

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError, SyncError), self._errors():
            self._delete_folder(self._resolve(folder))


class Pool[Session]:
    """Sessions that serve one thread at a time."""

    def __init__(self, connect: Callable[[], Session], end: Callable[[Session], object]) -> None:
        self._connect, self._end = connect, end
        self._idle: list[tuple[float, Session]] = []
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[Session]:
        session = self._take()
        try:
            yield session
        except BaseException:
            # It may be in the middle of an exchange.
            self._end(session)
            raise
        with self._lock:
            self._idle.append((time.monotonic(), session))

    def close(self, idle_seconds: float = -1) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0][0] > idle_seconds:
                self._end(self._idle.pop(0)[1])

    def _take(self) -> Session:
        self.close(_IDLE_SECONDS)
        with self._lock:
            if self._idle:
                return self._idle.pop()[1]
        return self._connect()


def unreachable(address: str, error: BaseException, setting: str = "host") -> SyncError:
    cause = str(getattr(error, "strerror", "") or str(error) or _("it hung up")).rstrip(".")
    return SyncError(
        _("Cannot reach {address}: {cause}.", address=address, cause=cause),
        transient=True,
        setting=setting,
    )


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"
