"""The rows of datax-web's tables, with every value as text."""

from collections.abc import Mapping
from dataclasses import dataclass

from datasources.jdbc import refuse_unsafe_options
from engine.connectors import connect, parse_url
from engine.connectors.base import SqlConnector
from engine.errors import MissingTableError, SyncError
from engine.schema import TableName


@dataclass(frozen=True)
class Row:
    """NULL is empty, and so is a column that an older release lacks."""

    table: str
    values: Mapping[str, object]

    def __getitem__(self, column: str) -> str:
        """Decoded only now, so that one job's bad bytes keep no other job from coming over."""
        value = self.values.get(column)
        if not isinstance(value, bytes):
            return "" if value is None else str(value)
        try:
            return value.decode()
        except UnicodeDecodeError as error:
            raise SyncError(
                f"In {self.table}, the {column} of row {self['id']} is not UTF-8 at byte "
                f"{error.start + 1}: correct it there."
            ) from None

    def number(self, column: str) -> int:
        text = self[column].strip()
        return int(text) if text.removeprefix("-").isdecimal() else 0


@dataclass(frozen=True)
class Site:
    address: str
    projects: list[Row]
    datasources: list[Row]
    jobs: list[Row]


def read_site(url: str, password: str = "") -> Site:
    refuse_unsafe_options(url)
    kind, settings = parse_url(url)
    connector = connect(kind, {"password": password, **settings})
    if not connector.speaks_sql:
        raise SyncError(
            "Give the URL of datax-web's database, as mysql://user@host:3306/datax_web."
        )
    database = connector.as_database()
    database.validate()
    with database:
        try:
            jobs, datasources = _rows(database, "job_info"), _rows(database, "job_jdbc_datasource")
        except MissingTableError as error:
            raise SyncError(f"This is no database of datax-web. {error}") from None
        # Projects came with release 2.1.2.
        projects = _rows(database, "job_project") if "job_project" in database.tables() else []
    return Site(database.address, projects, datasources, jobs)


def _rows(database: SqlConnector, name: str) -> list[Row]:
    table = database.describe(TableName(name))
    names = [column.name for column in table.columns]
    query = f"SELECT {database.quote_all(names)} FROM {database.qualified(table.name)} ORDER BY id"
    return [Row(name, dict(zip(names, row, strict=True))) for row in database.execute(query)]
