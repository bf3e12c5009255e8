"""An SQL script on a database: all or nothing, as far as the database allows."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress

from engine.connectors.sql.writable import WritableDatabase
from engine.errors import SyncError
from engine.events import RolledBack, worker
from engine.messages import gettext as _
from engine.report import log
from engine.statements import cleared_table, commits, controls_transaction

# A procedure or a block may end the transaction unseen.
_OPAQUE = re.compile(r"\b(?:call|exec|execute|begin|commit|rollback|abort)\b", re.I)


class TransactionalScripts(WritableDatabase):
    # Nothing that the script has done so far can have been committed.
    _can_be_undone = False

    @contextmanager
    def notices(self, tell: Callable[[str, str], None]) -> Iterator[None]:  # noqa: ARG002
        """`tell` gets the level and the text of what the server remarks on one statement."""
        yield

    def roll_back(self) -> None:
        self.execute("ROLLBACK")

    def run_script(self, statements: Sequence[str], *, direct: bool) -> Generator[int]:
        if direct or any(controls_transaction(each) for each in statements if not commits(each)):
            yield from map(self._run_statement, statements)
            return
        self._can_be_undone = True
        try:
            yield from self._run_in_transactions(statements)
        except SyncError, GeneratorExit:
            if self._can_be_undone:
                self._undo_script()
            raise

    def _run_in_transactions(self, statements: Sequence[str]) -> Iterator[int]:
        is_open = False
        for number, statement in enumerate(statements, 1):
            truncated = cleared_table(statement)
            shares = bool(truncated) or not self.commits_by_itself(statement)
            if not shares or commits(statement) or self._is_opaque(statement):
                self._can_be_undone = False
            if commits(statement):
                if is_open:
                    self.commit()
                is_open = False
                yield 0
                continue
            if is_open and not shares:
                log(
                    "WARN",
                    _(
                        "Statement {number} commits by itself, and so do those before it.",
                        number=number,
                    ),
                )
                self.commit()
            elif shares and not is_open:
                self.begin_write()
            is_open = shares
            if truncated:
                self.truncate(truncated, may_block=True)
            yield 0 if truncated else self._run_statement(statement)
        self._can_be_undone = False
        if is_open:
            self.commit()

    def _is_opaque(self, statement: str) -> bool:
        # MySQL runs what stands in a comment that starts so.
        return "/*!" in statement or bool(_OPAQUE.search(self.lexicon.sub(" ", statement)))

    def _run_statement(self, statement: str) -> int:
        with self.notices(_log_notice):
            return self.count_changes(statement)

    def _undo_script(self) -> None:
        """MySQL only warns of the changes that it could not undo, as in a MyISAM table."""
        warnings = []
        with suppress(SyncError):
            with self.notices(lambda _level, text: warnings.append(text)):
                self.roll_back()
            for text in warnings:
                _log_notice("WARNING", text)
            if not warnings:
                log("INFO", _("The script was rolled back, and has changed nothing."))
                worker.send(RolledBack())


def _log_notice(level: str, text: str) -> None:
    is_warning = level.upper() in ("WARNING", "ERROR")
    log("WARN" if is_warning else "INFO", _("The server says: {text}", text=text))
