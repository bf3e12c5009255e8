"""Files beside stock DataX: the same rows from the same job, and form-built jobs."""

import gzip

import pytest

from engine.connectors.files.staging import staged_target
from engine.errors import SyncError
from engine.jobjson import job_json
from engine.plans import Mode, Selected
from engine.schema import ColumnType, Kind
from tests.support import jobs
from tests.support.files import (
    columns_of,
    datax_lacks,
    plugin,
    read,
    read_table,
    write,
    write_table,
)
from tests.support.systems import connector, copy, insert, plan_for, rows_of

TYPES = ("long", "string", "double", "boolean", "date")
TABLE = "(id bigint, v varchar(40), amount decimal(12,2), flag boolean, at timestamp(3))"


def test_both_engines_read_the_same_rows(postgresql, folder, datax_home):
    lines = [
        f'{n};"名;{n}\n""q""";{n}.25;{"TRUE" if n % 2 else "false"};31/01/2024 10:00:{n:02}'
        for n in range(50)
    ]
    folder.put(
        "a/1.gz",
        gzip.compress("\r\n".join(["header", *lines, "", "x;bad;1;true;\\N"]).encode("gbk")),
    )
    folder.put("a/b/2.gz", gzip.compress(b"header\n-1;\\N;\\N;true;\\N\n7;short\n"))
    columns = [{"index": index, "type": name} for index, name in enumerate(TYPES)]
    columns[-1]["format"] = "dd/MM/yyyy HH:mm:ss"
    options = {"fieldDelimiter": ";", "encoding": "GBK", "compress": "gzip", "nullFormat": "\\N"}
    reader = plugin(
        "txtfilereader", path=[f"{folder.path}/a/*.gz"], column=columns, skipHeader=True, **options
    )
    for table, home in (("ours", None), ("theirs", datax_home)):
        postgresql.execute(f"create table {table} {TABLE}")
        outcome = jobs.run(
            jobs.job(reader, jobs.writer(postgresql, table), errors=9), datax_home=home
        )
        assert outcome.succeeded().figure("读写失败总数") == 2
    assert len(rows_of(postgresql, "ours")) == 51
    assert rows_of(postgresql, "ours") == rows_of(postgresql, "theirs")


@pytest.mark.parametrize("kind", ["text", "csv"])
def test_both_engines_write_the_same_bytes(postgresql, folder, datax_home, kind):
    postgresql.execute(f"create table src {TABLE}")
    awkward = ',"' if kind == "csv" else ""
    insert(
        postgresql,
        "src",
        [(1, f"名{awkward}a", "1.50", True, "2024-01-31 10:00:00"), (2, None, None, False, None)],
    )
    options = {
        "fileFormat": kind,
        "nullFormat": "\\N",
        "dateFormat": "yyyy/MM/dd HH",
        "header": list("abcde"),
    }
    for name, home in (("ours", None), ("theirs", datax_home)):
        writer = plugin(
            "txtfilewriter", path=str(folder.path), fileName=name, writeMode="append", **options
        )
        jobs.run(jobs.job(jobs.reader(postgresql, "src"), writer), datax_home=home).succeeded()
    ours, theirs = folder.contents().values()
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "table"), [("folder", "t.csv"), ("folder", "t.parquet"), ("sftp", "t.jsonl")]
)
def test_form_built_jobs_on_datax_lose_nothing(system, postgresql, datax_home, name, table):
    postgresql.execute(
        "create table src (id int, v text, flag boolean, at timestamp(6), n numeric(30,10))",
        "create table back (like src)",
    )
    texts = [None, "", " a ", "null", "\\N", 'b,"\r\n', "\\"]
    rows = [
        (n, v, [None, True, False][n % 3], "2024-01-31 10:00:00.123456", "1e-10")
        for n, v in enumerate(texts)
    ]
    insert(postgresql, "src", rows)
    copy(postgresql, "src", place := system(name), table, datax_home=datax_home).succeeded()
    copy(place, table, postgresql, "back", datax_home=datax_home).succeeded()
    assert rows_of(postgresql, "back") == rows_of(postgresql, "src")


def test_flags_and_short_floats_pass_through_datax(mariadb, folder, datax_home):
    mariadb.execute("create table src (id int, ratio float)")
    insert(mariadb, "src", [(1, 0.1)])
    copy(mariadb, "src", folder, "a.csv", datax_home=datax_home).succeeded()
    assert read_table(folder, "a.csv").clean == [("1", "0.1")]
    write_table(folder, "b.parquet", columns_of(flag=Kind.BOOLEAN), [("1",), ("0",)])
    copy(folder, "b.parquet", mariadb, "back", datax_home=datax_home).succeeded()
    assert rows_of(mariadb, "back") == [(0,), (1,)]


@pytest.mark.parametrize(
    ("bits", "padded"),
    [(32, "1.00000001E-01"), (32, "0.10000000149011612"), (64, "1.0000000000000001E-01")],
)
def test_a_staged_float_gets_its_shortest_text_back(bits, padded):
    with staged_target(columns_of(ratio=ColumnType(Kind.FLOAT, precision=bits))) as staging:
        write(staging.writer, [(padded,), ("NaN",), (None,)])
        assert read(staging.reader).clean == [("0.1",), ("NaN",), (None,)]


def test_datax_is_not_given_bytes_from_files(folder, tmp_path):
    write_table(folder, "a.csv", columns_of(photo=Kind.BINARY), [(b"text",)])
    with pytest.raises(SyncError, match="photo holds bytes; use the built-in engine"):
        copy(folder, "a.csv", folder, "b.csv", datax_home=tmp_path)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        *((name, "t.csv") for name in ("folder", "sftp", "ftp")),
        *(("hdfs", table) for table in ("t", "t.gz", "t.orc", "t.parquet")),
    ],
)
def test_the_builders_json_runs_on_stock_datax(system, postgresql, datax_home, name, table):
    place = system(name)
    postgresql.execute("create table src (id int, v text)", "create table back (v text, id int)")
    insert(postgresql, "src", [(1, "名字"), (2, "b c")])
    out = plan_for(postgresql, "src", table, write={"mode": Mode.REPLACE})
    with connector(postgresql) as database, connector(place) as files:
        if reason := datax_lacks(datax_home, files.plugin):
            pytest.skip(reason)
        jobs.run(job_json(database, files, out, portable=True), datax_home=datax_home).succeeded()
        result = read_table(place, table)
        assert result.clean == [("1", "名字"), ("2", "b c")]
        # DataX now reads what the built-in engine writes.
        copy(postgresql, "src", place, table, write={"mode": Mode.REPLACE}).succeeded()
        if name == "ftp":
            # DataX leaves wildcards to the FTP server, and this one has none.
            next(place.on_disk.iterdir()).rename(place.on_disk / table)
        columns = tuple(map(Selected, result.names[::-1]))
        back = plan_for(
            place, table, "back", read={"columns": columns}, write={"columns": ("v", "id")}
        )
        jobs.run(job_json(files, database, back, portable=True), datax_home=datax_home).succeeded()
    assert rows_of(postgresql, "back", "id, v") == rows_of(postgresql, "src")
