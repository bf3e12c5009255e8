"""Compressed streams: DataX's kinds, and those in which Hive leaves its text."""

import bz2
import gzip
import io
from collections.abc import Sequence
from typing import Any, BinaryIO, cast

import pyarrow as pa

from engine.datax.options import DATAX_HINT, Options
from engine.errors import SyncError
from engine.messages import gettext as _

ENDINGS = {
    ".gz": "gzip",
    ".bz2": "bzip2",
    ".zip": "zip",
    ".zst": "zstd",
    ".deflate": "deflate",
    ".snappy": "hadoop-snappy",
}
WRITTEN = ("gzip", "bzip2")

_DATAX_ONLY = ("lzo", "lzo_deflate", "framing-snappy")
# Hadoop's blocks are 256 KiB unless it is told otherwise.
_LARGEST_BLOCK = 64 << 20


def read_compression(options: Options, allowed: Sequence[str]) -> str:
    name = options.text("compress").strip().lower()
    if name in _DATAX_ONLY:
        raise SyncError(
            _("Only DataX has the compression {name}. {hint}", name=name, hint=_(DATAX_HINT))
        )
    return "" if name == "none" and name not in allowed else options.choice("compress", allowed, "")


def packed(stream: BinaryIO, compression: str, mode: str) -> BinaryIO:
    if compression == "gzip":
        # The higher levels take several times as long to save about a sixth.
        return cast(BinaryIO, gzip.GzipFile("", mode, compresslevel=1, fileobj=stream))
    if compression == "bzip2":
        return cast(BinaryIO, bz2.open(stream, mode))
    if compression == "hadoop-snappy":
        return io.BufferedReader(_HadoopSnappy(stream))
    # Arrow's gzip also reads the zlib streams that Hadoop calls deflate.
    codec = "gzip" if compression == "deflate" else compression
    return io.BufferedReader(pa.CompressedInputStream(pa.PythonFile(stream, "r"), codec))


class _HadoopSnappy(io.RawIOBase):
    """Blocks that start with their plain length, and hold chunks that start with their own."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._plain = memoryview(b"")
        self._left_in_block = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._plain:
            if self._left_in_block:
                self._plain = memoryview(self._chunk())
                self._left_in_block -= len(self._plain)
            elif start := self._stream.read(1):
                self._left_in_block = int.from_bytes(start + self._exactly(3))
            else:
                return 0
        count = min(len(buffer), len(self._plain))
        buffer[:count], self._plain = self._plain[:count], self._plain[count:]
        return count

    def _chunk(self) -> bytes:
        data, size = self._exactly(int.from_bytes(self._exactly(4))), 0
        # Snappy starts with the plain length, in groups of seven bits.
        for place, byte in enumerate(data[:5]):
            size |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                break
        if size > min(self._left_in_block, _LARGEST_BLOCK):
            raise EOFError
        plain: bytes = pa.decompress(data, size, "snappy", asbytes=True)
        return plain

    def _exactly(self, count: int) -> bytes:
        if count > _LARGEST_BLOCK or len(data := self._stream.read(count)) < count:
            raise EOFError
        return data
