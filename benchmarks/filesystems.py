"""PostgreSQL to each file format and file system, and back."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from benchmarks import contenders
from benchmarks.contenders import Job
from benchmarks.scenarios import Lab, Scenario
from engine.connectors import connect
from engine.jobjson import job_json
from engine.plans import Mode
from engine.target_tables import new_table
from tests.support import hadoop, remotes, servers, systems
from tests.support.files import datax_lacks

_STAMP = "yyyy-MM-dd HH:mm:ss.SSS"
_HIVE_TYPES = ("bigint", "int", *["string"] * 3, "double", "double", "smallint", "boolean")
_DATAX_TYPES = ("long", "long", *["string"] * 3, "double", "double", "long", "string")
_TEXT_COLUMNS = [
    *({"index": index, "type": name} for index, name in enumerate(_DATAX_TYPES)),
    *({"index": index, "type": "date", "format": _STAMP} for index in (9, 10)),
    {"index": 11, "type": "string"},
]
_CSV = {"fieldDelimiter": ",", "nullFormat": "\\N"}
_CSV_WRITER = {"writeMode": "truncate", "fileFormat": "csv", "dateFormat": _STAMP, **_CSV}


def formats(lab: Lab) -> Iterator[Scenario]:
    """As a form builds them. DataX has no plugin for these formats in a local folder."""
    for title, ending in (("JSON Lines", "jsonl"), ("Parquet", "parquet"), ("ORC", "orc")):
        yield from _form_built(lab, title, systems.Folder(lab.folder), f"rows.{ending}")


def remote(lab: Lab) -> Iterator[Scenario]:
    os.environ["SYNCDECK_HOME"] = str(lab.folder)
    for kind in ("sftp", "ftp"):
        with remotes.served(kind) as server:
            place = server.fresh()
            writer = {**place.credentials, "path": place.path, "fileName": "rows", **_CSV_WRITER}
            reader = {**place.credentials, "path": [place.path], "column": _TEXT_COLUMNS, **_CSV}
            yield from _raw(lab, kind.upper(), "ftp", writer, reader)
    with suppress(servers.NotInstalledError), remotes.s3() as bucket:
        writer = {**bucket.credentials, "object": "data/rows", **_CSV_WRITER}
        reader = {**bucket.credentials, "object": ["data/*"], "column": _TEXT_COLUMNS, **_CSV}
        # DataX's plugins sign their requests in a way that only OSS itself accepts.
        yield from (
            replace(each, on_datax=False) for each in _raw(lab, "S3", "oss", writer, reader)
        )


def hdfs(lab: Lab) -> Iterator[Scenario]:
    with suppress(servers.NotInstalledError), hadoop.hdfs(quick=False) as cluster:
        for title, kind in (("HDFS text", "text"), ("HDFS ORC", "orc")):
            place = cluster.fresh()
            shared = {**place.credentials, "path": place.path, "fileType": kind}
            shared |= {"fieldDelimiter": "\x01"}
            # DataX keeps the milliseconds of a time only in a string.
            types = zip(lab.target("pg").columns, (*_HIVE_TYPES, *["string"] * 3), strict=True)
            writer = shared | {"fileName": "rows", "writeMode": "truncate"}
            writer["column"] = [{"name": name, "type": type_} for name, type_ in types]
            columns = deepcopy(_TEXT_COLUMNS)
            columns[9]["format"] = "yyyy-MM-dd"
            yield from _raw(lab, title, "hdfs", writer, shared | {"column": columns})


def hive(lab: Lab) -> Iterator[Scenario]:
    """On DataX these rows would go through the plugins that the group hdfs times."""
    with (
        suppress(servers.NotInstalledError),
        hadoop.hdfs(quick=False) as cluster,
        hadoop.hive(cluster) as server,
    ):
        yield from _form_built(lab, "Hive", server.fresh(), "orders")


def _raw(lab: Lab, title: str, plugin: str, writer: Job, reader: Job) -> Iterator[Scenario]:
    plain = lab.copy("", "pg→pg", lab.rows // 2)
    out, back = deepcopy(plain.job), deepcopy(plain.job)
    out["common"] = {"column": {"timeZone": "UTC", "datetimeFormat": _STAMP}}
    out["job"]["content"][0]["writer"] = {"name": f"{plugin}writer", "parameter": writer}
    back["job"]["content"][0]["reader"] = {"name": f"{plugin}reader", "parameter": reader}
    is_built = not datax_lacks(Path(os.environ.get("DATAX_HOME", "")), plugin)
    for scenario in _both_ways(lab, title, out, lambda: back):
        yield replace(scenario, on_datax=is_built)


def _form_built(lab: Lab, title: str, system: object, name: str) -> Iterator[Scenario]:
    database, rows = lab.database("pg"), lab.source("pg", lab.rows // 2)
    read, write = {"split_key": "id"}, {"mode": Mode.REPLACE}
    plan = systems.plan_for(database, rows.name, name, read=read, write=write, channels=2)
    with connect(database.kind, database.settings) as server, systems.connector(system) as files:
        files.create_table(new_table(server, plan))

        def back() -> Job:
            return job_json(files, server, systems.plan_for(system, name, "target", channels=2))

        for scenario in _both_ways(lab, title, job_json(server, files, plan), back):
            yield replace(scenario, on_datax=False)


def _both_ways(lab: Lab, title: str, out: Job, back: Callable[[], Job]) -> Iterator[Scenario]:
    plain = lab.copy("", "pg→pg", lab.rows // 2)

    def loads_back() -> bool:
        plain.reset()
        contenders.engine(back(), lab.folder)
        return plain.is_right()

    # Each timed write then replaces as many rows as it brings.
    contenders.engine(out, lab.folder)
    yield Scenario(f"pg→{title}", out, lambda: None, loads_back)
    yield Scenario(f"{title}→pg", back(), plain.reset, plain.is_right)


GROUPS = {group.__name__: group for group in (formats, remote, hdfs, hive)}
