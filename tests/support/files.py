"""Reading and writing files in this process, by the same plugins that a job gets."""

import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field

import pyarrow as pa

from engine.batch import Batch
from engine.datax.options import Options
from engine.plans import Mode, ReadPlan, Selected, WritePlan
from engine.plugins import make_reader, make_writer
from engine.rejects import ErrorLimit, Rejects
from engine.report import Statistics
from engine.schema import TEXT, Column, ColumnType, Kind, TableName
from engine.transfer import Context
from tests.support.systems import connector


class Collected(Rejects):
    """Tolerates every reject, and keeps its row's number, column and reason."""

    def __init__(self):
        super().__init__(ErrorLimit(sys.maxsize), Statistics(), None, 0)
        self.faults = []

    def add(self, values, number, source, fault, stage):
        self.faults.append((number, *fault))


@dataclass
class Result:
    columns: tuple = ()
    rows: list = field(default_factory=list)
    rejects: list = field(default_factory=list)

    @property
    def names(self):
        return [column.name for column in self.columns]

    @property
    def clean(self):
        """The rows, given that none was rejected."""
        assert not self.rejects
        return self.rows


def context(channels=1, **formats):
    return Context(channels, Collected(), Options(formats, "common.column"))


def plugin(name, **parameter):
    return {"name": name, "parameter": parameter}


def columns_of(**kinds):
    """Each by its kind or by its whole type."""
    types = (ColumnType(each) if isinstance(each, Kind) else each for each in kinds.values())
    return tuple(map(Column, kinds, types, strict=False))


def batch_of(columns, rows):
    types = [pa.binary() if c.type.kind is Kind.BINARY else pa.string() for c in columns]
    values = [pa.array([row[i] for row in rows], type_) for i, type_ in enumerate(types)]
    return Batch.of(columns, values, 1)


def rows_in(batch):
    return list(zip(*(values.to_pylist() for values in batch.values), strict=True))


def read(reader_json, channels=1, **formats):
    job = context(channels, **formats)
    with closing(make_reader(Options(reader_json, "reader"), job)) as reader:
        columns, tasks = reader.open()
        rows = [row for task in tasks for batch in task() for row in rows_in(batch)]
    return Result(tuple(columns), rows, job.rejects.faults)


def write(writer_json, rows, columns=None, *, before_commit=lambda: None, **formats):
    """Gives the rejects. Without `columns`, the rows are text."""
    columns = columns or columns_of(**dict.fromkeys("abcdefgh"[: len(rows[0])], TEXT))
    job = context(**formats)
    with closing(make_writer(Options(writer_json, "writer"), job)) as writer:
        writer.open(columns, 1)
        if rows:
            writer.prepare(batch_of(columns, rows), 0)()
        writer.finish()
        before_commit()
        writer.commit()
    return job.rejects.faults


def read_table(system, name, *columns, **settings):
    """As a form-built job does."""
    with connector(system, **settings) as source:
        return read(
            source.reader_json(ReadPlan(TableName(name), columns=tuple(map(Selected, columns))))
        )


def table_writer(system, name, columns, mode=Mode.APPEND, *, settings=None, **plan):
    names = tuple(column.name for column in columns)
    with connector(system, **(settings or {})) as target:
        return target.writer_json(WritePlan(TableName(name), names, mode, **plan), portable=False)


def write_table(system, name, columns, rows, mode=Mode.APPEND, **options):
    return write(table_writer(system, name, columns, mode, **options), rows, columns)


def datax_lacks(datax_home, family):
    """Why that DataX cannot run a family of plugins; empty if it can."""
    if not all((datax_home / f"plugin/{r}/{family}{r}").exists() for r in ("reader", "writer")):
        return f"DATAX_HOME is not set to a DataX that has the {family} plugins"
    if family == "hdfs" and b'"1.8' not in subprocess.check_output(
        ["java", "-version"], stderr=subprocess.STDOUT
    ):
        return "DATAX_HOME is not set beside Java 8, without which hdfsreader overflows its stack"
    return ""
