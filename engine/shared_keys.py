"""Finding a key that two sources would both write to one table.

The keys go into temporary tables beside the target, so that its own types and collation say which
of them are equal.
"""

import re
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from engine.batch import Batch
from engine.coercion import fit_batch
from engine.coercion.rule import Policy
from engine.connectors.base import Connector
from engine.connectors.sql.connector import DatabaseConnector
from engine.connectors.sql.loader import Conflict, Loader, LoadSpec
from engine.datax.job import DataxJob
from engine.jobjson import job_json
from engine.plans import CopyPlan, Mode, Origin, Selected
from engine.plugins import make_reader
from engine.report import Statistics
from engine.schema import Table
from engine.transfer import quiet_context
from engine.transformers import Chain


class SharedKey(NamedTuple):
    plans: tuple[CopyPlan, CopyPlan]
    values: list[str]


def find_shared_key(
    source: Connector,
    target: Connector,
    plans: Sequence[CopyPlan],
    key: tuple[str, ...],
    on_progress: Callable[[], None],
) -> SharedKey | None:
    """The plans all write one table, and each writes all of `key`."""
    if len(plans) < 2 or _constants_differ(plans, key):
        return None
    assert isinstance(target, DatabaseConnector)
    # On a connection of its own, whose end takes the temporary tables with it.
    with target.new_connection() as database:
        for statement in plans[0].write.session_sql:
            database.set_session(statement)
        table = database.describe(plans[0].write.table)
        database.begin_write()
        earlier, current = (_key_table(database, table, key) for _each in range(2))
        earlier_sql, current_sql = (database.qualified(each.name) for each in (earlier, current))
        names = database.quote_all(key)
        same = " AND ".join(f"a.{name} = b.{name}" for name in map(database.quote, key))
        shown = ", ".join(f"a.{name}" for name in map(database.quote, key))
        common = database.limited(
            f"SELECT {shown} FROM {current_sql} a JOIN {earlier_sql} b ON {same}", 1
        )

        def load(into: Table, plan: CopyPlan) -> None:
            database.execute(f"DELETE FROM {database.qualified(into.name)}")
            spec = LoadSpec(into, into.columns, Conflict.SKIP, rounding=plan.write.allow_rounding)
            # A key that the target refuses is the load's to reject.
            loader = Loader(database, database.load(spec), lambda _row, _fault: None)
            for batch in _keys(source, target, plan, into):
                loader.write(batch, loader.encode(batch))
                on_progress()
            loader.finish()

        for position, plan in enumerate(plans):
            load(current, plan)
            # The earlier sources are read again, one by one, only to name the one at fault.
            for other in plans[:position] if database.execute(common) else ():
                load(earlier, other)
                for row in database.execute(common):
                    return SharedKey((other, plan), list(map(str, row)))
            database.execute(
                f"INSERT INTO {earlier_sql} ({names}) SELECT {names} FROM {current_sql}"
            )
    return None


def _constants_differ(plans: Sequence[CopyPlan], key: Sequence[str]) -> bool:
    """The usual way to merge shards, which needs no reading."""
    return any(
        len({_label(_selected(plan, name)) for plan in plans} - {None}) == len(plans)
        for name in key
    )


def _label(selected: Selected) -> str | None:
    """A constant in a form that is equal wherever some type or collation would take it to be."""
    if selected.origin is not Origin.CONSTANT or selected.transforms:
        return None
    is_plain = re.fullmatch(r"[0-9]+|[^\W\d][\w-]*", selected.value)
    letters = normalize("NFKD", selected.value.casefold())
    return re.sub(r"\W", "", letters).lstrip("0") if is_plain else None


def _selected(plan: CopyPlan, name: str) -> Selected:
    return plan.read.columns[plan.write.columns.index(name)]


def _key_table(database: DatabaseConnector, table: Table, key: tuple[str, ...]) -> Table:
    name = database.temporary_key_table(table, f"syncdeck_keys_{secrets.token_hex(4)}", key)
    columns = [table.column(each) for each in key]
    return Table(name, tuple(replace(each, nullable=False) for each in columns if each), key)


def _keys(source: Connector, target: Connector, plan: CopyPlan, table: Table) -> Iterator[Batch]:
    """The plan's keys as they would reach the table."""
    key = table.primary_key
    # A transformer of another column may be a filter.
    others = [name for name in plan.write.columns if _selected(plan, name).transforms]
    names = tuple(dict.fromkeys((*key, *others)))
    read = replace(plan.read, columns=tuple(_selected(plan, name) for name in names))
    write = replace(plan.write, columns=names, mode=Mode.APPEND)
    job = DataxJob.parse(job_json(source, target, CopyPlan(read, write)))
    context = quiet_context(sys.maxsize)
    transformers = Chain(job.transformers, context, Statistics())
    policy = Policy(rounding=plan.write.allow_rounding)
    with closing(make_reader(job.reader, context)) as reader:
        for batch in chain.from_iterable(task() for task in reader.open()[1]):
            keys = transformers.apply(batch).select(range(len(key)))
            yield fit_batch(keys, table.columns, policy, context.rejects)
