"""Any file system as a datasource: its files are tables, and its subfolders schemas."""

import re
import sys
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from itertools import chain
from posixpath import basename, dirname, join, normpath

from engine.catalog import Catalog, cached
from engine.connectors.base import Place, Plugin
from engine.connectors.files import names
from engine.connectors.files.base import FileConnector, datax_type
from engine.connectors.files.parameters import Parameter, Parameters
from engine.connectors.files.publication import is_published, visible
from engine.connectors.files.reader import FileReader
from engine.connectors.files.settings import FORMAT_FIELDS
from engine.connectors.files.store import Store
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.plans import ReadPlan, WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName
from engine.transfer import Context, Reader, quiet_context
lazy from engine.connectors.files.suggested_types import suggest_types

_MOST_SCHEMAS = 500
_BROWSING_SECONDS = 3


class FileSystem(FileConnector):
    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        # A table has no file, and a column no values, until the first rows are published.
        self._promised: dict[TableName, tuple[Column, ...]] = {}

    @abstractmethod
    def _open_store(self) -> Store:
        """Rooted at the datasource's folder."""

    @property
    def _root(self) -> str:
        """The datasource's folder on a server."""
        return normpath("/" + self.settings["path"].strip("/"))

    @property
    def _credentials(self) -> Parameter:
        """What its plugins need in order to connect."""
        return {}

    def _reader_parameter(self, parameter: Parameter) -> Parameter:
        """The options as this system's plugin spells them."""
        return parameter

    def _writer_parameter(
        self,
        parameter: Parameter,
        plan: WritePlan,  # noqa: ARG002
        *,
        portable: bool,  # noqa: ARG002
    ) -> Parameter:
        return parameter

    @cached_property
    def _store(self) -> Store:
        return self._open_store()

    @property
    def _parameters(self) -> Parameters:
        return Parameters(self._store, self.settings)

    def close(self) -> None:
        super().close()
        if store := vars(self).get("_store"):
            store.close()

    def validate(self) -> None:
        super().validate()
        defaults = {field.name: field.default for field in FORMAT_FIELDS}
        # The reader is the one judge of its options, so each setting is put to it alone.
        for field in FORMAT_FIELDS:
            alone = Parameters(self._store, defaults | {field.name: self.settings[field.name]})
            try:
                self._file_reader({"path": "any", **alone.reading_format("any.csv")})
            except SyncError as error:
                message = re.sub(r"^reader\.[A-Za-z]+", _(field.label), str(error))
                raise SyncError(message, setting=field.name) from None

    def test(self) -> str:
        self.validate()
        try:
            count = len(self.tables())
        except SyncError as error:
            error.setting = error.setting or "path"
            raise
        return (
            _("A folder with 1 table")
            if count == 1
            else _("A folder with {count} tables", count=f"{count:,}")
        )

    def schemas(self) -> list[str]:
        store = self._store
        found, seen = [""], {store.locate(store.root)}
        deadline = time.monotonic() + _BROWSING_SECONDS
        for schema in found:
            # The nearest come first. One that is not listed can still be typed.
            if len(found) > _MOST_SCHEMAS or time.monotonic() > deadline:
                break
            for name in self._subfolders(schema):
                # A link that leads outside is no part of the datasource.
                with suppress(SyncError):
                    real = store.locate(join(store.root, schema, name))
                    if not (names.is_hidden(name) or real in seen or len(found) > _MOST_SCHEMAS):
                        seen.add(real)
                        found.append(join(schema, name))
        return sorted(found)

    @cached
    def tables(self, schema: str = "") -> list[str]:
        folder, found = self._parameters.path(TableName("", schema)), set()
        for name in visible(self._store, folder)[0]:
            with suppress(SyncError):
                self._store.locate(join(folder, name))
                if not names.is_hidden(name):
                    found.add(names.listed_as(name))
        return sorted(found)

    @cached
    def describe(self, table: TableName) -> Table:
        promised = self._promised.get(table, ())
        try:
            columns = self.read_columns(ReadPlan(table))
        except MissingTableError:
            if not promised:
                raise
            columns = ()
        present = {column.name for column in columns}
        return Table(table, (*columns, *(c for c in promised if c.name not in present)))

    def describe_target(self, table: TableName) -> Table:
        if not self._parameters.names_its_columns(table):
            raise MissingTableError(
                _("The files of {table} do not name their columns.", table=table)
            )
        # Each new file has the types of its own rows.
        columns = self.describe(table).columns
        return Table(
            table, tuple(Column(c.name, ColumnType(Kind.ANY, str(c.type))) for c in columns)
        )

    def suggest_types(self, plan: ReadPlan, target: Catalog) -> dict[str, str]:
        if self._parameters.for_reading(plan)["fileFormat"] not in ("csv", "text"):
            return {}
        # A line that cannot be read says nothing of its columns.
        with self._reader(plan, quiet_context(sys.maxsize)) as reader:
            return suggest_types(chain.from_iterable(task() for task in reader.open()[1]), target)

    def server_id(self) -> str:
        # An account may see a folder of its own as the server's root.
        server = self.address.removesuffix(self.settings["path"]).removesuffix(self._root)
        return f"{self.settings.get('username', '')}@{server.rstrip('/')}"

    def places(self, table: TableName) -> list[Place]:
        return [self._place(self._parameters.path(table))]

    def places_read(self, plan: ReadPlan) -> list[Place]:
        paths = self._file_reader(self._parameters.for_reading(plan)).paths()
        tables = {join(dirname(path), names.table_of(basename(path))) for path in paths}
        return list(map(self._place, tables))

    def create_table(self, table: Table) -> None:
        self._parameters.for_writing(WritePlan(table.name, ()))
        self.add_columns(table.name, table.columns)

    def add_columns(self, table: TableName, columns: Sequence[Column]) -> None:
        """Each file names its own columns, and is NULL in those that came later."""
        self._promised[table] = (*self._promised.get(table, ()), *columns)

    def was_published(self, table: TableName, receipt: str) -> bool:
        return is_published(self._store, dirname(self._parameters.path(table)), receipt)

    def reader_json(self, plan: ReadPlan) -> Plugin:
        parameter = self._parameters.for_reading(plan)
        # Stock DataX knows columns by their places only, and one delimiter for all files.
        present: dict[str, tuple[int, Kind]] = {}
        with suppress(MissingTableError):
            reader = self._file_reader(parameter)
            for decoder in reader.decoders(most=1):
                present = {c.name: (i, c.type.kind) for i, c in enumerate(decoder.columns)}
                # The files that a job wrote have the datasource's own delimiter.
                if not any(map(names.is_part, reader.paths())):
                    parameter |= decoder.found_options()
        for number, entry in enumerate(parameter["column"] if plan.columns else ()):
            index, kind = present.get(entry.get("name"), (number, Kind.TEXT))
            entry.update(
                {"type": datax_type(kind)} | ({} if "value" in entry else {"index": index})
            )
        parameter = self._reader_parameter(parameter | {"keepTypes": True})
        return self._plugin("reader", self._credentials | parameter)

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        parameter = self._parameters.for_writing(plan)
        parameter = self._writer_parameter(parameter, plan, portable=portable)
        return self._plugin("writer", self._credentials | parameter)

    @classmethod
    def templates(cls) -> tuple[Plugin, Plugin]:
        blank = cls({})
        shared = {"fieldDelimiter": ",", "encoding": "UTF-8", "fileFormat": "csv"}
        reading = {"path": [], "column": ["*"], "skipHeader": False, **shared}
        writing = {"path": "", "fileName": "", "writeMode": "truncate", **shared}
        plan = WritePlan(TableName(""), ())
        return (
            blank._credentials | blank._reader_parameter(reading),
            blank._credentials | blank._writer_parameter(writing, plan, portable=False),
        )

    def _reader(self, plan: ReadPlan, context: Context) -> AbstractContextManager[Reader]:
        # Its store is this connector's, and stays connected.
        return nullcontext(self._file_reader(self._parameters.for_reading(plan), context))

    def _file_reader(self, parameter: Parameter, context: Context | None = None) -> FileReader:
        return FileReader(Options(parameter, "reader"), context or quiet_context(), self._store)

    def _place(self, path: str) -> Place:
        return (*self._store.identify(dirname(path)).split("/"), basename(path))

    def _subfolders(self, schema: str) -> list[str]:
        try:
            return visible(self._store, join(self._store.root, schema))[1]
        except SyncError as error:
            # A folder that is closed is no part of the datasource.
            if error.transient or error.setting:
                raise
            return []
