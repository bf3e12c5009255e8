"""SQL Server to and from PostgreSQL, on the server that SYNCDECK_TEST_SQLSERVER names."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from benchmarks import contenders
from benchmarks.scenarios import Lab, Scenario
from engine.connectors import connect
from engine.schema import TableName
from tests.support import jobs
from tests.support.named_servers import VARIABLES, named_server


def sqlserver(lab: Lab) -> Iterator[Scenario]:
    if not os.environ.get(VARIABLES["sqlserver"]):
        return
    rows = lab.rows // 10
    plain, source = lab.copy("", "pg→pg", rows), lab.source("pg", rows)
    with (
        named_server("sqlserver").fresh() as database,
        connect("postgresql", source.database.settings) as origin,
        connect("sqlserver", database.settings) as target,
    ):
        target.create_table(replace(origin.describe(TableName(source.name)), name=TableName("t")))
        out, back = deepcopy(plain.job), deepcopy(plain.job)
        out["job"]["content"][0]["writer"] = jobs.writer(database, "t", column=source.columns)
        back["job"]["content"][0]["reader"] = jobs.reader(
            database, "t", column=source.columns, splitPk="id"
        )

        def loads_back() -> bool:
            plain.reset()
            contenders.engine(back, lab.folder)
            return plain.is_right()

        def fill() -> None:
            if not target.has_rows(TableName("t")):
                contenders.engine(out, lab.folder)
            plain.reset()

        yield Scenario("pg→SQL Server", out, lambda: target.execute("truncate table t"), loads_back)
        yield Scenario("SQL Server→pg", back, fill, plain.is_right)
