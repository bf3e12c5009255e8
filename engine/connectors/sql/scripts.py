"""An SQL script on a database: all or nothing, as far as the database allows."""

from collections.abc import Iterator, Sequence

from engine.connectors.sql.writable import WritableDatabase
from engine.messages import gettext as _
from engine.report import log
from engine.statements import cleared_table, commits, controls_transaction


class TransactionalScripts(WritableDatabase):
    def run_script(self, statements: Sequence[str], *, direct: bool) -> Iterator[int]:
        if direct or any(controls_transaction(each) for each in statements if not commits(each)):
            yield from map(self.count_changes, statements)
            return
        is_open = False
        for number, statement in enumerate(statements, 1):
            if commits(statement):
                if is_open:
                    self.commit()
                is_open = False
                yield 0
                continue
            truncated = cleared_table(statement)
            shares = bool(truncated) or not self.commits_by_itself(statement)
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
            yield 0 if truncated else self.count_changes(statement)
        if is_open:
            self.commit()
