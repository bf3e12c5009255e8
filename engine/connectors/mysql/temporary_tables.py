"""Temporary tables, which MySQL 5.7 with GTIDs lets nobody make within a transaction."""

import secrets
from collections.abc import Mapping, Sequence

from pymysql.constants import SERVER_STATUS

from engine.connectors.mysql.session import Session
from engine.schema import Table, TableName
lazy from engine.connectors.sql.replace import in_place_key

# Later releases refuse it too, if their binary log holds statements.
_ENFORCES_GTIDS = """
SHOW VARIABLES WHERE Variable_name = 'enforce_gtid_consistency' AND Value = 'ON'
"""


class TemporaryTables(Session):
    # Those that were made ahead of the transaction, by their definitions.
    _reserved: Mapping[str, TableName] = {}

    def close(self) -> None:
        self._reserved = {}
        super().close()

    def reserve_temporary_tables(self, table: Table, written: Sequence[str]) -> None:
        if not self.execute(_ENFORCES_GTIDS):
            return
        if key := in_place_key(self, table, self.base_tables(table), written):
            definitions = [self._definition(table, "PRIMARY KEY", key, key)]
            definitions += [self._definition(table, "UNIQUE", key, written)] * table.is_view
            for definition in definitions:
                name = self._create(_new_name(table), definition)
                self._reserved = {**self._reserved, definition: name}

    def temporary_key_table(self, table: Table, name: str, key: Sequence[str]) -> TableName:
        definition = self._definition(table, "PRIMARY KEY", key, key)
        return self._create(TableName(name, table.name.schema), definition)

    def temporary_inbox(self, view: Table, key: Sequence[str], names: Sequence[str]) -> TableName:
        """A table with those columns of the view, which is unique on `key`."""
        return self._create(_new_name(view), self._definition(view, "UNIQUE", key, names))

    def _definition(
        self, table: Table, index: str, key: Sequence[str], names: Sequence[str]
    ) -> str:
        # In one statement, because CREATE INDEX would commit.
        return (
            f"({index} ({self.quote_all(key)})) ENGINE = InnoDB "
            f"SELECT {self.quote_all(names)} FROM {self.qualified(table.name)} LIMIT 0"
        )

    def _create(self, name: TableName, definition: str) -> TableName:
        if definition in self._reserved:
            return self._reserved[definition]
        # The driver learns of an open transaction only from an answer that has no rows.
        self.execute("DO 0")
        busy = SERVER_STATUS.SERVER_STATUS_IN_TRANS | SERVER_STATUS.SERVER_STATUS_AUTOCOMMIT
        has_nothing_to_commit = not self.connection.server_status & busy
        if has_nothing_to_commit:
            self.commit()
        try:
            self.execute(f"CREATE TEMPORARY TABLE {self.qualified(name)} {definition}")
        finally:
            if has_nothing_to_commit:
                self.begin_write()
        return name


def _new_name(table: Table) -> TableName:
    return TableName(f"syncdeck_inbox_{secrets.token_hex(4)}", table.name.schema)
