"""One entry for each system in the conformance suite, and copying between them as the forms do."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from engine.comparison import job as comparison
from engine.connectors import connect, connector_class
from engine.errors import MissingTableError
from engine.jobjson import comparison_json, job_json, staged_jobs
from engine.plans import CopyPlan, ReadPlan, WritePlan
from engine.schema import TableName
from engine.target_tables import new_table
from tests.support import jobs
from tests.support.named_servers import NAMED
from tests.support.releases import RELEASES

SERVERS = ("postgresql", "mariadb", "mysql")
# The names of their fixtures.
SYSTEMS = (*SERVERS, "sqlite", *NAMED, "folder")


def capabilities(name):
    """What the connector of that fixture's system declares."""
    return connector_class({"mariadb": "mysql", **RELEASES}.get(name, name))


DATABASES = tuple(name for name in SYSTEMS if capabilities(name).speaks_sql)


@dataclass(frozen=True)
class SqliteFile:
    path: Path
    kind = "sqlite"

    @property
    def settings(self):
        return {"path": str(self.path)}

    @property
    def jdbc_url(self):
        return f"jdbc:sqlite:{self.path}"

    def connect(self):
        return closing(sqlite3.connect(self.path, isolation_level=None))

    def execute(self, *statements):
        with self.connect() as connection:
            return [connection.execute(statement).fetchall() for statement in statements][-1]


@dataclass(frozen=True)
class Folder:
    path: Path
    kind = "folder"

    @property
    def settings(self):
        return {"path": str(self.path)}


def connector(system, **settings):
    return connect(system.kind, system.settings | settings)


def plan_for(source, origin, destination, *, read=None, write=None, **limits):
    """A plan that copies each column of a table to one of the same name."""
    with connector(source) as reader:
        table = TableName(reader.usual_name(origin)) if origin else None
        reading = ReadPlan(table, **(read or {}))
        names = tuple(column.name for column in reader.read_columns(reading))
    return CopyPlan(
        reading, WritePlan(TableName(destination), **{"columns": names, **(write or {})}), **limits
    )


def copy(source, origin, target, destination, *, datax_home=None, **options):
    """Run that plan, making the target if it is missing. On DataX it goes by way of staging."""
    plan = plan_for(source, origin, destination, **options)
    with connector(source) as reader, connector(target) as writer:
        # As the builder proposes them, which on Oracle is in capitals.
        names = tuple(map(writer.usual_name, plan.write.columns))
        table = TableName(writer.usual_name(destination))
        direct = plan.write.direct_writes or not writer.all_or_nothing
        write = replace(plan.write, table=table, columns=names, direct_writes=direct)
        plan = replace(plan, write=write)
        try:
            writer.describe_target(plan.write.table)
        except MissingTableError:
            writer.create_table(new_table(reader, plan))
        if not datax_home:
            return jobs.run(job_json(reader, writer, plan))
        with staged_jobs(reader, writer, plan) as (carrying, publishing):
            outcome = jobs.run(carrying, datax_home=datax_home)
            if outcome.code:
                return outcome
            return jobs.run(
                publishing | {"core": {"stagingRejects": outcome.figure("读写失败总数")}}
            )


def compare(source, origin, target, destination, **options):
    """The totals, and the rows that differ."""
    plan, rows = plan_for(source, origin, destination, **options), []
    with connector(source) as reader, connector(target) as writer:
        names = tuple(map(writer.usual_name, plan.write.columns))
        write = replace(plan.write, table=TableName(writer.usual_name(destination)), columns=names)
        document = comparison_json(reader, writer, replace(plan, write=write))
    return comparison.compare(document, rows.append), rows


def insert(database, table, rows):
    """Through the plain driver."""
    if database.kind in NAMED:
        database.insert(table, rows)
        return
    mark = "?" if database.kind == "sqlite" else "%s"
    with database.connect() as connection:
        cursor = connection.cursor()
        cursor.execute("begin")
        cursor.executemany(f"insert into {table} values ({','.join([mark] * len(rows[0]))})", rows)
        cursor.execute("commit")


def rows_of(database, table, columns="*"):
    return database.execute(f"select {columns} from {table} order by 1")
