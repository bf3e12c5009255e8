"""A bucket as a store. The path /a/b is the key a/b, and a folder is whatever shares a prefix."""

import errno
import re
import threading
import time
from collections.abc import Iterator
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
from engine.connectors.files.streams import Chunks, windows
from engine.connectors.s3.upload import Upload
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log

KEYS = (
    *("endpoint", "accessId", "accessKey", "bucket", "region", "encrypt", "blockSizeInMB"),
    *("proxyHost", "proxyPort", "proxyUsername", "proxyPassword"),
)
# S3's own limits on a part's size in MiB, and ours where none is given.
LEAST_PART, MOST_PART, USUAL_PART = 5, 5120, 64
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
        size = max(self._options.integer("blockSizeInMB", USUAL_PART, 0), LEAST_PART)
        return Upload(self.call, self.locate(path)[1:], extras, size)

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
