"""A raw job, run as it is written, except that it may not lose rows in silence."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from engine.connectors import connect, connector_class, parse_url
from engine.connectors.base import Connector
from engine.datax import jdbc
from engine.datax.options import Options
from engine.errors import SyncError
from engine.plans import Mode, ReadPlan
from jobs.checks.inspection import plugin_kind
from jobs.choices import Engine
from jobs.parameters.variables import preview_values
from jobs.raw_json import raw
from jobs.spec import JobSpec
from runs.execution.executor import Executor
from runs.execution.steps import Steps
from runs.execution.table_runs import TableRuns
from runs.execution.window_load import deletes
from watermarks.late_window_rows import with_late_rows
lazy from engine.connectors.sql.connector import DatabaseConnector


class RawExecutor(Executor):
    def load_all(self) -> TableRuns:
        with closing(_RawLoad(self.spec, self.windows.parameters)) as load:
            return self.load_once(load)


@dataclass
class _RawLoad:
    spec: JobSpec
    # The run's parameters.
    parameters: Mapping[str, str]
    # Each is opened once, by its URL and account.
    _databases: dict[tuple[str, ...], DatabaseConnector] = field(default_factory=dict)
    # What takes the place of each table or query of the reader.
    _widened: list[ReadPlan] = field(default_factory=list)

    @property
    def overwrites(self) -> bool:
        return self._mode.updates

    @property
    def clears_first(self) -> bool:
        return self._mode is Mode.REPLACE or deletes(" ".join(self._writer.texts("preSql")))

    def reads(self, values: Mapping[str, str]) -> Sequence[tuple[Connector, ReadPlan]]:
        reader = raw.plugins(self._document(values))[0][0]
        kind, options = plugin_kind(reader.text("name")), reader.block("parameter")
        session, found = tuple(options.texts("session")), []
        if not (kind and issubclass(dialect := connector_class(kind), DatabaseConnector)):
            return []
        for entry in jdbc.connections(options):
            entry.require("jdbcUrl")
            url = entry.urls[0]
            place = (url, options.text("username"))
            if place not in self._databases:
                self._databases[place] = dialect.from_job(url, options)
            database = self._databases[place]
            plans = [ReadPlan(query=query) for query in entry.queries]
            for table in entry.tables:
                name, where = database.parse_name(table), jdbc.condition(options)
                # People also write a join or a subquery as `table`.
                joined = f"SELECT {','.join(options.texts('column'))} FROM {table}"
                query = joined + (where and f" WHERE {where}")
                plans.append(ReadPlan(name, where=where) if name else ReadPlan(query=query))
            found += [(database, replace(plan, session_sql=session)) for plan in plans]
        return found

    def add_rows(self, values: Mapping[str, str], late: Sequence[Sequence[ReadPlan]]) -> bool:
        plans = [
            with_late_rows(plan, [each[number] for each in late])
            for number, (_database, plan) in enumerate(self.reads(values))
        ]
        self._widened = [plan for plan in plans if plan]
        entries = jdbc.connections(raw.plugins(self._document(values))[0][0].block("parameter"))
        has_query = not all(plan.table for plan in self._widened)
        has_join = has_query and any(entry.tables for entry in entries)
        return len(self._widened) == len(plans) and not has_join

    def run(self, values: Mapping[str, str], steps: Steps) -> int:
        """Gives the number of rows written."""
        self.close()
        document = self._document(values)
        self._widen(document)
        reader, writer = raw.plugins(document)[0]
        names = writer.block("parameter").items("column")
        if all(isinstance(name, str) for name in names) and names != ["*"]:
            steps.table.columns = names
        if self.spec.engine == Engine.DATAX:
            _forbid_silent_rejects(document)
            _try_signing_in(reader)
            _try_signing_in(writer)
        output = steps.run(document, self.spec.engine)
        return output.rows - output.rejected

    def close(self) -> None:
        for database in self._databases.values():
            database.close()

    @property
    def _mode(self) -> Mode:
        # Other plugins have modes of their own.
        with suppress(SyncError):
            return jdbc.write_mode(self._writer).mode
        return Mode.APPEND

    @cached_property
    def _writer(self) -> Options:
        document = self._document({**preview_values(self.spec), **self.parameters})
        return raw.plugins(document)[0][1].block("parameter")

    def _document(self, values: Mapping[str, str]) -> dict[str, Any]:
        return raw.reveal(self.spec.raw_json, self.spec.raw_secrets, values)

    def _widen(self, document: dict[str, Any]) -> None:
        if not self._widened:
            return
        parameter, plans = document["job"]["content"][0]["reader"]["parameter"], iter(self._widened)
        if self._widened[0].table:
            # The shards of a table share one filter, and the same hashes.
            parameter["where"] = self._widened[0].where
            return
        for number, entry in enumerate(jdbc.connections(Options(parameter, ""))):
            queries = [next(plans).query for _query in entry.queries]
            parameter["connection"][number]["querySql"] = queries


def _forbid_silent_rejects(document: dict[str, Any]) -> None:
    # With no limit, DataX reports success even if it rejects every row.
    setting = document["job"]["setting"] = document["job"].get("setting") or {}
    limit = setting.get("errorLimit") or {}
    if limit.get("record") in (None, "") and limit.get("percentage") in (None, ""):
        setting["errorLimit"] = {"record": 0}


def _try_signing_in(plugin: Options) -> None:
    """Find a wrong host or password now; DataX would retry it for minutes."""
    kind, options = plugin_kind(plugin.text("name")), plugin.block("parameter")
    for connection in jdbc.connections(options) if kind else ():
        refusals = [_refusal(kind, url, jdbc.account(options)) for url in connection.urls]
        if refusals and all(refusals) and refusals[0]:
            raise refusals[0]


def _refusal(kind: str, url: str, account: dict[str, str]) -> SyncError | None:
    try:
        url_kind, settings = parse_url(url)
    except SyncError:
        # JDBC has forms that only DataX can judge.
        return None
    try:
        with connect(url_kind, account | settings) as connector:
            connector.test()
    except SyncError as error:
        sure = url_kind == kind and error.setting in ("host", "port", "database", *account)
        return error if sure else None
    return None
