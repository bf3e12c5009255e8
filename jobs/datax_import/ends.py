"""The database at one end of a DataX job."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from django.utils.translation import gettext as _

from datasources.imported import connection_of
from datasources.models import Datasource
from engine.connectors import connector_class
from engine.connectors.sql.connector import DatabaseConnector
from engine.datax import jdbc
from engine.datax.jobfile import variable_names
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.plans import ReadPlan
from engine.schema import Column, TableName
from jobs.checks.inspection import plugin_kind


@dataclass(frozen=True)
class End:
    options: Options
    url: str
    datasource: Datasource
    database: DatabaseConnector
    # One of these two.
    table: TableName | None
    query: str

    @classmethod
    def of(cls, plugin: Options, keys: Collection[str]) -> End:
        name, options = plugin.text("name"), plugin.block("parameter")
        kind = plugin_kind(name)
        if not name.startswith("rdbms") and not (kind and connector_class(kind).speaks_sql):
            raise SyncError(_("The forms do not stand in for %(plugin)s.") % {"plugin": name})
        only(options, keys)
        entries = jdbc.connections(options)
        urls = [url for entry in entries for url in entry.urls]
        tables = [table for entry in entries for table in entry.tables]
        queries = [query for entry in entries for query in entry.queries]
        if len(urls) != 1 or len(tables + queries) != 1:
            raise SyncError(_("%(plugin)s has not one URL and one table.") % {"plugin": name})
        only(entries[0], jdbc.CONNECTION_KEYS)
        account = options.text("username"), options.text("password")
        if "$" in urls[0] or any(re.fullmatch(r"\$\{\w+\}|\$\w+", text) for text in account):
            raise SyncError(_("The connection of %(plugin)s has a parameter.") % {"plugin": name})
        datasource = connection_of(urls[0].strip(), *account)
        if not isinstance(database := datasource.connect(), DatabaseConnector):
            raise SyncError(_("The forms do not stand in for %(plugin)s.") % {"plugin": name})
        table = _table_name(database, tables[0]) if tables else None
        return cls(options, urls[0], datasource, database, table, "".join(queries).strip())

    def columns(self, silent: set[str]) -> tuple[Column, ...] | None:
        """None if they cannot be seen now. `silent` remembers addresses that do not answer."""
        address = self.database.address
        if address in silent or (self.table and variable_names(str(self.table))):
            return None
        database = self.database
        try:
            database.test()
        except SyncError as error:
            if error.transient:
                silent.add(address)
            return None
        try:
            if self.table:
                return database.describe(self.table).columns
            # NULL fits wherever a parameter's value does.
            query = re.sub(r"'[^'\s]*\$\{\w+\}[^']*'|\$\{\w+\}", "NULL", self.query)
            return database.read_columns(ReadPlan(query=query))
        except MissingTableError:
            return None


def only(options: Options, keys: Collection[str]) -> None:
    for key, value in options.values.items():
        if key not in keys and value not in (None, "", [], {}):
            raise SyncError(_("The forms have no %(option)s.") % {"option": options.name(key)})


def _table_name(database: DatabaseConnector, sql: str) -> TableName:
    # A parameter may stand inside a name, and must not be folded with it.
    variables = [f"${{{name}}}" for name in variable_names(sql)]
    for index, variable in enumerate(variables):
        sql = sql.replace(variable, f"${index}$")
    name = database.parse_name(sql)
    if name is None or (variables == [] and sql.count(".") > 1):
        raise SyncError(_("%(table)s is not the name of one table.") % {"table": sql})
    parts = [name.name, name.schema]
    for index, variable in enumerate(variables):
        parts = [part.replace(f"${index}$", variable) for part in parts]
    return TableName(*parts)
