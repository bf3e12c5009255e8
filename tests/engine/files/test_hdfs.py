"""The hdfs plugins, on Hadoop's minicluster."""

import gzip
import io
import zlib
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from engine.errors import SyncError
from engine.schema import Kind
from tests.support import servers
from tests.support.files import columns_of, plugin, read, read_table, write, write_table
from tests.support.systems import connector


def reader(hdfs, path="", **parameter):
    defaults = {"path": hdfs.path + path, "fileType": "text", "fieldDelimiter": "\x01"}
    return plugin("hdfsreader", **hdfs.credentials, **defaults | parameter)


def writer(hdfs, *types, **parameter):
    columns = [{"name": f"c{n}", "type": name} for n, name in enumerate(types)]
    defaults = {"path": hdfs.path, "fileName": "t", "fileType": "text", "fieldDelimiter": "\x01"}
    defaults |= {"writeMode": "truncate", "column": columns}
    return plugin("hdfswriter", **hdfs.credentials, **defaults | parameter)


def test_hadoops_patterns_and_hidden_files(hdfs):
    for name in ("dt=1/a", "dt=2/deep/b", "dt=3/c", "dt=10/d", "dt=1/_SUCCESS", "dt=1/.hive/x"):
        hdfs.put(name, name[-1].encode())
    for pattern, found in {
        "/dt=?": "abc",
        "/dt={1,10}/*": "ad",
        "/dt=[^1]": "bc",
        "": "adbc",
    }.items():
        assert read(reader(hdfs, pattern)).clean == [(letter,) for letter in found]


def test_hives_text_has_no_quotes_and_its_own_null(hdfs):
    hdfs.put("a", b'"a\x01\\N\x01\n')
    hdfs.put("b.deflate", zlib.compress(b"b\x01 \x01\\\n"))
    assert read(reader(hdfs)).clean == [('"a', None, ""), ("b", " ", "\\")]


def test_a_value_that_would_shift_its_row_is_rejected(hdfs):
    rows = [("1", "a\x01b"), ("2", "a\nb"), ("3", "\\N"), ("300", "x"), ("4", None), ("5", "")]
    rejects = write(writer(hdfs, "TINYINT", "string", compress="GZIP"), rows)
    assert sorted(fault[:2] for fault in rejects) == [(1, "c1"), (2, "c1"), (3, "c1"), (4, "c0")]
    [(name, data)] = hdfs.contents().items()
    assert (name[-3:], gzip.decompress(data)) == (".gz", b"4\x01\\N\n5\x01\n")
    write(writer(hdfs, "int"), [("1",)])
    assert list(hdfs.contents().values()) == [b"1\n"]


@pytest.mark.parametrize(("kind", "module"), [("orc", pyarrow.orc), ("parquet", pyarrow.parquet)])
def test_columnar_files_have_the_jobs_types(hdfs, kind, module):
    types = ("int", "decimal(5,2)", "timestamp", "boolean", "varchar(2)")
    row = ("7", "1.5", "2024-01-31 10:00:00.123456", "true", "名字")
    assert write(writer(hdfs, *types, fileType=kind, compress="SNAPPY"), [row, (*row[:4], "abc")])[
        0
    ][:2] == (2, "c4")
    [data] = hdfs.contents().values()
    table = module.read_table(io.BytesIO(data))
    assert table.schema.field("c0").type == pa.int32()
    assert [*table.to_pylist()[0].values()] == [
        7,
        Decimal("1.5"),
        datetime.fromisoformat(row[2]),
        True,
        "名字",
    ]
    columns = [{"index": 2, "type": "string"}, {"index": 0, "type": "long"}]
    assert read(reader(hdfs, fileType=kind, column=columns)).clean == [(row[2], "7")]


@pytest.mark.parametrize("name", ["t.gz", "t.txt.gz", "t.csv.gz", "t.jsonl.bz2", "t.parquet"])
def test_a_table_keeps_its_endings(hdfs, name):
    write_table(hdfs, name, columns_of(v=Kind.TEXT), [("a",)])
    with connector(hdfs) as files:
        assert files.tables() == [name]
    assert read_table(hdfs, name).clean == [("a",)]


def test_a_name_service_passes_over_a_dead_name_node(hdfs):
    config = f"""dfs.nameservices=main dfs.ha.namenodes.main = a,b
        dfs.namenode.rpc-address.main.a=127.0.0.1:{servers.free_port()}
        dfs.namenode.rpc-address.main.b=127.0.0.1:{hdfs.port}"""
    settings = {"name_node": "hdfs://main", "hadoop_config": config}
    write_table(hdfs, "dt=2024-01-31/t", columns_of(v=Kind.TEXT), [("a",)], settings=settings)
    assert read_table(hdfs, "dt=2024-01-31", **settings).clean == [("a",)]
    with (
        connector(hdfs, name_node="hdfs://main") as files,
        pytest.raises(SyncError, match="no port"),
    ):
        files.test()


def test_the_job_acts_as_its_user(hdfs):
    hdfs.client.mkdirs(f"{hdfs.path}/closed", 0o755)
    write(writer(hdfs, "int", hdfsUsername="alice"), [("1",)])
    assert {each.owner for each in hdfs.client.list_status(hdfs.path) if not each.isdir} == {
        "alice"
    }
    with pytest.raises(SyncError, match=r"closed: Permission denied: user=alice, access=WRITE\.$"):
        write(writer(hdfs, "int", hdfsUsername="alice", path=f"{hdfs.path}/closed"), [("1",)])


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"fileType": "rc"}, "Only DataX reads rc files"),
        ({"defaultFS": "s3a://bucket"}, "Write the name node like"),
        ({"path": "hdfs://other:8020/a"}, "is not on hdfs://127.0.0.1"),
    ],
)
def test_what_cannot_be_read_is_named(hdfs, parameter, message):
    with pytest.raises(SyncError, match=message):
        read(plugin("hdfsreader", **reader(hdfs)["parameter"] | parameter))
