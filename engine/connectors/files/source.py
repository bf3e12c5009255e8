"""One file to read, unpacked and decoded."""

import codecs
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, TextIO

from engine.connectors.files.compression import packed
from engine.connectors.files.store import Store, file_errors
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _

# No row may be longer, so that a quote left open cannot fill the memory.
LONGEST_ROW = 64 << 20
# Enough of a file to learn its columns from.
HEAD_CHARACTERS = 32 << 10


def read_encoding(options: Options) -> str:
    name = options.text("encoding").strip() or "utf-8"
    try:
        "".encode(name)
    except LookupError, ValueError:
        raise options.error(
            "encoding", _("names no known encoding: {name}", name=repr(name))
        ) from None

    return codecs.lookup(name).name


@dataclass(frozen=True)
class Source:
    """A file, or one member of a zip file."""

    store: Store
    path: str
    compression: str = ""
    encoding: str = "utf-8"
    member: int | None = None
    name: str = ""

    def __str__(self) -> str:
        return self.name or self.path

    def changed(self) -> SyncError:
        """Its columns are found when a job starts, which may be long before its rows are read."""
        return SyncError(
            _("{file} was replaced by a file with other columns while the job ran.", file=self),
            transient=True,
        )

    def members(self) -> list[Source]:
        if self.compression != "zip":
            return [self]
        with self._errors(), self.store.read(self.path) as raw, zipfile.ZipFile(raw) as archive:
            return [
                replace(self, member=place, name=f"{self}/{entry.filename}")
                for place, entry in enumerate(archive.infolist())
                # macOS adds each file's attributes as a file of their own.
                if not entry.is_dir() and not entry.filename.startswith("__MACOSX/")
            ]

    @contextmanager
    def binary(self, *, scattered: bool = False) -> Iterator[BinaryIO]:
        read = self.store.read_scattered if scattered else self.store.read
        with self._errors(), ExitStack() as stack:
            stream: Any = stack.enter_context(read(self.path))
            if self.member is not None:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                try:
                    stream = archive.open(archive.infolist()[self.member])
                except RuntimeError:
                    raise SyncError(
                        _(
                            "Cannot unpack {file}: it has a password, or a rare kind of "
                            "compression.",
                            file=self,
                        )
                    ) from None
            elif self.compression:
                stream = packed(stream, self.compression, "rb")
            yield stack.enter_context(stream)

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.binary() as stream:
                yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeError:
            raise SyncError(
                _(
                    "{file} is not {encoding} text: set the encoding that it was saved in, or its "
                    "format and compression if it is no plain text.",
                    file=self,
                    encoding=self.encoding.upper(),
                )
            ) from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with file_errors("read", str(self)):
                yield
        except EOFError, zlib.error, zipfile.BadZipFile:
            raise SyncError(
                _(
                    "{file} is cut short, or is no {compression} file.",
                    file=self,
                    compression=self.compression,
                )
            ) from None
