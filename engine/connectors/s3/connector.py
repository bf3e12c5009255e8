"""A folder of a bucket as a datasource, and DataX's oss plugins."""

from collections.abc import Collection
from posixpath import basename, dirname, join
from urllib.parse import unquote, urlsplit

from engine.connectors.base import Setting
from engine.connectors.files.parameters import Parameter, shared_options
from engine.connectors.files.reader import READER_KEYS, FileReader
from engine.connectors.files.settings import FORMAT_FIELDS, folder_field
from engine.connectors.files.system import FileSystem
from engine.connectors.files.writer import WRITER_KEYS, FileWriter
from engine.connectors.s3.store import KEYS, LEAST_PART, MOST_PART, BucketStore, endpoint_url
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import WritePlan
from engine.transfer import Context

# These tune DataX's own transfers, and change no row.
_IDLE_KEYS = ("maxFileSize", "balanceThreshold", "generateEmptyFile")
_DATAX_ONLY = ("cname", "partition", "hadoopConfig", "proxyDomain", "proxyWorkstation")


class Bucket(FileSystem):
    kind = "s3"
    label = gettext_noop("S3-compatible storage")
    fields = (
        Setting(
            "endpoint",
            gettext_noop("Endpoint"),
            gettext_noop(
                "Such as https://oss-cn-hangzhou.aliyuncs.com or http://minio.example.com:9000."
            ),
            required=True,
            guards_secrets=True,
        ),
        Setting("bucket", gettext_noop("Bucket"), required=True),
        Setting("access_key", gettext_noop("Access key ID"), required=True),
        Setting("secret_key", gettext_noop("Secret access key"), required=True, secret=True),
        folder_field(),
        Setting(
            "region",
            gettext_noop("Region"),
            gettext_noop("If the endpoint does not name it."),
            advanced=True,
        ),
        Setting(
            "part_size",
            gettext_noop("Part size"),
            gettext_noop("In MiB. A file has at most 10,000 parts, so the usual 64 allow 625 GiB."),
            advanced=True,
        ),
        *FORMAT_FIELDS,
    )
    url_example = "s3://bucket/exports"
    plugin = "oss"

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        if not url.lower().startswith(("s3://", "s3a://", "oss://")):
            return None
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise SyncError(
                _(
                    "Write the URL like {url_example}, and the keys in their fields.",
                    url_example=cls.url_example,
                )
            )
        return {"bucket": parts.netloc, "path": unquote(parts.path).strip("/")}

    def validate(self) -> None:
        super().validate()
        endpoint_url(self.settings["endpoint"])
        size = self.settings["part_size"]
        if size and not (size.isdecimal() and LEAST_PART <= int(size) <= MOST_PART):
            message = _(
                "Give a whole number from {least} to {most}.", least=LEAST_PART, most=MOST_PART
            )
            raise SyncError(message, setting="part_size")

    @property
    def address(self) -> str:
        host = self.settings["endpoint"].rpartition("://")[2].rstrip("/")
        return f"{host}/{self.settings['bucket']}{self._root}".rstrip("/")

    @classmethod
    def reader(cls, options: Options, context: Context) -> FileReader:
        shared = _shared(
            options,
            READER_KEYS,
            path=["/" + key for key in options.texts("object")],
            successOnNoFile=options.flag("successOnNoObject"),
        )
        return FileReader(shared, context, BucketStore(options))

    @classmethod
    def writer(cls, options: Options, context: Context) -> FileWriter:
        path = "/" + options.text("object").lstrip("/")
        if path.endswith("/") and "object" in options:
            raise options.error(
                "object", _("must end in the start of a file's name, like data/orders")
            )
        shared = _shared(options, WRITER_KEYS, path=dirname(path), fileName=basename(path))
        writer = _SingleObjectWriter if options.flag("writeSingleObject") else FileWriter
        return writer(shared, context, BucketStore(options))

    @property
    def _credentials(self) -> Parameter:
        settings = self.settings
        return {
            # DataX would take an endpoint without a scheme for plain HTTP.
            "endpoint": settings["endpoint"] and endpoint_url(settings["endpoint"]),
            "accessId": settings["access_key"],
            "accessKey": settings["secret_key"],
            "bucket": settings["bucket"],
        } | ({"region": settings["region"]} if settings["region"] else {})

    def _open_store(self) -> BucketStore:
        return BucketStore(Options(self._credentials | {"root": self._root}, ""))

    def _reader_parameter(self, parameter: Parameter) -> Parameter:
        return {"object": [path[1:] for path in parameter.pop("path")], **parameter}

    def _writer_parameter(
        self,
        parameter: Parameter,
        plan: WritePlan,  # noqa: ARG002
        *,
        portable: bool,
    ) -> Parameter:
        if portable and "compress" in parameter:
            raise SyncError(_("DataX's osswriter cannot compress; use the built-in engine."))
        if size := self.settings["part_size"]:
            parameter["blockSizeInMB"] = int(size)
        return {"object": join(parameter.pop("path"), parameter.pop("fileName"))[1:], **parameter}


class _SingleObjectWriter(FileWriter):
    """The object gets the very name that the job gives."""

    def _earlier(self, files: list[str]) -> list[str]:
        return [name for name in files if name == self._name]

    def _new_name(self) -> str:
        if self._mode == "append" and self._earlier(self._files):
            problem = _("is append, but {name} exists and would be replaced", name=self._name)
            raise self._options.error("writeMode", problem)
        return self._name


def _shared(options: Options, keys: Collection[str], **changes: object) -> Options:
    options.require("endpoint", "accessId", "accessKey", "bucket", "object")
    own = ("object", "successOnNoObject", "writeSingleObject")
    return shared_options(options, (*KEYS, *_IDLE_KEYS, *own), keys, _DATAX_ONLY, **changes)
