"""An SQL script on a database: all or nothing, as far as the database allows."""

from collections.abc import Iterator, Sequence

from engine.connectors.sql.writable import WritableDatabase
from engine.messages import gettext as _
from engine.report import log
from engine.statements import cleared_table, commits, controls_transaction


def run(database: WritableDatabase, statements: Sequence[str], *, direct: bool) -> Iterator[int]:
    if direct or any(controls_transaction(each) for each in statements if not commits(each)):
        yield from map(database.count_changes, statements)
        return
    is_open = False
    for number, statement in enumerate(statements, 1):
        if commits(statement):
            if is_open:
                database.commit()
            is_open = False
            yield 0
            continue
        truncated = cleared_table(statement)
        shares = bool(truncated) or not database.commits_by_itself(statement)
        if is_open and not shares:
            log(
                "WARN",
                _(
                    "Statement {number} commits by itself, and so do those before it.",
                    number=number,
                ),
            )
            database.commit()
        elif shares and not is_open:
            database.begin_write()
        is_open = shares
        if truncated:
            database.truncate(truncated, may_block=True)
        yield 0 if truncated else database.count_changes(statement)
    if is_open:
        database.commit()
