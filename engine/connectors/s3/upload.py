"""A new object, sent in parts as it is written."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from engine.connectors.files.store import NewFile
from engine.connectors.files.streams import upload_stream
from engine.errors import SyncError
from engine.messages import gettext as _

_MOST_PARTS = 10_000
_PART_MEMORY = 8 << 20
_PARTS_IN_FLIGHT = 2


class Upload(NewFile):
    """Nobody sees the parts of an upload until it is completed.

    R2 demands that all but the last be of one size. So they are large, and wait on the disk.
    """

    def __init__(
        self, call: Callable[..., Any], key: str, extras: dict[str, str], part_mib: int
    ) -> None:
        self._call, self._key, self._extras, self._part_mib = call, key, extras, part_mib
        self._waiting = _new_part()
        self._id = ""
        self._parts: list[Future[Any]] = []
        self._senders = ThreadPoolExecutor(_PARTS_IN_FLIGHT)
        self.stream = upload_stream(self._write, lambda _: None)

    def seal(self) -> None:
        self.stream.close()
        if self._id and self._waiting.tell():
            self._send()
        for part in self._parts:
            part.result()
        self._senders.shutdown()

    def publish(self) -> None:
        if not self._id:
            self._put("put_object", self._waiting, **self._extras)
            return
        self._waiting.close()
        parts = [
            {"PartNumber": number, "ETag": part.result()["ETag"]}
            for number, part in enumerate(self._parts, 1)
        ]
        upload = {"UploadId": self._id, "MultipartUpload": {"Parts": parts}}
        self._call("complete_multipart_upload", self._key, **upload)

    def discard(self) -> None:
        with suppress(OSError, SyncError):
            self.stream.close()
        self._senders.shutdown(cancel_futures=True)
        self._waiting.close()
        if self._id:
            with suppress(OSError, SyncError):
                self._call("abort_multipart_upload", self._key, UploadId=self._id)

    def _write(self, data: bytes) -> None:
        rest, size = memoryview(data), self._part_mib << 20
        while rest:
            rest = rest[self._waiting.write(rest[: size - self._waiting.tell()]) :]
            if self._waiting.tell() == size:
                self._send()

    def _send(self) -> None:
        if len(self._parts) == _MOST_PARTS:
            message = _(
                "A file has at most {count} parts, and with {size} MiB each they are full; "
                'raise the datasource\'s "Part size" ("blockSizeInMB" in the writer).',
                count=f"{_MOST_PARTS:,}",
                size=self._part_mib,
            )
            raise SyncError(message)
        call, key = self._call, self._key
        self._id = self._id or call("create_multipart_upload", key, **self._extras)["UploadId"]
        if len(self._parts) >= _PARTS_IN_FLIGHT:
            self._parts[-_PARTS_IN_FLIGHT].result()
        part = {"UploadId": self._id, "PartNumber": len(self._parts) + 1}
        body, self._waiting = self._waiting, _new_part()
        self._parts.append(self._senders.submit(self._put, "upload_part", body, **part))

    def _put(self, operation: str, body: IO[bytes], **arguments: object) -> Any:
        with body:
            body.seek(0)
            return self._call(operation, self._key, Body=body, **arguments)


def _new_part() -> IO[bytes]:
    return SpooledTemporaryFile(_PART_MEMORY)
