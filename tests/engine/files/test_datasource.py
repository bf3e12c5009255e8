"""What the dashboard asks of a file system."""

import gzip
import random
import subprocess
import sys

import pytest

from engine.checks import check
from engine.connectors import connect, parse_url
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.plans import CopyPlan, Mode, Origin, ReadPlan, Selected, WritePlan
from engine.plugins import make_reader
from engine.schema import Kind, TableName
from tests.support import jobs, servers
from tests.support.files import columns_of, context, read, read_table, write_table
from tests.support.systems import connector

PAIR = columns_of(id=Kind.INTEGER, name=Kind.TEXT)


def test_files_are_tables_and_subfolders_schemas(place):
    for name in (
        "订单 #1.csv",
        ".hidden",
        "_SUCCESS",
        "2024/01/part-00000-x.csv",
        "2024/01/part-00001-x.csv",
    ):
        place.put(name, b"id,name\n1,a\n2,b\n")
    write_table(place, "out.csv", PAIR, [("1", "a")])
    with connector(place) as files:
        assert files.test() == "A folder with 2 tables"
        assert files.tables() == ["out.csv", "订单 #1.csv"]
        assert files.schemas() == ["", "2024", "2024/01"]
        assert files.tables("2024/01") == ["*.csv"]
        assert [c.name for c in files.describe(TableName("订单 #1.csv")).columns] == ["id", "name"]
        chosen = (Selected("name"), Selected("k", Origin.CONSTANT))
        plan = ReadPlan(TableName("*.csv", "2024/01"), columns=chosen)
        assert files.sample(plan, 3).rows == [("a", "k"), ("b", "k"), ("a", "k")]
        assert len(read(files.reader_json(plan)).clean) == 4
        with pytest.raises(MissingTableError):
            files.describe(TableName("lacking.csv"))
        with pytest.raises(SyncError, match="leads outside"):
            files.describe(TableName("../other.csv"))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.orc"])
def test_a_file_of_many_megabytes_arrives_whole(place, name):
    rows = [(str(n), random.Random(n).randbytes(2500).hex()) for n in range(2000)]
    write_table(place, name, PAIR, rows)
    assert read_table(place, name).clean == rows


def test_a_link_out_of_the_folder_is_not_followed(folder, tmp_path):
    (tmp_path / "private.csv").write_text("secret\n1\n")
    (folder.path / "link.csv").symlink_to(tmp_path / "private.csv")
    (folder.path / "up").symlink_to(tmp_path)
    with connector(folder) as files:
        assert (files.tables(), files.schemas()) == ([], [""])
    for name in ("link.csv", "*.csv", "up/private.csv"):
        with pytest.raises(SyncError, match="leads outside"):
            read_table(folder, name)
    with pytest.raises(SyncError, match="leads outside"):
        write_table(folder, "up/x.csv", PAIR, [("1", "a")])


def test_a_column_that_came_later_is_null_in_earlier_files(folder):
    write_table(folder, "a.csv", PAIR[:1], [("1",)])
    with connector(folder) as files:
        files.add_columns(TableName("a.csv"), PAIR[1:])
        assert files.describe_target(TableName("a.csv")).column("name")
    write_table(folder, "a.csv", PAIR[::-1], [("b", "2")])
    assert sorted(read_table(folder, "a.csv", "id", "name").clean) == [("1", None), ("2", "b")]


@pytest.mark.parametrize(
    ("name", "settings", "rows"),
    [
        ("a", {"format": "hive"}, [("1", "a")]),
        ("a.csv", {"header": "no"}, [("1", "a")]),
        ("a.jsonl", {}, []),
    ],
)
def test_files_that_name_no_columns_take_a_second_load(folder, name, settings, rows):
    folder.put("in.csv", b"id,name\n")
    write_table(folder, name, PAIR, rows, settings=settings)
    plan = CopyPlan(ReadPlan(TableName("in.csv")), WritePlan(TableName(name), ("id", "name")))
    with connector(folder) as source, connector(folder, **settings) as target:
        assert check(source, target, plan, on_datax=False) == []


def test_another_tables_rows_are_not_read_as_nulls(folder):
    write_table(folder, "all/monday.csv", PAIR[:1], [("1",)])
    write_table(folder, "all/tuesday.csv", PAIR, [("2", "b")])
    assert read_table(folder, "all", "id", "name").clean == [("1", None), ("2", "b")]
    write_table(folder, "all/prices.csv", columns_of(id=Kind.TEXT, price=Kind.TEXT), [("3", "9")])
    with pytest.raises(SyncError, match=r"prices__\w+.csv has no column 'name'"):
        read_table(folder, "all", "id", "name")


def test_a_subfolders_file_is_not_read_in_the_wrong_format(folder):
    write_table(folder, "day/a.jsonl", PAIR, [("1", "a")])
    with pytest.raises(SyncError, match=r"a pattern that ends in \*.jsonl"):
        read_table(folder, "day")
    assert read_table(folder, "day/*.jsonl").clean == [("1", "a")]


