"""What would stop a raw job: a plugin that no engine has, a refused sign-in, a missing table."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext_noop

from engine import plugins
from engine.connectors import KIND_OF_PLUGIN, connector_class
from engine.datax import jdbc
from engine.datax.jobfile import parse_job
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.findings import Finding
from engine.plans import WritePlan
from engine.schema import TEXT, Column
from engine.transfer import quiet_context
from jobs.choices import Engine
from jobs.parameters.values import parameters_of
from jobs.parameters.variables import preview_values
from jobs.raw_json import raw
from jobs.raw_json.plugin_templates import ROLES, plugin_names
from jobs.spec import JobSpec
lazy from engine.connectors.sql.connector import DatabaseConnector

NO_ANSWER = gettext_noop("%(address)s did not answer.")
# It stands for a parameter that has no default, in JSON's texts and numbers alike.
_UNSET = "7305186429"
# DataX's own driver may get past any other refusal, as of TLS.
_SURE_SETTINGS = ("host", "port", "database", *jdbc.ACCOUNT_KEYS)


def absent_plugins(spec: JobSpec) -> list[Finding]:
    # The workers may have a DataX that this machine has not.
    if not spec.is_raw or (spec.engine == Engine.DATAX and not settings.DATAX_HOME):
        return []
    template = gettext_noop("Neither the built-in engine nor DataX here has the plugin %(name)s.")
    pair = raw.plugins(parse_job(spec.raw_json))[0]
    return [
        Finding("error", template, {"name": name})
        for role, plugin in zip(ROLES, pair, strict=True)
        if (name := plugin.text("name")) not in plugin_names(role) and "$" not in name
    ]


def connection_findings(spec: JobSpec, silent: set[str]) -> list[Finding]:
    """It runs none of the job's SQL. `silent` remembers the addresses that do not answer."""
    unset = {each.name: _UNSET for each in parameters_of(spec) if each.must_be_given}
    try:
        document = raw.reveal(spec.raw_json, spec.raw_secrets, {**preview_values(spec), **unset})
    except SyncError as error:
        return [] if unset else [Finding.of(error)]
    findings: list[Finding] = []
    for role, plugin in zip(ROLES, raw.plugins(document)[0], strict=True):
        end = _End(role, plugin, spec.engine == Engine.BUILTIN, silent)
        try:
            findings += end.findings()
        except SyncError as error:
            is_sure = end.is_builtin or error.setting in _SURE_SETTINGS
            if is_sure and _is_known(plugin.values):
                findings.append(Finding.of(error))
    return list({finding.message: finding for finding in findings}.values())


@dataclass(frozen=True)
class _End:
    role: str
    plugin: Options
    is_builtin: bool
    silent: set[str]

    @property
    def _options(self) -> Options:
        return self.plugin.block("parameter")

    def findings(self) -> Iterator[Finding]:
        if not (kind := KIND_OF_PLUGIN.get(self.plugin.text("name").removesuffix(self.role))):
            return
        if issubclass(dialect := connector_class(kind), DatabaseConnector):
            for entry in jdbc.connections(self._options):
                if _is_known([entry.urls, jdbc.account(self._options)]):
                    yield from self._of_connection(dialect, entry)
        elif _is_known(self.plugin.values):
            self._open_files()

    def _open_files(self) -> None:
        if self.role == "reader":
            with closing(plugins.make_reader(self.plugin, quiet_context())) as reader:
                reader.open()
            return
        try:
            with closing(plugins.make_writer(self.plugin, quiet_context())) as writer:
                writer.check([Column(name, TEXT) for name in self._options.texts("header")])
        except SyncError as error:
            # Any other refusal may be of those columns, which only stand in for the reader's.
            if error.setting or error.transient:
                raise

    def _of_connection(
        self, dialect: type[DatabaseConnector], entry: jdbc.Connection
    ) -> list[Finding]:
        """A reader takes the first of its URLs that answers."""
        refusals = []
        for url in entry.urls:
            with dialect.from_job(url, self._options) as database, database.cached_catalog():
                if not (refusal := self._refusal(database)):
                    return list(self._of_tables(database, entry))
                refusals.append(refusal)
        return refusals[:1]

    def _refusal(self, database: DatabaseConnector) -> Finding | None:
        if database.address in self.silent:
            return Finding("error", NO_ANSWER, {"address": database.address})
        try:
            database.test()
        except SyncError as error:
            if error.setting not in _SURE_SETTINGS:
                raise
            self.silent.update([database.address] * error.transient)
            return Finding.of(error)
        return None

    def _of_tables(self, database: DatabaseConnector, entry: jdbc.Connection) -> Iterator[Finding]:
        options = self._options
        own_sql = " ".join((*options.texts("session"), *options.texts("preSql")))
        if re.search(r"\b(?:create|rename|call|use|search_path|current_schema)\b", own_sql, re.I):
            # It may make the tables, or change what their names stand for.
            return
        # People also write a join or a subquery as `table`.
        names = filter(None, map(database.parse_name, filter(_is_known, entry.tables)))
        for name in names:
            try:
                table = database.describe(name)
            except MissingTableError as error:
                yield Finding.of(error)
                continue
            if self.role == "writer":
                found = (database.find_column(table.columns, n) for n in jdbc.columns(options))
                written = tuple(each.name for each in filter(None, found))
                everything = tuple(each.name for each in table.columns if not each.generated)
                plan = WritePlan(name, written or everything, session_sql=(own_sql,))
                yield from database.write_findings(plan, table, is_new=False, is_staged=False)
        for query in filter(_is_known, entry.queries):
            try:
                with database.browsing():
                    database.describe_query(database.query(query))
            except SyncError as error:
                yield Finding.of(error)


def _is_known(value: object) -> bool:
    return _UNSET not in str(value)
