"""A run that fails, is killed or loses a connection leaves its target as it was."""

import re
import signal
import subprocess

import pytest

from engine.datax.jobfile import dump_job
from engine.plans import Mode
from tests.support import jobs, servers
from tests.support.systems import connector, copy, insert, rows_of

OLD_ROWS = 25_000  # enough to swap tables rather than delete
NEW = "select i, 'new' from generate_series(1, {}) i"


@pytest.fixture
def target(database):
    database.execute("create table dst (id int primary key, v varchar(9))")
    insert(database, "dst", [(n, "old") for n in range(OLD_ROWS)])
    return database


def is_untouched(database):
    return database.execute("select v, count(*) from dst group by v") == [("old", OLD_ROWS)]


def replacing(source, query, target, **parameter):
    writer = jobs.writer(target, "dst", **{"preSql": ["truncate table @table"], **parameter})
    return jobs.job(jobs.reader(source, query=query), writer)


def start(document, tmp_path, rate=20_000):
    document["job"]["setting"]["speed"]["record"] = rate
    document["core"] = {"container": {"job": {"reportInterval": 100}}}
    (tmp_path / "job.json").write_text(dump_job(document))
    command = [*jobs.ENGINE, str(tmp_path / "job.json")]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=jobs.ROOT)


def await_rows(process, rows):
    for line in process.stdout:
        if (total := re.search(r"Total (\d+) records", line)) and int(total[1]) >= rows:
            return
    pytest.fail("the job ended too soon")


def all_tables(database):
    with connector(database) as system:
        return sorted(system.all_tables("") if database.kind != "sqlite" else system.tables())


@pytest.mark.parametrize(
    ("query", "parameter", "cause"),
    [
        ("select i, 'new' form nowhere", {}, "syntax error"),
        (
            "select i + 0 / (i - 6000), 'new' from generate_series(1, 9000) i",
            {},
            "division by zero",
        ),
        (
            "select i, nullif(repeat('x', i / 600), '') from generate_series(1, 9000) i "
            "union all select 1, 'x'",
            {},
            "rejected",
        ),
        (NEW.format(9), {"postSql": ["select * from nowhere"]}, "postSql"),
        (NEW.format(9), {"preSql": ["delete from dst; commit", "oops"]}, "preSql"),
        (NEW.format(9), {"preSql": ["begin", "delete from dst", "end -- done", "oops"]}, "oops"),
        (NEW.format(9), {"postSql": ["rollback"]}, "ends the load's transaction"),
        (NEW.format(9), {"column": ["id"]}, "2 columns"),
        (NEW.format(0), {}, "allowEmpty"),
    ],
)
def test_a_failure_keeps_the_old_rows(postgresql, target, query, parameter, cause):
    assert cause in jobs.run(replacing(postgresql, query, target, **parameter)).cause
    assert is_untouched(target)
    assert all_tables(target) == ["dst"]


def test_a_job_may_allow_an_empty_replace(postgresql, target):
    jobs.run(replacing(postgresql, NEW.format(0), target, allowEmpty=True)).succeeded()
    assert rows_of(target, "dst") == []


def test_killing_the_engine_at_any_point_keeps_the_old_rows(postgresql, target, tmp_path, wait_for):
    document = replacing(postgresql, NEW.format(400_000), target)
    for rows, how in ((0, signal.SIGKILL), (3_000, signal.SIGTERM), (12_000, signal.SIGKILL)):
        with start(document, tmp_path) as process:
            await_rows(process, rows)
            process.send_signal(how)
            process.communicate()
        assert process.returncode == (143 if how == signal.SIGTERM else -signal.SIGKILL)
        assert is_untouched(target)
    # A killed run's staging is its own until the server has rolled its session back.
    with connector(target) as system:
        wait_for(lambda: all(system.claim(name) for name in all_tables(target) if name != "dst"))
    jobs.run(replacing(postgresql, NEW.format(5), target)).succeeded()
    assert rows_of(target, "dst") == [(n, "new") for n in range(1, 6)]
    assert all_tables(target) == ["dst"], "what the killed runs left is swept"


def test_killing_the_engine_during_post_sql_keeps_the_old_rows(postgresql, server, tmp_path):
    server.execute("create table dst (id int, v varchar(9))", "insert into dst values (1, 'old')")
    pause = "do sleep(2)" if server.kind == "mysql" else "select pg_sleep(2)"
    with start(replacing(postgresql, NEW.format(9), server, postSql=pause), tmp_path) as process:
        await_rows(process, 9)
        process.kill()
    assert rows_of(server, "dst") == [(1, "old")]


def cut_connections(database):
    if database.kind == "postgresql":
        database.execute(
            "select pg_terminate_backend(pid) from pg_stat_activity "
            "where datname = current_database() and pid <> pg_backend_pid()"
        )
        return
    with database.connect() as connection, connection.cursor() as cursor:
        cursor.execute(
            "select id from information_schema.processlist "
            "where db = database() and id <> connection_id() and command <> 'Quit'"
        )
        for (number,) in cursor.fetchall():
            cursor.execute(f"kill {number}")


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize("rows", [1, 8_000])
def test_a_cut_connection_keeps_the_old_rows(server, sqlite, tmp_path, side, rows):
    source, target = (server, sqlite) if side == "source" else (sqlite, server)
    source.execute("create table numbers (n int)")
    insert(source, "numbers", [(n,) for n in range(300)])
    target.execute("create table dst (id int, v text)", "insert into dst values (1, 'old')")
    # More than the sockets' buffers hold, so that the source is still sending when it is cut.
    query = f"select a.n, '{'x' * 500}' from numbers a, numbers b"
    with start(replacing(source, query, target), tmp_path) as process:
        await_rows(process, rows)
        cut_connections(server)
        log = process.communicate()[0]
    assert process.returncode == 1
    assert "another try may pass" in log
    assert rows_of(target, "dst") == [(1, "old")]


