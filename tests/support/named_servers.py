"""SQL Server and Oracle, which the tests cannot start: each is used if a variable has its URL.

The user must be allowed to create databases (SQL Server) or users (Oracle). Every test gets one of
its own, which is dropped afterwards. The shared tests' own SQL needs Oracle 23 or later.
"""

import os
import re
import secrets
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

import pytest

from engine.connectors import connect, parse_url

VARIABLES = {"sqlserver": "SYNCDECK_TEST_SQLSERVER", "oracle": "SYNCDECK_TEST_ORACLE"}
NAMED = tuple(VARIABLES)
_SNAPSHOTS = "select snapshot_isolation_state from sys.databases where name = db_name()"


@dataclass(frozen=True)
class NamedDatabase:
    """Reached with the plain driver, like `servers.Database`."""

    kind: str
    facts: tuple[tuple[str, str], ...]

    @property
    def settings(self):
        return dict(self.facts)

    @property
    def jdbc_url(self):
        return connect(self.kind, self.settings).jdbc_url

    def with_settings(self, **changes):
        return replace(self, facts=tuple((self.settings | changes).items()))

    def execute(self, *statements):
        """Run the statements on one connection, and give the last one's rows."""
        with self.connect() as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(re.sub(*self.respelling, statement))
            return list(cursor.fetchall()) if cursor.description else []


class SqlServerDatabase(NamedDatabase):
    # The one thing in the shared tests' SQL that this system spells otherwise.
    respelling = (r"\blength\(", "len(")

    def connect(self):
        import pymssql

        full = connect(self.kind, self.settings).settings
        server = "\\".join(filter(None, (full["host"], full["instance"])))
        arguments = (server, full["username"], full["password"], full["database"])
        return closing(
            pymssql.connect(*arguments, port=full["port"], autocommit=True, use_datetime2=True)
        )

    def insert(self, table, rows):
        with self.connect() as connection:
            marks = ", ".join(["%s"] * len(rows[0]))
            for start in range(0, len(rows), 1000):
                some = rows[start : start + 1000]
                statement = f"insert into {table} values " + ", ".join([f"({marks})"] * len(some))
                connection.cursor().execute(statement, tuple(v for row in some for v in row))

    @contextmanager
    def fresh(self):
        name = f"syncdeck_test_{secrets.token_hex(4)}"
        self.execute(f"create database {name}")
        database = self.with_settings(database=name)
        try:
            if database.execute(_SNAPSHOTS) != [(1,)]:
                self.execute(f"alter database {name} set allow_snapshot_isolation on")
            yield database
        finally:
            database.cut_connections()
            _patiently(self.execute, f"drop database {name}")

    def cut_connections(self):
        sessions = self.execute(
            "select session_id from sys.dm_exec_sessions "
            "where database_id = db_id() and session_id <> @@spid and is_user_process = 1"
        )
        for (number,) in sessions:
            with suppress(Exception):  # it may have ended meanwhile
                self.execute(f"kill {number}")


class OracleDatabase(NamedDatabase):
    respelling = (r"(\w+) % (\d+)", r"mod(\1, \2)")

    def connect(self):
        import oracledb

        from engine.connectors.oracle.urls import descriptor

        system = connect(self.kind, self.settings)
        connection = oracledb.connect(
            descriptor(system.settings, system.hosts),
            user=system.settings["username"],
            password=system.settings["password"],
        )
        connection.autocommit = True
        oracledb.defaults.fetch_lobs = False
        return connection

    def insert(self, table, rows):
        marks = ", ".join(f":{number}" for number in range(len(rows[0])))
        with self.connect() as connection:
            connection.cursor().executemany(f"insert into {table} values ({marks})", rows)

    @contextmanager
    def fresh(self):
        name, password = f"SYNCDECK_TEST_{secrets.token_hex(4).upper()}", secrets.token_hex(12)
        self.execute(
            f'create user {name} identified by "Aa_{password}"',
            f"grant create session, resource, create view, unlimited tablespace to {name}",
        )
        try:
            yield self.with_settings(username=name, password=f"Aa_{password}")
        finally:
            _patiently(self.execute, f"drop user {name} cascade")


def _patiently(execute, statement):
    """A server takes a moment to notice that a session has gone."""
    for _ in range(50):
        with suppress(Exception):
            return execute(statement)
        time.sleep(0.2)
    return execute(statement)


def named_server(kind):
    if not os.environ.get(VARIABLES[kind]):
        pytest.skip(f"{VARIABLES[kind]} is not set")
    found, settings = parse_url(os.environ[VARIABLES[kind]])
    assert found == kind, f"{VARIABLES[kind]} must be a URL of {kind}"
    if kind == "sqlserver":
        return SqlServerDatabase(kind, tuple(({"database": "master"} | settings).items()))
    return OracleDatabase(kind, tuple(settings.items()))


def narrow(origin, table, *kinds):
    """Take from the conformance rows what those systems cannot hold; their own tests refuse it."""
    changes = {
        "sqlserver": {"double": "abs(double) < 2.3e-308", "single": "abs(single) < 1.2e-38"},
        "oracle": {"words": "words = ''", "short": "short = ''", "bytes": "bytes = ''"},
    }
    for kind in kinds:
        for column, condition in changes.get(kind, {}).items():
            origin.execute(f"update {table} set {column} = null where {condition}")


@pytest.fixture
def sqlserver():
    with named_server("sqlserver").fresh() as database:
        yield database


@pytest.fixture
def oracle():
    with named_server("oracle").fresh() as database:
        yield database
