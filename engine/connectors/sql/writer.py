"""The writer plugin of every SQL database: preSql, the rows and postSql in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.batch import Batch
from engine.coercion.rule import Policy
from engine.coercion.spelling import Spelling
from engine.connectors.base import DIRECT_HINT
from engine.connectors.sql.database import CommitError
from engine.connectors.sql.loader import Conflict
from engine.connectors.sql.target import Target, WriteRules
from engine.connectors.sql.writable import WritableDatabase
from engine.datax import jdbc
from engine.datax.job import expect_keys
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode
from engine.report import log
from engine.schema import Column
from engine.statements import (
    changed_table,
    cleared_table,
    controls_transaction,
    opening,
)
from engine.transfer import Context, Writer
lazy from engine.connectors.sql.mirror.target import Mirror


class _Statement(NamedTuple):
    sql: str
    # The option that it comes from, for messages.
    option: str


class SqlWriter(Writer):
    def __init__(
        self,
        connect: Callable[[str, Options], WritableDatabase],
        options: Options,
        context: Context,
    ) -> None:
        expect_keys(options, *jdbc.WRITER_KEYS, "emptyAsNull")
        options.require("connection", "column")
        mode, verb, key = jdbc.write_mode(options)
        zone = context.named_zone
        rules = WriteRules(
            columns=jdbc.columns(options),
            replaces=mode is Mode.REPLACE,
            conflict=Conflict(verb),
            key=key,
            batch_size=options.integer("batchSize", 0, minimum=0) or None,
            policy=Policy.of(options, zone),
            spelling=Spelling.of(context.formats),
            zone=zone,
            allow_empty=options.flag("allowEmpty"),
            direct=options.flag("directWrite"),
            distinct_keys=options.flag("distinctKeys"),
            max_shrink=jdbc.max_shrink(options, mode),
        )
        mirror = jdbc.mirror_plan(options) if mode is Mode.MIRROR else None
        by_url: dict[str, _Transaction] = {}
        self._targets: list[Target] = []
        for entry in jdbc.connections(options):
            expect_keys(entry, "jdbcUrl", "table")
            entry.require("jdbcUrl", "table")
            url = entry.text("jdbcUrl")
            if url not in by_url:
                by_url[url] = _Transaction(connect(url, options), options, rules)
            for table in entry.tables:
                ends = (by_url[url].database, table, rules, context)
                target = Mirror(*ends, mirror) if mirror else Target(*ends)
                by_url[url].targets.append(target)
                self._targets.append(target)
        self._transactions = list(by_url.values())
        is_plain = rules.conflict is Conflict.REJECT and not mirror
        self.ordered = not is_plain or len(self._targets) > 1

    def check(self, source: Sequence[Column]) -> None:
        for transaction in self._transactions:
            transaction.connect()
        for target in self._targets:
            target.check(len(source))

    def open(self, source: Sequence[Column], tasks: int) -> None:
        if len(self._targets) not in (1, tasks):
            raise SyncError(
                _(
                    "The writer has {count} tables and the reader {tasks}; "
                    "several tables pair off one to one.",
                    count=len(self._targets),
                    tasks=tasks,
                )
            )
        for transaction in self._transactions:
            transaction.connect()
        for transaction in self._transactions:
            transaction.begin(source)

    def takes_packed(self, source: Sequence[Column]) -> bool:
        return all(target.takes_packed(source) for target in self._targets)

    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:
        return self._targets[task if len(self._targets) > 1 else 0].prepare(batch)

    def finish(self) -> None:
        for transaction in self._transactions:
            transaction.finish()
        self.unchanged = sum(target.unchanged for target in self._targets)

    def commit(self) -> None:
        for transaction in self._transactions:
            transaction.commit()

    def close(self) -> None:
        for transaction in self._transactions:
            for target in transaction.targets:
                target.stop_reading()
            # The server undoes the transaction of a connection that ends, whatever state it is in.
            transaction.database.close()
        for target in self._targets:
            target.discard()


class _Transaction:
    """All that a job does on one connection."""

    def __init__(self, database: WritableDatabase, options: Options, rules: WriteRules) -> None:
        self.database = database
        self.targets: list[Target] = []
        self._options = options
        self._rules = rules
        self._after_commit: list[_Statement] = []

    def connect(self) -> None:
        if self._rules.zone:
            self.database.use_zone(self._rules.zone)
        for text in self._options.texts("session"):
            for sql in self.database.statements(text):
                self._execute(_Statement(sql, "session"))

    def begin(self, source: Sequence[Column]) -> None:
        statements = self._statements("preSql")
        early, shared = self._arrange(statements)
        replaced = self.targets if self._rules.replaces else []
        for target in self.targets if statements else replaced:
            target.note_rows()
        for statement in early:
            log(
                "WARN",
                _(
                    "preSql {statement} runs before the load's transaction.",
                    statement=opening(statement.sql),
                ),
            )
            self._execute(statement)
        truncated = (self._target_named(cleared_table(statement.sql)) for statement in shared)
        for target in (*replaced, *filter(None, truncated)):
            target.reserve_temporary_tables()
        self.database.begin_write()
        later = self._statements("postSql")
        if not self._rules.direct:
            self.database.forbid_commits([statement.sql for statement in (*shared, *later)])
        alone = len(shared) + len(replaced) == len(self.targets) == 1
        alone &= not (later or self._rules.direct)
        for statement in shared:
            if cleared := self._target_named(cleared_table(statement.sql)):
                cleared.clear(alone=alone)
            elif not self._share(statement):
                raise _costs_old_rows(statement)
        for target in replaced:
            target.clear(alone=alone)
        # After preSql, which may have made or changed the tables.
        specs = [target.check(len(source)) for target in self.targets]
        for target, spec in zip(self.targets, specs, strict=True):
            types = tuple(column.type for column in source)
            target.open(replace(spec, is_alone=len(self.targets) == 1, source=types))

    def finish(self) -> None:
        for target in reversed(self.targets):
            target.finish()
        for statement in self._statements("postSql"):
            waits = self._after_commit or self._commits_by_itself(statement)
            if waits or not self._share(statement):
                self._after_commit.append(statement)

    def commit(self) -> None:
        try:
            self.database.commit()
            for target in self.targets:
                target.publish()
        except SyncError as error:
            if error.transient:
                message = _(
                    "{error} That was during the commit, so the rows may have arrived.", error=error
                )
                raise SyncError(message, transient=True) from None
            raise
        try:
            for statement in self._after_commit:
                self._execute(statement)
        except SyncError as error:
            raise SyncError(
                _("The rows were written and stay, but then {error}", error=error)
            ) from None

    def _statements(self, option: str) -> list[_Statement]:
        return [
            _Statement(sql, option)
            for target in self.targets
            for text in self._options.texts(option)
            for sql in self.database.statements(text.replace("@table", target.sql))
            if not controls_transaction(sql)
        ]

    def _arrange(self, statements: list[_Statement]) -> tuple[list[_Statement], list[_Statement]]:
        """Those that must run before the transaction, and those that share it.

        A statement that commits by itself would also commit everything before it. So whatever
        changes a target's rows waits until the last such statement has run.
        """
        committing = [i for i, each in enumerate(statements) if self._commits_by_itself(each)]
        boundary = committing[-1] + 1 if committing else 0
        early, deferred = [], []
        for statement in statements[:boundary]:
            if self._rules.direct or not self._target_named(changed_table(statement.sql)):
                early.append(statement)
            elif self._commits_by_itself(statement):
                raise _costs_old_rows(statement)
            else:
                deferred.append(statement)
        return early, deferred + statements[boundary:]

    def _commits_by_itself(self, statement: _Statement) -> bool:
        return not cleared_table(statement.sql) and self.database.commits_by_itself(statement.sql)

    def _target_named(self, table_sql: str | None) -> Target | None:
        return next((target for target in self.targets if target.is_named(table_sql)), None)

    def _share(self, statement: _Statement) -> bool:
        """Run it in the load's transaction; False if it was undone for trying to commit that."""
        try:
            self._execute(statement, shared=True)
        except CommitError:
            return False
        return True

    def _execute(self, statement: _Statement, *, shared: bool = False) -> None:
        try:
            if table := cleared_table(statement.sql):
                self.database.truncate(table, may_block=self._rules.direct)
            elif shared:
                self.database.execute_within(statement.sql)
            elif statement.option == "session":
                self.database.set_session(statement.sql)
            else:
                self.database.execute(statement.sql)
        except CommitError:
            raise
        except SyncError as error:
            message = _(
                "{option} {statement} failed. {error}",
                option=statement.option,
                statement=opening(statement.sql),
                error=error,
            )
            raise SyncError(message, transient=error.transient) from None


def _costs_old_rows(statement: _Statement) -> SyncError:
    return SyncError(
        _(
            "preSql {statement} commits by itself, "
            "so a failed load would cost the old rows. {hint}",
            statement=opening(statement.sql),
            hint=_(DIRECT_HINT),
        )
    )
