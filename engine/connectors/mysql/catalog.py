"""What MySQL and MariaDB say of their tables."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.mysql.session import Session
from engine.connectors.mysql.types import column_type, derived
from engine.schema import Column, ColumnType, Table, TableName

# Containers share the first three, and UUID_SHORT begins with the second in which the server began.
SERVER = "SELECT @@hostname, @@port, @@datadir, UUID_SHORT() >> 24"
SCHEMAS = """
SELECT schema_name FROM information_schema.schemata
WHERE schema_name = DATABASE()
   OR schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
ORDER BY schema_name <> DATABASE(), schema_name
"""
TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s"
ENGINE = """
SELECT t.engine FROM information_schema.tables t JOIN information_schema.engines e USING (engine)
WHERE t.table_schema = %s AND t.table_name = %s AND e.transactions <> 'YES'
"""
_TABLE = """
SELECT table_name, table_type = 'VIEW', table_rows FROM information_schema.tables
WHERE table_schema = %s AND table_name = %s
"""
_COLUMNS = """
SELECT column_name, column_type, is_nullable = 'YES', column_default IS NOT NULL, extra,
       collation_name
FROM information_schema.columns WHERE table_schema = %s AND table_name = %s
ORDER BY ordinal_position
"""
_INDEXES = """
SELECT index_name, non_unique, column_name FROM information_schema.statistics
WHERE table_schema = %s AND table_name = %s ORDER BY index_name, seq_in_index
"""
_TRIGGERS = """
SELECT 1 FROM information_schema.triggers
WHERE event_object_schema = %s AND event_object_table = %s LIMIT 1
"""
_PARENTS = """
SELECT DISTINCT referenced_table_name, referenced_table_schema
FROM information_schema.key_column_usage
WHERE table_schema = %s AND table_name = %s AND referenced_table_name IS NOT NULL ORDER BY 2, 1
"""


class Tables(Session):
    identity_query, schemas_query, tables_query = SERVER, SCHEMAS, TABLES

    @cached
    def describe(self, table: TableName) -> Table:
        schema = table.schema or self.settings["database"]
        found = self.execute(_TABLE, schema, table.name)
        if not found:
            raise self.missing(table)
        name, is_view, rows = found[0]
        place = (schema, name)
        attributes = self.execute(_COLUMNS, *place)
        json_columns = set()
        if self.is_mariadb and not is_view and any(row[1] == "longtext" for row in attributes):
            # MariaDB's JSON is LONGTEXT with this check.
            checks = re.findall(r"json_valid\(`((?:[^`]|``)+)`\)", definition(self, table))
            json_columns = {name.replace("``", "`") for name in checks}

        def typed(column: str, declared: str, collation: str | None) -> ColumnType:
            mariadb = self.is_mariadb
            type_ = column_type("json" if column in json_columns else declared, mariadb=mariadb)
            type_ = replace(type_, collation=collation or "")
            return derived(type_, mariadb=mariadb) if is_view else type_

        columns = tuple(
            Column(
                column,
                typed(column, type_, collation),
                nullable=bool(nullable),
                has_default=bool(has_default or is_view) or "GENERATED" in extra,
                generated=bool(re.search("(VIRTUAL|STORED) GENERATED", extra)),
                counts_itself="auto_increment" in extra,
            )
            for column, type_, nullable, has_default, extra, collation in attributes
            if "INVISIBLE" not in extra or "auto_increment" not in extra
        )
        indexes: dict[str, list[str]] = {}
        unique = set()
        for index, non_unique, column in self.execute(_INDEXES, *place):
            indexes.setdefault(index, []).append(column)
            unique |= set() if int(non_unique) else {index}
        return Table(
            TableName(name, schema),
            columns,
            primary_key=tuple(indexes.get("PRIMARY", ())),
            unique_keys=tuple(
                tuple(key)
                for index, key in indexes.items()
                if index in unique - {"PRIMARY"} and all(key)
            ),
            indexed=frozenset(key[0] for key in indexes.values() if key[0]),
            is_view=bool(is_view),
            has_triggers=bool(self.execute(_TRIGGERS, *place)),
            estimated_rows=rows or None,
            references=tuple(TableName(*row) for row in self.execute(_PARENTS, *place)),
        )


def definition(database: Session, table: TableName) -> str:
    return str(database.execute(f"SHOW CREATE TABLE {database.qualified(table)}")[0][1])
