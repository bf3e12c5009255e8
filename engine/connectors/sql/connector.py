"""The `Connector` of an SQL database: browsing, DDL and job JSON, on top of its connection."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from engine.catalog import cached
from engine.connectors.base import Place, Plugin, where
from engine.connectors.sql import definitions, places, receipts, scripts
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, Origin, ReadPlan, Sample, Selected, WritePlan
from engine.schema import TEXT, Column, Kind, TableName
lazy from engine.batch import show
lazy from engine.connectors.sql.reader import SqlReader
lazy from engine.connectors.sql.writer import SqlWriter
lazy from engine.datax import jdbc
lazy from engine.datax.options import Options
lazy from engine.transfer import Context, Reader, Writer

# The watermarks and the datax-web import take the interface from here.


class DatabaseConnector(scripts.TransactionalScripts, definitions.Definitions):
    @property
    @abstractmethod
    def jdbc_url(self) -> str: ...

    # Browsing

    @cached
    def read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        with self.browsing():
            return self._read_columns(plan)

    def sample(self, plan: ReadPlan, limit: int = 20) -> Sample:
        with self.browsing():
            columns = self._read_columns(plan)
            batches = self.batches(self.limited(self.select(plan), limit), columns)
            rows = (row for _columns, values in batches for row in zip(*values, strict=True))
            return Sample.of(columns, (map(show, row) for row in rows))

    def filtered_by_policy(self, plan: ReadPlan) -> list[str]:
        with self.browsing():
            return self.filtered_tables([self.select(plan)])

    def places(self, table: TableName) -> list[Place]:
        return places.of_table(self, table)

    def places_read(self, plan: ReadPlan) -> list[Place]:
        return places.of_query(self, self.select(plan))

    def select(self, plan: ReadPlan, expressions: Sequence[str] = ()) -> str:
        source = self.qualified(plan.table) if plan.table else f"(\n{self.query(plan.query)}\n) q"
        clause = f"\nWHERE ({condition})" if (condition := self._condition(plan)) else ""
        return f"SELECT {', '.join(expressions or self._expressions(plan))} FROM {source}{clause}"

    def _condition(self, plan: ReadPlan) -> str:
        own = _ended(self.query(plan.where)) if plan.where.strip() else ""
        apart = self.without_heirs(plan.table, plan.job_tables) if plan.table else ""
        return f"({own}) AND {apart}" if own and apart else own or apart

    def _read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        if not plan.table and not plan.query.strip():
            raise SyncError(_("Choose a table or write a query."))
        table = self.describe(plan.table) if plan.table else None
        available = table.columns if table else self.describe_query(self.query(plan.query))
        names = [column.name for column in available]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise SyncError(
                _(
                    "The query gives two columns named {column}; rename one with AS.",
                    column=repeated,
                )
            )
        for selected in plan.columns:
            if selected.origin is Origin.COLUMN and selected.value not in names:
                raise SyncError(
                    _("{table} has no column {column}.", table=plan.table, column=selected.value)
                    if plan.table
                    else _("The query has no column {column}.", column=selected.value)
                )
        columns = self.describe_query(self.select(plan))
        if plan.columns and len(columns) != len(plan.columns):
            raise SyncError(_("Each expression must give exactly one column."))
        if table:
            columns = self.with_table_types(columns, table, self._expressions(plan))
        if not plan.columns:
            return columns
        return tuple(
            Column(selected.value, TEXT, nullable=False)
            if selected.origin is Origin.CONSTANT
            else replace(column, name=selected.value)
            for column, selected in zip(columns, plan.columns, strict=True)
        )

    def _expressions(self, plan: ReadPlan) -> list[str]:
        return [self.expression(selected) for selected in plan.columns] or ["*"]

    def expression(self, selected: Selected) -> str:
        if selected.origin is Origin.COLUMN:
            return self.quote(selected.value)
        if selected.origin is Origin.CONSTANT:
            return self.literal(selected.value)
        return f"({_ended(selected.value)})"

    # Targets

    def atomicity_obstacle(self, plan: WritePlan) -> str:
        table = self.find_table(plan.table)
        return self.rollback_obstacle(table) if table else ""

    # Job JSON

    def reader_json(self, plan: ReadPlan) -> Plugin:
        return self.reader_json_of(plan, self._expressions(plan))

    def reader_json_of(self, plan: ReadPlan, expressions: Sequence[str]) -> Plugin:
        # DataX splits a table's name at its commas.
        if plan.table and "," not in str(plan.table):
            splits = plan.split_key and self._splits_safely(plan.table, plan.split_key)
            table, split_key = self.qualified(plan.table), plan.split_key if splits else ""
            what = jdbc.table_reader(
                self.jdbc_url, table, expressions, self._condition(plan), split_key
            )
        elif plan.table or plan.where.strip() or not self._selects_all(plan, expressions):
            what = jdbc.query_reader(self.jdbc_url, self.select(plan, expressions))
        else:
            # As the user wrote it, which keeps its ORDER BY in force.
            what = jdbc.query_reader(self.jdbc_url, self.query(plan.query))
        session = {"session": list(plan.session_sql)} if plan.session_sql else {}
        return self._plugin("reader", self._account | session | what)

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        table = self.qualified(plan.table)
        if portable and plan.mode is Mode.REPLACE:
            # DataX has no replace, only preSql. A TRUNCATE there would ignore policies.
            clear = f"TRUNCATE TABLE {table}"
            if self.hides_rows(plan.table):
                clear = f"DELETE FROM {table}{where(self.own_rows(plan.table))}"
            plan = replace(plan, mode=Mode.APPEND, pre_sql=(*plan.pre_sql, clear))
        if plan.receipt:
            signing = receipts.signing(self, plan.table, plan.receipt)
            plan = replace(plan, post_sql=(signing, *plan.post_sql))
        parameter = jdbc.writer(self.jdbc_url, table, plan, self.quote)
        return self._plugin("writer", self._account | parameter)

    def hides_rows(self, name: TableName) -> bool:  # noqa: ARG002
        """Whether TRUNCATE would go through, and remove rows that a replace must leave."""
        return False

    @property
    def _account(self) -> Plugin:
        return {key: self.settings[key] for key in jdbc.ACCOUNT_KEYS if key in self.settings}

    def _selects_all(self, plan: ReadPlan, expressions: Sequence[str]) -> bool:
        if list(expressions) == ["*"]:
            return True
        whole = self.read_columns(ReadPlan(query=plan.query))
        return list(expressions) == [self.quote(column.name) for column in whole]

    def _splits_safely(self, name: TableName, key: str) -> bool:
        """DataX doubles rows when it splits text, and takes the key's name without quotes."""
        column = self.describe(name).column(key)
        if not column or column.type.kind is not Kind.INTEGER:
            return False
        if self.parse_name(key) != TableName(key):
            return False
        try:
            with self.browsing():
                bare = self.describe_query(f"SELECT {key} FROM {self.qualified(name)}")
        except SyncError:
            return False
        return bare[0].name == key and bare[0].type.kind is Kind.INTEGER

    # Running on the built-in engine

    @classmethod
    def reader(cls, options: Options, context: Context) -> Reader:
        return SqlReader(cls.from_job, options, context)

    @classmethod
    def writer(cls, options: Options, context: Context) -> Writer:
        return SqlWriter(cls.from_job, options, context)

    @classmethod
    def from_job(cls, url: str, options: Options) -> Self:
        settings = cls.parse_url(url.strip())
        if settings is None:
            # The URL itself may hold a password.
            raise options.error(
                "connection", _("needs a jdbcUrl like {example}", example=cls.url_example)
            )
        return cls(settings | {key: text for key, text in jdbc.account(options).items() if text})

    @classmethod
    def templates(cls) -> tuple[Plugin, Plugin]:
        return jdbc.templates(cls.url_example, cls({})._account)


def _ended(sql: str) -> str:
    """So that a comment at its end cannot swallow what follows."""
    return sql + "\n" if "--" in sql or "#" in sql else sql
