"""A bucket as a store. The path /a/b is the key a/b, and a folder is whatever shares a prefix."""

import errno
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from posixpath import dirname, join
from typing import Any
from urllib.parse import quote, urlsplit

lazy from botocore.config import Config
lazy from botocore.session import Session

from engine.connectors import needs_extra
from engine.connectors.files import names, remote
from engine.connectors.files.remote import Entry, Remote
from engine.connectors.files.store import ABANDONED_SECONDS, NewFile
from engine.connectors.files.streams import Chunks, upload_stream, windows
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log

KEYS = (
    *("endpoint", "accessId", "accessKey", "bucket", "region", "encrypt"),
    *("proxyHost", "proxyPort", "proxyUsername", "proxyPassword"),
)
# These clouds want the bucket in the host's name; other servers want it in the path.
_CLOUDS = (".amazonaws.com", ".aliyuncs.com", ".myqcloud.com", ".myhuaweicloud.com")
_SETTING_OF_CODE = {
    "InvalidAccessKeyId": "access_key",
    "SignatureDoesNotMatch": "secret_key",
    "NoSuchBucket": "bucket",
    "InvalidBucketName": "bucket",
    "AuthorizationHeaderMalformed": "region",
    "PermanentRedirect": "endpoint",
}
_PART_BYTES = 8 << 20
_PARTS_IN_FLIGHT = 2
_making_clients = threading.Lock()


def endpoint_url(text: str) -> str:
    url = text.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?", url):
        message = _(
            "Write the endpoint like https://s3.eu-west-1.amazonaws.com, without the bucket."
        )
        raise SyncError(message, setting="endpoint")
    return url


class BucketStore(Remote):
    def __init__(self, options: Options) -> None:
        super().__init__(options.text("root"))
        self._options = options
        self._bucket = options.text("bucket").strip()
        self._client: Any = None

    def call(self, operation: str, key: str | None = None, **arguments: object) -> Any:
        with self._errors():
            arguments |= {} if key is None else {"Key": key}
            return getattr(self._connected(), operation)(Bucket=self._bucket, **arguments)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def new_file(self, workspace: str, path: str) -> NewFile:  # noqa: ARG002
        extras = {"ServerSideEncryption": "AES256"} if self._options.flag("encrypt") else {}
        return _Upload(self, self.locate(path)[1:], extras)

    def claim_workspace(self, folder: str) -> str:
        """The parts that a killed run sent are out of sight, but take room until aborted."""
        # Not every key may list them.
        with suppress(OSError):
            listed = self.call("list_multipart_uploads", Prefix=_prefix(self.locate(folder)))
            for each in listed.get("Uploads", ()):
                age = time.time() - each["Initiated"].timestamp() if "Initiated" in each else 0
                is_ours = names.is_part(each["Key"]) and dirname("/" + each["Key"]) == folder
                if is_ours and age > ABANDONED_SECONDS:
                    self.call("abort_multipart_upload", each["Key"], UploadId=each["UploadId"])
        return super().claim_workspace(folder)

    def make_folders(self, folder: str) -> list[str]:  # noqa: ARG002
        return []

    def remove_if_empty(self, folder: str) -> None:
        """A prefix ends with its last key."""

    def _stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError):
            if path != "/":
                found = self.call("head_object", path[1:])
                # Some servers answer for a prefix, too.
                if found["ContentLength"] or "directory" not in found.get("ContentType", ""):
                    return Entry(False, found["ContentLength"], found["ETag"])
        below = self.call("list_objects_v2", Prefix=_prefix(path), MaxKeys=1)
        return Entry(True) if path == "/" or below.get("Contents") else None

    def _entry(self, path: str) -> Entry | None:
        # The answer to HEAD has no body, so only a listing tells why a request is refused.
        try:
            return super()._entry(path)
        except SyncError as error:
            if not error.transient:
                self.entries(dirname(self.locate(path)))
            raise

    def _list(self, folder: str) -> Iterator[tuple[str, bool]]:
        prefix = _prefix(folder)
        lister = self._connected().get_paginator("list_objects_v2")
        for page in lister.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
            for each in page.get("Contents", ()):
                if each["Key"] != prefix:
                    yield each["Key"].removeprefix(prefix), False
            for each in page.get("CommonPrefixes", ()):
                if name := each["Prefix"].removeprefix(prefix)[:-1]:
                    yield name, True
                else:
                    log(
                        "WARN",
                        _(
                            "Keys that start with {prefix} have two slashes; skipped.",
                            prefix=each["Prefix"],
                        ),
                    )

    def _download(self, path: str, entry: Entry, offset: int) -> Chunks:
        # In ranges, since a server hangs up on a reader that waits for a slow target.
        for start, length in windows(offset, entry.size):
            wanted = f"bytes={start}-{start + length - 1}"
            yield self.call("get_object", path[1:], Range=wanted, IfMatch=entry.version)[
                "Body"
            ].read()

    def _delete(self, path: str) -> None:
        self.call("delete_object", path[1:])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with needs_extra("s3"):
            from botocore import exceptions  # noqa: PLC0415
        try:
            yield
        except exceptions.ClientError as error:
            raise _refusal(error.response) from None
        except exceptions.ParamValidationError:
            raise SyncError(
                _("{bucket} is no bucket's name.", bucket=repr(self._bucket)), setting="bucket"
            ) from None
        except exceptions.ConnectionError as error:
            address = endpoint_url(self._options.text("endpoint"))
            cause = error.kwargs.get("error") or error
            cause = getattr(cause, "__cause__", None) or cause
            raise remote.unreachable(address, cause, "endpoint") from None
        except exceptions.BotoCoreError as error:
            raise ConnectionError(str(error)) from None

    def _connected(self) -> Any:
        with _making_clients:
            self._client = self._client or _new_client(self._options)
            return self._client


