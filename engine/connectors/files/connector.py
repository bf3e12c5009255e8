"""A folder on the machines that run Syncdeck, and DataX's txtfile plugins."""

from posixpath import normpath
from urllib.parse import unquote, urlsplit

from engine.connectors.files.local import LocalStore
from engine.connectors.files.reader import FileReader
from engine.connectors.files.rights import LocalRights
from engine.connectors.files.settings import FORMAT_FIELDS, folder_field
from engine.connectors.files.writer import FileWriter
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.transfer import Context


class Folder(LocalRights):
    kind = "folder"
    label = gettext_noop("Folder of files")
    fields = (folder_field(required=True, local_path=True), *FORMAT_FIELDS)
    url_example = "file:///data/exports"
    plugin = "txtfile"

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        if not url.lower().startswith("file:/"):
            return None
        parts = urlsplit(url)
        if parts.netloc not in ("", "localhost"):
            raise SyncError(
                _(
                    "Write a folder's URL with three slashes, like {url_example}.",
                    url_example=cls.url_example,
                )
            )
        return {"path": unquote(parts.path)}

    @property
    def address(self) -> str:
        return normpath(self.settings["path"])

    def server_id(self) -> str:
        return self.kind

    @classmethod
    def reader(cls, options: Options, context: Context) -> FileReader:
        return FileReader(options, context, LocalStore(options.text("root")))

    @classmethod
    def writer(cls, options: Options, context: Context) -> FileWriter:
        return FileWriter(options, context, LocalStore(options.text("root")))

    def _open_store(self) -> LocalStore:
        return LocalStore(self.address)