def test_a_subfolder_is_not_written_as_a_table(place):
    place.put("orders/old.csv", b"id,name\n1,old\n")
    with pytest.raises(SyncError, match="orders is a folder"):
        write_table(place, "orders", PAIR, [("1", "new")], Mode.REPLACE)
    assert list(place.contents()) == ["orders/old.csv"]


def test_a_table_is_the_files_that_a_replace_would_remove(folder):
    part = "__" + "0" * 32
    for name in ("t.csv.gz", f"t{part}.csv.gz", f"t.csv{part}.gz", f"t.csv.gz{part}"):
        folder.put(name, gzip.compress(b"id,name\n1,old\n"))
    assert len(read_table(folder, "t.csv.gz").clean) == 4
    write_table(folder, "t.csv.gz", PAIR, [("1", "new")], Mode.REPLACE)
    folder.put(f"t__{'x' * 32}.csv.gz", gzip.compress(b"id,name\n1,other\n"))
    assert read_table(folder, "t.csv.gz").clean == [("1", "new")]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.orc"])
def test_a_file_that_gets_other_columns_during_the_job_is_not_misread(folder, name):
    write_table(folder, name, PAIR, [("1", "a")])
    with connector(folder) as files:
        options = Options(files.reader_json(ReadPlan(TableName(name))), "reader")
    [task] = make_reader(options, context()).open()[1]
    write_table(folder, name, PAIR[::-1], [("b", "2")], Mode.REPLACE)
    with pytest.raises(SyncError, match="replaced by a file with other columns"):
        list(task())


def test_upsert_is_refused(folder):
    with pytest.raises(SyncError, match="not upsert"):
        write_table(folder, "a.csv", PAIR, [], Mode.UPSERT)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("encoding", "klingon"), ("delimiter", '"'), ("skip_lines", "x"), ("date_format", "qq")],
)
def test_a_wrong_setting_is_blamed(folder, setting, value):
    with pytest.raises(SyncError) as caught:
        connector(folder, **{setting: value}).validate()
    assert caught.value.setting == setting


@pytest.mark.parametrize("typed", ["\\001", "\\x01", "\\u0001", "\x01"])
def test_a_delimiter_may_be_typed_as_an_escape(folder, typed):
    folder.put("a.csv", b"a\x01b\n1\x012\n")
    assert read_table(folder, "a.csv", delimiter=typed).clean == [("1", "2")]


@pytest.mark.parametrize(
    ("url", "kind", "settings"),
    [
        ("file:///data/my%20files", "folder", {"path": "/data/my files"}),
        ("oss://bucket/a/b/", "s3", {"bucket": "bucket", "path": "a/b"}),
        ("hdfs://nn:8020/data", "hdfs", {"name_node": "hdfs://nn:8020", "path": "/data"}),
        (
            "sftp://u:p%40@h:2222/up",
            "sftp",
            {"host": "h", "port": "2222", "username": "u", "password": "p@", "path": "/up"},
        ),
        ("ftp://h", "ftp", {"host": "h"}),
        (
            "jdbc:hive2://h:10001/dw;auth=noSasl",
            "hive",
            {"host": "h", "port": "10001", "database": "dw", "authentication": "NOSASL"},
        ),
    ],
)
def test_urls(url, kind, settings):
    assert parse_url(url) == (kind, settings)


def _unreachable(port):
    account = {"host": "127.0.0.1", "port": str(port), "username": "u", "password": "p"}
    keys = {"bucket": "bucket", "access_key": "a", "secret_key": "s"}
    return {
        **dict.fromkeys(("sftp", "ftp", "hive"), account),
        "s3": {"endpoint": f"http://127.0.0.1:{port}", **keys},
        "hdfs": {"name_node": f"127.0.0.1:{port}"},
    }


@pytest.mark.parametrize("name", ["sftp", "ftp", "s3", "HDFS", "Hive"])
def test_a_server_that_is_down_may_be_tried_again(name):
    kind, port = name.lower(), servers.free_port()
    with connect(kind, _unreachable(port)[kind]) as files, pytest.raises(SyncError) as caught:
        files.test()
    assert caught.value.transient
    assert f"127.0.0.1:{port}" in str(caught.value)
    assert caught.value.setting in ("host", "endpoint", "name_node")


def test_a_missing_driver_gives_the_command_that_installs_it():
    """Which also shows that nothing else imports a driver."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["botocore", "paramiko", "hdfs_native", "impala", "thrift"]))
from engine.connectors import connect
from engine.errors import SyncError
for kind, settings in {_unreachable(servers.free_port())}.items():
    try:
        connect(kind, settings).test()
    except SyncError as error:
        print(kind, str(error).split()[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=jobs.ROOT)
    assert {f"{kind} 'syncdeck[{kind}]'" for kind in ("s3", "sftp", "hdfs", "hive")} < {
        *printed.splitlines()
    }