def _new_client(options: Options) -> Any:
    """It gets its keys, region and endpoint from the job, and looks for them nowhere else."""
    for key in ("endpoint", "accessId", "accessKey", "bucket"):
        if not options.text(key).strip():
            raise options.error(key, _("is required"))
    url = endpoint_url(options.text("endpoint"))
    host = urlsplit(url).hostname or ""
    named = re.match(
        r"(?:s3[.-]|oss-|cos\.|obs\.)([a-z]{2}-[a-z-]+?(?:-\d)?)(?:-internal)?\.", host
    )
    config = Config(
        # The mode "auto", which a user's own settings may name, asks a cloud's metadata service.
        defaults_mode="legacy",
        connect_timeout=remote.CONNECT_SECONDS,
        retries={"mode": "standard", "total_max_attempts": 2},
        # OSS and older servers refuse the checksums that are otherwise added.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        s3={"addressing_style": "virtual" if host.endswith(_CLOUDS) else "path"},
        proxies=_proxies(options),
    )
    try:
        return _session().create_client(
            "s3",
            options.text("region").strip() or (named[1] if named else "us-east-1"),
            endpoint_url=url,
            aws_access_key_id=options.text("accessId").strip(),
            aws_secret_access_key=options.text("accessKey").strip(),
            config=config,
        )
    except ValueError as error:
        setting = "region" if "region" in str(error) else "endpoint"
        raise SyncError(f"{str(error).rstrip('.')}.", setting=setting) from None


@cache
def _session() -> Any:
    """It holds no credentials, only the description of S3, which is slow to load."""
    return Session()


def _proxies(options: Options) -> dict[str, str] | None:
    if not (host := options.text("proxyHost").strip()):
        return None
    user, password = (quote(options.text(k), safe="") for k in ("proxyUsername", "proxyPassword"))
    account = f"{user}:{password}@" if user else ""
    address = f"http://{account}{host}:{options.integer('proxyPort', 80, 1)}"
    return dict.fromkeys(("http", "https"), address)


def _refusal(response: dict[str, Any]) -> Exception:
    code, status = response["Error"].get("Code", ""), response["ResponseMetadata"]["HTTPStatusCode"]
    words = (response["Error"].get("Message") or code).rstrip(".")
    if code in _SETTING_OF_CODE:
        return SyncError(
            _("The storage answered: {words}.", words=words), setting=_SETTING_OF_CODE[code]
        )
    if status == 412:
        return ConnectionError(_("it was replaced while it was read"))
    number = {403: errno.EACCES, 404: errno.ENOENT}.get(status, errno.EIO)
    return OSError(errno.ECONNABORTED if status >= 500 else number, words)


def _prefix(folder: str) -> str:
    return join(folder, "").lstrip("/")


class _Upload(NewFile):
    """Nobody sees the parts of an upload until it is completed."""

    def __init__(self, store: BucketStore, key: str, extras: dict[str, str]) -> None:
        self._store, self._key, self._extras = store, key, extras
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._id = ""
        self._parts: list[Future[Any]] = []
        self._senders = ThreadPoolExecutor(_PARTS_IN_FLIGHT)
        self.stream = upload_stream(self._write, lambda _: None)

    def seal(self) -> None:
        self.stream.close()
        if self._id and self._waiting:
            self._send()
        for part in self._parts:
            part.result()
        self._senders.shutdown()

    def publish(self) -> None:
        if not self._id:
            self._store.call("put_object", self._key, Body=b"".join(self._waiting), **self._extras)
            return
        parts = [
            {"PartNumber": number, "ETag": part.result()["ETag"]}
            for number, part in enumerate(self._parts, 1)
        ]
        upload = {"UploadId": self._id, "MultipartUpload": {"Parts": parts}}
        self._store.call("complete_multipart_upload", self._key, **upload)

    def discard(self) -> None:
        with suppress(OSError, SyncError):
            self.stream.close()
        self._senders.shutdown(cancel_futures=True)
        if self._id:
            with suppress(OSError, SyncError):
                self._store.call("abort_multipart_upload", self._key, UploadId=self._id)

    def _write(self, data: bytes) -> None:
        self._waiting.append(data)
        self._waiting_bytes += len(data)
        # An upload has at most 10,000 parts, so they grow.
        if self._waiting_bytes >= _PART_BYTES * (1 + len(self._parts) // 2000):
            self._send()

    def _send(self) -> None:
        call, key = self._store.call, self._key
        self._id = self._id or call("create_multipart_upload", key, **self._extras)["UploadId"]
        if len(self._parts) >= _PARTS_IN_FLIGHT:
            self._parts[-_PARTS_IN_FLIGHT].result()
        part = {"UploadId": self._id, "PartNumber": len(self._parts) + 1}
        body, self._waiting, self._waiting_bytes = b"".join(self._waiting), [], 0
        self._parts.append(self._senders.submit(call, "upload_part", key, Body=body, **part))
