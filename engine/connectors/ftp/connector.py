"""A folder of an SFTP or FTP server as a datasource, and DataX's ftp plugins."""

from collections.abc import Collection
from urllib.parse import unquote, urlsplit

from engine.connectors.base import Setting
from engine.connectors.files.parameters import Parameter, shared_options
from engine.connectors.files.reader import READER_KEYS, FileReader
from engine.connectors.files.settings import FORMAT_FIELDS, folder_field
from engine.connectors.files.store import Store
from engine.connectors.files.system import FileSystem
from engine.connectors.files.wildcards import Search
from engine.connectors.files.writer import WRITER_KEYS, FileWriter
from engine.connectors.hosts import ACCOUNT_FIELDS, host_fields, require_port
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.transfer import Context
lazy from engine.connectors.ftp.ftp import FtpStore
lazy from engine.connectors.ftp.sftp import SftpStore

# Settings by the keys that they have in a job.
_KEYS = {
    **{name: name for name in ("host", "port", "username", "password")},
    "privateKey": "private_key",
    "hostKey": "host_key",
    "connectPattern": "mode",
}
_OWN_KEYS = (*_KEYS, "protocol", "timeout", "maxTraversalLevel")


def _account_fields(port: int) -> tuple[Setting, ...]:
    return (*host_fields(port), *ACCOUNT_FIELDS, folder_field(required=True, default="/"))


class _Server(FileSystem):
    plugin = "ftp"

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        if not url.lower().startswith(f"{cls.kind}://"):
            return None
        try:
            parts = urlsplit(url)
            found = {"host": parts.hostname, "port": parts.port and str(parts.port)}
        except ValueError:
            raise SyncError(
                _("Write the URL like {url_example}.", url_example=cls.url_example)
            ) from None
        found |= {"username": parts.username, "password": parts.password, "path": parts.path}
        return {name: unquote(text) for name, text in found.items() if text}

    def validate(self) -> None:
        super().validate()
        require_port(self.settings["port"])
        if not self.settings["path"].startswith("/"):
            message = _("Give the folder's whole path on the server, such as /home/etl/upload.")
            raise SyncError(message, setting="path")

    @property
    def address(self) -> str:
        return "{host}:{port}{path}".format_map(self.settings)

    @classmethod
    def reader(cls, options: Options, context: Context) -> FileReader:
        search = Search(deepest=options.integer("maxTraversalLevel", 100, 1) + 1)
        return FileReader(_shared(options, READER_KEYS), context, _store(options), search)

    @classmethod
    def writer(cls, options: Options, context: Context) -> FileWriter:
        return FileWriter(_shared(options, WRITER_KEYS), context, _store(options))

    @property
    def _credentials(self) -> Parameter:
        given = {key: self.settings.get(name) for key, name in _KEYS.items()}
        always = ("host", "username", "password")
        return {"protocol": self.kind} | {k: v for k, v in given.items() if v or k in always}

    def _open_store(self) -> Store:
        return _store(Options(self._credentials | {"root": self._root}, ""))


class Sftp(_Server):
    kind = "sftp"
    label = "SFTP"
    fields = (
        *_account_fields(22),
        Setting(
            "private_key",
            gettext_noop("Private key"),
            gettext_noop("The whole text of an OpenSSH key. The password is then its passphrase."),
            secret=True,
            advanced=True,
        ),
        Setting(
            "host_key",
            gettext_noop("Host key"),
            gettext_noop(
                "Its fingerprint, like SHA256:…. Without one, the first key seen is remembered."
            ),
            guards_secrets=True,
            advanced=True,
        ),
        *FORMAT_FIELDS,
    )
    url_example = "sftp://etl@files.example.com/upload"


class Ftp(_Server):
    kind = "ftp"
    label = "FTP"
    fields = (
        *_account_fields(21),
        Setting(
            "mode",
            gettext_noop("Transfer mode"),
            default="PASV",
            choices=(("PASV", gettext_noop("Passive")), ("PORT", gettext_noop("Active"))),
            advanced=True,
        ),
        *FORMAT_FIELDS,
    )
    url_example = "ftp://etl@files.example.com/upload"


def _shared(options: Options, keys: Collection[str]) -> Options:
    options.require("protocol", "host", "username")
    if not all(path.startswith("/") for path in options.texts("path")):
        raise options.error("path", _("must start with /"))
    return shared_options(options, _OWN_KEYS, keys)


def _store(options: Options) -> Store:
    if options.choice("protocol", ("ftp", "sftp"), "") == "sftp":
        return SftpStore(options)
    return FtpStore(options)