def test_a_failure_on_datax_keeps_the_old_rows(postgresql, mariadb, datax_home):
    mariadb.execute("create table dst (id int, v varchar(5))", "insert into dst values (1, 'old')")
    for value in ("(1 / (i - 6000))::text", "case i when 6000 then 'Thirteen long' end"):
        query = f"select i id, {value} v from generate_series(1, 9000) i"
        outcome = copy(
            postgresql,
            "",
            mariadb,
            "dst",
            read={"query": query},
            write={"mode": Mode.REPLACE},
            datax_home=datax_home,
        )
        assert outcome.code == 1
        assert rows_of(mariadb, "dst") == [(1, "old")]
        assert all_tables(mariadb) == ["dst"]
    assert "Row 6,000" in outcome.cause
    assert "column v" in outcome.cause


def test_live_staging_is_not_swept_and_dead_staging_is(server, wait_for):
    with connector(server) as live, connector(server) as dead, connector(server) as sweeper:
        names = [each.new_staging_name("").name for each in (live, dead)]
        server.execute(*(f"create table {name} (n int)" for name in names))
        dead.close()
        wait_for(lambda: sweeper.new_staging_name("") and all_tables(server) == names[:1])
        assert live.tables() == []


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
@pytest.mark.parametrize(
    "extra",
    [
        "create index by_v on dst (v)",
        "alter table dst add constraint sane check (id >= 0)",
        "alter table dst add constraint up foreign key (p) references parents (id)",
        "create trigger mark before insert on dst for each row set new.p = 1",
    ],
)
def test_replacing_in_mysql_keeps_all_that_hangs_on_the_table(postgresql, system, name, extra):
    target = system(name)
    target.execute(
        "create table parents (id int primary key)",
        "insert into parents values (1)",
        "create table dst (id int primary key, v varchar(9), p int)",
        "create view face as select * from dst",
        f"grant select on dst to {servers.USER}@'127.0.0.1'",
        extra,
    )
    insert(target, "dst", [(n, "old", 1) for n in range(OLD_ROWS)])
    facts = ("show create table dst", "show triggers", "show grants")
    before = [target.execute(fact) for fact in facts]
    jobs.run(replacing(postgresql, NEW.format(2), target, column=["id", "v"])).succeeded()
    assert rows_of(target, "face", "id, v") == [(1, "new"), (2, "new")]
    assert [target.execute(fact) for fact in facts] == before
    assert all_tables(target) == ["dst", "face", "parents"]


def test_mysql_ddl_in_pre_sql_does_not_commit_the_truncate(postgresql, mariadb):
    mariadb.execute("create table dst (id int, v varchar(2))", "insert into dst values (1, 'ok')")
    pre_sql = ["truncate dst", "alter table dst disable keys"]
    assert (
        "rejected" in jobs.run(replacing(postgresql, NEW.format(1), mariadb, preSql=pre_sql)).cause
    )
    pre_sql = ["drop table dst", "create table dst (id int, v text)"]
    assert (
        "directWrite"
        in jobs.run(replacing(postgresql, NEW.format(1), mariadb, preSql=pre_sql)).cause
    )
    assert rows_of(mariadb, "dst") == [(1, "ok")]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
def test_a_procedure_that_rolls_the_load_back_fails_the_job(postgresql, system, name):
    target = system(name)
    target.execute(
        "create table dst (id int, v text)",
        "insert into dst values (1, 'old')",
        "create procedure tidy() begin "
        "declare exit handler for sqlexception rollback; delete from nowhere; end",
    )
    outcome = jobs.run(replacing(postgresql, NEW.format(2), target, postSql="call tidy()"))
    assert "ends the load's transaction" in outcome.cause
    assert rows_of(target, "dst") == [(1, "old")]


def test_myisam_is_refused_until_direct_writes_are_chosen(postgresql, mariadb):
    mariadb.execute("create table dst (id int, v text) engine = MyISAM")
    assert "MyISAM" in jobs.run(replacing(postgresql, NEW.format(1), mariadb)).cause
    jobs.run(replacing(postgresql, NEW.format(1), mariadb, directWrite=True)).succeeded()
    assert rows_of(mariadb, "dst") == [(1, "new")]


def test_post_sql_that_cannot_share_the_transaction_runs_after_it(postgresql):
    postgresql.execute("create table dst (id int, v text)")
    jobs.run(
        replacing(postgresql, NEW.format(3), postgresql, postSql="vacuum analyze dst")
    ).succeeded()
    assert postgresql.execute("select reltuples from pg_class where relname = 'dst'") == [(3,)]


def test_channels_and_tables_see_one_state_of_the_source(server, sqlite, tmp_path):
    server.execute("create table a (id int primary key)", "create table b (id int primary key)")
    insert(server, "a", [(n,) for n in range(0, 6000)])
    sqlite.execute("create table dst (id int)")
    reader = jobs.reader(server, "a,b", splitPk="id")
    with start(jobs.job(reader, jobs.writer(sqlite, "dst"), channels=3), tmp_path, 6000) as process:
        await_rows(process, 1)
        server.execute("begin", "insert into b select id from a", "delete from a", "commit")
        process.communicate()
    assert process.returncode == 0
    assert rows_of(sqlite, "dst") == [(n,) for n in range(6000)]
