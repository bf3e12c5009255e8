"""A folder of HDFS as a datasource, and DataX's hdfs plugins."""

import json
import re
from collections.abc import Mapping
from posixpath import dirname
from urllib.parse import unquote

from engine.connectors.base import Connector, Plugin, Setting
from engine.connectors.files import names
from engine.connectors.files.parameters import Parameter
from engine.connectors.files.settings import folder_field, format_fields
from engine.connectors.files.store import file_errors
from engine.connectors.files.system import FileSystem
from engine.connectors.hdfs.store import URL, HdfsStore
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import WritePlan
from engine.schema import Table
from engine.transfer import Context, Reader, Writer
lazy from engine.connectors.hdfs.reader import make_reader
lazy from engine.connectors.hdfs.writer import make_writer

CLUSTER_FIELDS = (
    Setting(
        "hdfs_user",
        gettext_noop("HDFS user"),
        gettext_noop("Without Kerberos. If it is empty, the account that runs Syncdeck."),
        advanced=True,
    ),
    Setting(
        "hadoop_config",
        gettext_noop("Hadoop settings"),
        gettext_noop(
            "For high availability: name=value pairs with spaces between them, or a JSON object."
        ),
        advanced=True,
    ),
    Setting("principal", gettext_noop("Kerberos principal"), advanced=True),
    Setting(
        "keytab",
        gettext_noop("Kerberos keytab"),
        gettext_noop(
            "A file on the machines that run Syncdeck. Without one, their tickets are used."
        ),
        local_path=True,
        advanced=True,
    ),
)


def cluster_options(url: str, settings: Mapping[str, str]) -> Parameter:
    """What the hdfs plugins need in order to connect, from `CLUSTER_FIELDS`."""
    optional = {
        "hdfsUsername": settings["hdfs_user"],
        "hadoopConfig": _hadoop_config(settings["hadoop_config"]),
        "haveKerberos": bool(settings["principal"]),
        "kerberosPrincipal": settings["principal"],
        "kerberosKeytabFilePath": settings["keytab"],
    }
    return {"defaultFS": url} | {key: value for key, value in optional.items() if value}


def name_node_url(text: str) -> str:
    url = text.strip().rstrip("/")
    url = url if "://" in url else f"hdfs://{url}"
    if not re.fullmatch(URL, url):
        message = _("Write the name node like hdfs://namenode:8020, or hdfs://name-of-the-service.")
        raise SyncError(message, setting="name_node")
    return url


class HdfsPlugins(Connector):
    plugin = "hdfs"

    @classmethod
    def reader(cls, options: Options, context: Context) -> Reader:
        return make_reader(options, context)

    @classmethod
    def writer(cls, options: Options, context: Context) -> Writer:
        return make_writer(options, context)

    @classmethod
    def templates(cls) -> tuple[Plugin, Plugin]:
        shared = {"defaultFS": "", "path": "", "fileType": "text", "fieldDelimiter": "\x01"}
        column = {"name": "", "type": "string"}
        return (
            {**shared, "column": ["*"]},
            {**shared, "fileName": "", "column": [column], "writeMode": "append"},
        )


class Hdfs(HdfsPlugins, FileSystem):
    kind = "hdfs"
    label = "HDFS"
    fields = (
        Setting(
            "name_node",
            gettext_noop("Name node"),
            gettext_noop("Such as hdfs://namenode:8020, or hdfs://name-of-the-service."),
            required=True,
        ),
        folder_field(required=True, default="/"),
        *CLUSTER_FIELDS,
        *format_fields("hive"),
    )
    url_example = "hdfs://namenode:8020/data"

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        found = re.fullmatch(f"({URL})(/.*)?", url)
        return {"name_node": found[1], "path": unquote(found[2] or "/")} if found else None

    @property
    def address(self) -> str:
        return self.settings["name_node"].rstrip("/") + self._root

    def create_table(self, table: Table) -> None:
        super().create_table(table)
        # DataX's hdfswriter makes no folder.
        with file_errors("write in", folder := dirname(self._parameters.path(table.name))):
            self._store.make_folders(folder)

    @property
    def _credentials(self) -> Parameter:
        return cluster_options(name_node_url(self.settings["name_node"]), self.settings)

    def _open_store(self) -> HdfsStore:
        return HdfsStore(Options(self._credentials | {"root": self._root}, ""))

    def _reader_parameter(self, parameter: Parameter) -> Parameter:
        return {"fileType": parameter.pop("fileFormat"), **parameter}

    def _writer_parameter(
        self, parameter: Parameter, plan: WritePlan, *, portable: bool
    ) -> Parameter:
        kind = parameter.pop("fileFormat")
        if portable and kind not in ("text", *names.COLUMNAR):
            raise SyncError(_("DataX's hdfswriter writes only Hive's text, ORC and Parquet."))
        if kind == "parquet" or "compress" in parameter:
            # DataX adds these endings by itself.
            stem, *endings = names.split_endings(parameter["fileName"])
            own = endings.pop(0 if kind == "parquet" else 1)
            parameter |= {"fileName": stem + "".join(endings), "suffix": own}
        columns = [{"name": name, "type": "string"} for name in plan.columns]
        return {"fileType": kind, "fieldDelimiter": ",", "column": columns, **parameter}


def _hadoop_config(text: str) -> dict[str, str]:
    try:
        if text.lstrip().startswith("{"):
            given = Options(json.loads(text), "")
            return {key: given.text(key) for key in given.values}
        return dict(pair.split("=", 1) for pair in re.sub(r"\s*=\s*", "=", text).split())
    except ValueError, SyncError:
        message = _(
            "Write the Hadoop settings like dfs.nameservices=main, with spaces between them."
        )
        raise SyncError(message, setting="hadoop_config") from None
