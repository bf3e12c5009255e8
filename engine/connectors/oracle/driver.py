"""Every call to python-oracledb beyond the plain DB-API."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import oracledb

from engine.connectors.oracle.types import column_type, is_unbounded
from engine.connectors.sql.database import CONNECT_SECONDS
from engine.schema import Column, ColumnType, Kind

ERRORS = (oracledb.Error, OSError)

# Rows for each round trip. With LOBs they can be of any size.
_ROWS, _LOB_ROWS = 2000, 50
# Past these sizes a value is no VARCHAR2 or RAW in SQL.
_LONGEST_BOUND = {Kind.BINARY: 2000, Kind.TEXT: 4000}
# The driver binds up to 1 GB as a string, and the national character set may double a text.
_LONGEST_STRING = 500_000_000
_FETCHED_AS = {
    # As text, a number keeps all of its digits; by default it would become a float.
    oracledb.DB_TYPE_NUMBER: oracledb.DB_TYPE_VARCHAR,
    # These arrive with their rows, and not by a round trip each.
    oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
    oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
    oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
}


@cache
def _choose_mode() -> None:
    """The driver's first connection settles it for the whole process, so no datasource can."""
    if os.environ.get("SYNCDECK_ORACLE_THICK", "").strip().lower() in ("1", "true", "yes", "on"):
        oracledb.init_oracle_client()


def connect(descriptor: str, username: str, password: str) -> oracledb.Connection:
    _choose_mode()
    connection = oracledb.connect(
        dsn=descriptor,
        user=username,
        password=password,
        program="syncdeck",
        tcp_connect_timeout=CONNECT_SECONDS,
        expire_time=1,
        # A cached statement would keep the way in which its columns were last fetched.
        stmtcachesize=0,
    )
    connection.autocommit = True
    # The zone of SYSDATE. The driver would take that of whichever machine it runs on.
    with connection.cursor() as cursor:
        cursor.execute("SELECT TO_CHAR(SYSTIMESTAMP, 'TZH:TZM') FROM dual")
        cursor.execute(f"ALTER SESSION SET TIME_ZONE = '{cursor.fetchone()[0]}'")
    return connection


def describe(connection: oracledb.Connection, query: str) -> tuple[Column, ...]:
    with connection.cursor() as cursor:
        cursor.parse(query)
        return tuple(
            Column(
                each.name,
                column_type(each.type_code.name, each.display_size, each.precision, each.scale),
            )
            for each in cursor.description or ()
        )


def reading_cursor(connection: oracledb.Connection, columns: Sequence[Column]) -> oracledb.Cursor:
    cursor = connection.cursor()
    has_lobs = any(is_unbounded(each.type) for each in columns)
    cursor.arraysize = _LOB_ROWS if has_lobs else _ROWS
    cursor.outputtypehandler = _variable
    return cursor


def _variable(cursor: oracledb.Cursor, column: oracledb.FetchInfo) -> Any:
    # Left to itself, the driver would also parse the text of a column that is checked to be JSON.
    if column.type_code in _FETCHED_AS or (column.is_json and column.display_size):
        type_ = _FETCHED_AS.get(column.type_code, column.type_code)
        return cursor.var(type_, arraysize=cursor.arraysize)
    return None


def declare_binds(cursor: oracledb.Cursor, types: Sequence[Any], rows: int) -> None:
    """Each grows to its longest value. A bare text type takes 16,000 bytes, and is sent as LONG."""
    cursor.setinputsizes(*(cursor.var(type_, size=1, arraysize=rows) for type_ in types))


def bind_type(type_: ColumnType, longest: int, *, inserts: bool = False) -> Any:
    """For a column whose longest value has that many bytes. It holds for a batch of NULLs too.

    An INSERT takes a string straight into a LOB column. Only an expression, or the query of a
    MERGE, needs a temporary LOB, which is some forty times as slow.
    """
    is_direct = inserts and type_.name in ("CLOB", "NCLOB", "BLOB") and longest < _LONGEST_STRING
    takes_lob = not (type_.length or type_.name.startswith("LONG") or is_direct)
    if type_.kind is Kind.BINARY:
        is_long = longest > _LONGEST_BOUND[Kind.BINARY] and takes_lob
        return oracledb.DB_TYPE_BLOB if is_long else oracledb.DB_TYPE_RAW
    if type_.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN):
        return oracledb.DB_TYPE_NUMBER
    if type_.kind is Kind.FLOAT:
        return oracledb.DB_TYPE_BINARY_DOUBLE
    is_national = type_.name.startswith("N")
    if type_.fixed:
        # Only then does "a" find the key "a  ".
        return oracledb.DB_TYPE_NCHAR if is_national else oracledb.DB_TYPE_CHAR
    if is_national:
        # The national character set takes up to two bytes for one of UTF-8.
        is_long = 2 * longest > _LONGEST_BOUND[Kind.TEXT] and takes_lob
        return oracledb.DB_TYPE_NCLOB if is_long else oracledb.DB_TYPE_NVARCHAR
    is_long = longest > _LONGEST_BOUND[Kind.TEXT] and takes_lob
    return oracledb.DB_TYPE_CLOB if is_long else oracledb.DB_TYPE_VARCHAR
