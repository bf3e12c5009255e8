"""Jobs that both engines accept give the same rows, and the builder's JSON runs on stock DataX."""

from itertools import product

import pytest

from engine.jobjson import job_json
from engine.plans import Mode, Origin, Selected, Transform
from tests.support import jobs
from tests.support.systems import connector, copy, insert, plan_for, rows_of

PAIRS = list(product(("mariadb", "postgresql"), repeat=2))


def make_table(database, name):
    stamp, blob = ("datetime(3)", "blob") if database.kind == "mysql" else ("timestamp(3)", "bytea")
    database.execute(
        f"create table {name} (id bigint primary key, v varchar(40), amount decimal(20,4), "
        f"ratio double precision, day date, at {stamp}, raw {blob}, label varchar(40))"
    )


@pytest.mark.parametrize(("origin", "destination"), PAIRS)
def test_both_engines_write_the_same_rows(system, datax_home, origin, destination):
    source, target = system(origin), system(destination)
    make_table(source, "src")
    # A listed difference: DataX's driver writes only whole seconds to MariaDB.
    step = int(destination != "mariadb")
    rows = [
        (
            n,
            f" 名\t{n}\\'😀 ",
            f"{n}.0625",
            n / 7,
            "2024-02-29",
            f"2024-01-01 10:00:00.{n * step:03}",
            bytes([n % 256]),
            None,
        )
        for n in range(900)
    ]
    insert(source, "src", [*rows, (-1, *[None] * 7)])
    columns = ["id", "v", "amount * 2", "ratio", "day", "at", "raw", "day"]
    reader = jobs.reader(source, "src", column=columns, where="id <> 5", splitPk="id")
    for table, home in (("ours", None), ("theirs", datax_home)):
        make_table(target, table)
        writer = jobs.writer(
            target,
            table,
            preSql=["insert into @table (id) values (-2)"],
            postSql=["delete from @table where id = 7"],
        )
        outcome = jobs.run(jobs.job(reader, writer, channels=3, errors=0), datax_home=home)
        assert outcome.succeeded().figure("读出记录总数") == 900
    assert rows_of(target, "ours") == rows_of(target, "theirs")


@pytest.mark.parametrize("mode", ["insert", "insert ignore", "replace", "update"])
def test_both_engines_agree_on_write_modes_and_rejects(mariadb, datax_home, mode):
    query = (
        "select 1, 'new' union all select 2, 'a' union all select 2, 'b' union all select 3, null"
    )
    results = []
    for table, home in (("ours", None), ("theirs", datax_home)):
        mariadb.execute(
            f"create table {table} (id int primary key, v text, w int default 0)",
            f"insert into {table} values (1, 'old', 9)",
        )
        writer = jobs.writer(mariadb, table, column=["id", "v"], writeMode=mode)
        document = jobs.job(jobs.reader(mariadb, query=[query]), writer, errors=5)
        rejected = jobs.run(document, datax_home=home).succeeded().figure("读写失败总数")
        results.append((rejected, rows_of(mariadb, table)))
    assert results[0] == results[1]


@pytest.mark.parametrize("mode", [mode for mode in Mode if mode is not Mode.MIRROR])
@pytest.mark.parametrize(("origin", "destination"), [PAIRS[1], PAIRS[2]])
def test_the_builders_json_runs_as_it_is(system, on_engine, origin, destination, mode):
    source, target = system(origin), system(destination)

    def sql(database, text):
        database.execute(text.replace('"', "`") if database.kind == "mysql" else text)

    sql(source, 'create table "订单 order" (id int primary key, "select" varchar(20))')
    sql(source, """insert into "订单 order" values (1, '13812345678'), (2, '13900000000')""")
    sql(target, 'create table "group by" (id int primary key, "电话" text, "a b" text, n int)')
    if mode is not Mode.APPEND:
        sql(target, """insert into "group by" values (1, 'old', 'old', 0)""")
    columns = (
        Selected("id"),
        Selected("select", transforms=(Transform("dx_replace", ("3", "4", "****")),)),
        Selected("it's \\ ${x}, 名", Origin.CONSTANT),
        Selected("id + 1 -- more", Origin.EXPRESSION),
    )
    plan = plan_for(
        source,
        "订单 order",
        "group by",
        read={"columns": columns, "where": "id < 9", "split_key": "id"},
        write={"columns": ("id", "电话", "a b", "n"), "mode": mode},
        channels=2,
        rows_per_second=1000,
        bytes_per_second=1 << 20,
    )
    with connector(source) as reader, connector(target) as writer:
        jobs.run(job_json(reader, writer, plan, portable=True), datax_home=on_engine).succeeded()
        assert len(writer.schemas()) == 1 or target.kind == "mysql"
    assert rows_of(target, "`group by`" if target.kind == "mysql" else '"group by"') == [
        (1, "138****5678", "it's \\ ${x}, 名", 2),
        (2, "139****0000", "it's \\ ${x}, 名", 3),
    ]


def test_the_builders_json_keeps_milliseconds_in_mariadb(postgresql, mariadb, datax_home):
    # So wide that DataX's own batch would have too many parameters for one statement.
    numbers = "".join(f", i + {n} n{n}" for n in range(40))
    postgresql.execute(
        "create table t as select i, date '2024-02-29' + i born, i / 7::float8 f, "
        "(timestamp '2024-01-01' + i * interval '1.001 s')::timestamp(3) at, "
        f"i / 8.0 d, '名😀' || i v{numbers} from generate_series(1, 2500) i"
    )
    copy(postgresql, "t", mariadb, "ours").succeeded()
    mariadb.execute("create table theirs like ours")
    with connector(postgresql) as reader, connector(mariadb) as writer:
        document = job_json(reader, writer, plan_for(postgresql, "t", "theirs"), portable=True)
    log = jobs.run(document, datax_home=datax_home).succeeded().log
    assert "placeholders" not in log
    assert rows_of(mariadb, "theirs") == rows_of(mariadb, "ours")
    assert rows_of(mariadb, "theirs", "at")[0][0].microsecond == 1000
