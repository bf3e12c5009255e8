"""Mirrors and comparisons. With `RELADIFF` naming that program, it is timed beside Compare."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from benchmarks import contenders
from benchmarks.contenders import Job
from benchmarks.scenarios import ROUTES, Lab, Scenario
from benchmarks.tables import BenchTable
from engine.comparison.plans import key_plan
from engine.connectors import connect
from engine.connectors.base import Connector
from engine.jobjson import comparison_json, job_json
from engine.plans import CopyPlan, Mode, ReadPlan, Selected, WritePlan
from engine.schema import TableName


@dataclass(frozen=True)
class _Copy:
    lab: Lab
    source: BenchTable
    target: BenchTable

    def job(self, make: Callable[[Connector, Connector, CopyPlan], Job], **write: Any) -> Job:
        names = tuple(self.source.columns)
        read = ReadPlan(TableName(self.source.name), columns=tuple(map(Selected, names)))
        plan = CopyPlan(read, WritePlan(TableName(self.target.name), names, key=("id",), **write))
        ends = (self.source.database, self.target.database)
        reading, writing = (connect(end.kind, end.settings | {"tls": "disable"}) for end in ends)
        with reading, writing:
            return make(reading, writing, plan)

    def load(self) -> None:
        self.target.create()
        contenders.engine(self.job(job_json), self.lab.folder)
        self.settle()

    def settle(self) -> None:
        """So that no contender pays for what the server does after a change."""
        is_mysql = self.target.database.kind == "mysql"
        self.target.database.execute(f"{'analyze table' if is_mysql else 'vacuum analyze'} target")

    def spoil(self, one_in: int, column: str = "quantity") -> None:
        change = {"quantity": "quantity + 1", "created": "'2001-01-01'"}[column]
        self.target.database.execute(
            f"update target set {column} = {change} where id % {one_in} = 0"
        )
        self.settle()

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, (self.lab.folder / "log").read_text(), re.M))

    def comparison(self, title: str, changed: int, make: Any = comparison_json) -> Scenario:
        found = rf" 0 missing, 0 extra, {changed:,} changed|^{changed} rows updated"
        return Scenario(
            title, self.job(make), lambda: None, lambda: self.says(found), on_datax=False
        )


def mirrors(lab: Lab) -> Iterator[Scenario]:
    for route in ROUTES[:2]:
        copy = _Copy(lab, lab.source(route[:2], lab.rows), lab.target(route[-2:]))
        copy.load()
        yield _beside_reladiff(copy, copy.comparison(f"compare, equal {route}", 0))
        yield copy.comparison(f"key sweep, equal {route}", 0, _sweep)
        copy.spoil(100)
        changed = copy.comparison(f"compare, 1% changed {route}", lab.rows // 100)
        yield _beside_reladiff(copy, changed)
        copy.load()
        copy.spoil(1000, "created")
        yield copy.comparison(f"key sweep, 0.1% changed {route}", lab.rows // 1000, _sweep)
        yield _mirror(copy, route)


def _mirror(copy: _Copy, route: str) -> Scenario:
    lab = copy.lab
    replacing = partial(contenders.engine, copy.job(job_json, mode=Mode.REPLACE), lab.folder)
    return Scenario(
        f"mirror, 0.1% changed {route}",
        copy.job(job_json, mode=Mode.MIRROR),
        partial(copy.spoil, 1000),
        lambda: copy.target.digest() == lab.digest(copy.source),
        on_datax=False,
        others={"replace": replacing},
    )


def mirror_memory(lab: Lab) -> Iterator[Scenario]:
    """The source is a view that shows the bulk table ten times over, each time with higher ids."""
    table, rows = lab.source("my", lab.rows), lab.rows * 10
    copy = _Copy(lab, replace(table, name="tenfold"), lab.target("pg"))

    def show(more: int) -> None:
        rest = ", ".join(table.columns[1:]).replace("quantity", f"quantity + {more} quantity")
        turns = " union all ".join(f"select {lab.rows * turn} shift" for turn in range(10))
        table.database.execute(
            f"create or replace view tenfold as select id + shift id, {rest}"
            f" from ({turns}) turns straight_join {table.name}"
        )

    show(0)
    copy.load()
    yield copy.comparison("compare 10× the rows, equal my→pg", 0)
    show(1)
    yield copy.comparison("compare 10× the rows, all changed my→pg", rows)
    turn = iter(range(1, 100))
    yield Scenario(
        "mirror 10× the rows, all changed my→pg",
        copy.job(job_json, mode=Mode.MIRROR),
        lambda: show(next(turn)),
        lambda: copy.target.digest() == copy.source.digest(),
        on_datax=False,
    )


def _sweep(source: Connector, target: Connector, plan: CopyPlan) -> Job:
    keys = key_plan(source, target, plan, ["created"])
    assert keys
    return comparison_json(source, target, keys, most_rows=50_000)


def _beside_reladiff(copy: _Copy, scenario: Scenario) -> Scenario:
    if os.environ.get("RELADIFF"):
        ends = (copy.source, copy.target, copy.lab.folder)
        scenario.others["reladiff"] = partial(contenders.reladiff, *ends)
    return scenario


GROUPS = {group.__name__: group for group in (mirrors, mirror_memory)}
