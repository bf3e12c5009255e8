"""Files on a server as Python's streams."""

import io
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO, cast

from engine.messages import gettext as _

_BUFFER_BYTES = 1 << 20
_FIRST_WINDOW, _WIDEST_WINDOW = 64 << 10, 8 << 20
_BLOCK_BYTES = 4 << 20

Chunks = Generator[bytes]


def download_stream(size: int, download: Callable[[int], Chunks]) -> BinaryIO:
    """`download` gives the bytes from an offset to the end."""
    return io.BufferedReader(_Download(size, download), _FIRST_WINDOW)


def cached_stream(remote: BinaryIO) -> BinaryIO:
    """Each jump costs a request, so whole blocks are fetched, and kept in a nameless local file."""
    size = remote.seek(0, os.SEEK_END)

    def download(offset: int) -> Chunks:
        while offset < size:
            start = offset - offset % _BLOCK_BYTES
            if start not in fetched:
                remote.seek(start)
                copy.seek(start)
                copy.write(remote.read(_BLOCK_BYTES))
                fetched.add(start)
            copy.seek(offset)
            yield (chunk := copy.read(min(_FIRST_WINDOW, start + _BLOCK_BYTES - offset)))
            offset += len(chunk)

    fetched: set[int] = set()
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the stream
    return io.BufferedReader(_Download(size, download, copy, remote), _FIRST_WINDOW)


def windows(offset: int, size: int) -> Iterator[tuple[int, int]]:
    """Starts and lengths that grow, so that a look at a file's head fetches little."""
    length = _FIRST_WINDOW
    while offset < size:
        yield offset, min(length, size - offset)
        offset, length = offset + length, min(length * 4, _WIDEST_WINDOW)


def upload_stream(write: Callable[[bytes], None], end: Callable[[int], None]) -> BinaryIO:
    """A stream whose `end` is told how many bytes it took."""
    return cast(BinaryIO, io.BufferedWriter(_Upload(write, end), _BUFFER_BYTES))


class _Download(io.RawIOBase):
    def __init__(self, size: int, download: Callable[[int], Chunks], *held: BinaryIO) -> None:
        self._size, self._download, self._held = size, download, held
        self._chunks: Chunks | None = None
        self._chunk = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(_("the file is too short"))
        if position != self._position:
            self._stop()
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not self._chunk:
            self._chunks = self._chunks or self._download(self._position)
            self._chunk = memoryview(next(self._chunks, b""))
            left = self._size - self._position - len(self._chunk)
            if not self._chunk or left < 0 or (not left and next(self._chunks, None)):
                raise ConnectionError(_("it changed or was cut off while it was read"))
        count = min(len(buffer), len(self._chunk))
        buffer[:count], self._chunk = self._chunk[:count], self._chunk[count:]
        self._position += count
        return count

    def close(self) -> None:
        self._stop()
        for stream in self._held:
            stream.close()
        super().close()

    def _stop(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks, self._chunk = None, memoryview(b"")


class _Upload(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], None], end: Callable[[int], None]) -> None:
        self._write, self._end = write, end
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._write(piece := bytes(data))
        self._size += len(piece)
        return len(piece)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._end(self._size)
