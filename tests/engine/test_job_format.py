"""Jobs as people write them for DataX, and the command line."""

import json
import os
import pty
import re
import subprocess
import time

import pytest

from engine.cli import execute, parse_parameters
from engine.datax.jobfile import dump_job, parse_job
from engine.errors import SyncError
from engine.plans import Mode, WritePlan
from engine.schema import TableName
from tests.support import jobs, servers
from tests.support.systems import connector, insert, rows_of


@pytest.fixture
def shop(sqlite):
    sqlite.execute(
        "create table src (id int, v text)",
        "insert into src values (1, 'a'), (2, 'b'), (3, 'c')",
        "create table dst (id int, v text)",
    )
    return sqlite


def plain_job(shop, **writer):
    return jobs.job(jobs.reader(shop, "src"), jobs.writer(shop, "dst", **writer))


def test_json_as_people_write_it(shop):
    text = f"""\ufeff{{ // copies ${{nothing}}, it's a comment
      job: {{content: [{{
        reader: {{name: 'sqlitereader', parameter: {{password: "", column: "*", fetchSize: "10",
          where: "id >= ${{low}}
                  and v <> '$price';",
          connection: [{{table: "src", jdbcUrl: "{shop.jdbc_url}"}},],
        }}}},
        writer: {{name: "sqlitewriter", parameter: {{column: ["ID, `v`"], batchSize: ${{low}},
          connection: {{table: ["dst"], jdbcUrl: ["{shop.jdbc_url}"]}}}}}},
      }}]}}
    }}"""
    arguments = ("--jvm", "-Xms1g -Xmx1g", "-m", "standalone", "--jobid", "7", "-p", "-Dlow=2")
    outcome = jobs.run(text, *arguments).succeeded()
    assert rows_of(shop, "dst") == [(2, "b"), (3, "c")]
    assert outcome.figure("读出记录总数") == 2
    assert "Total 2 records, 4 bytes | Speed" in outcome.log
    assert "${low} has no value" in jobs.run(text).cause


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("-Da=1 -Db=2", {"a": "1", "b": "2"}),
        ("-Dat='2020-09-01 00:00:00' -Db=", {"at": "2020-09-01 00:00:00", "b": ""}),
        ("-Dat=2020-09-01 00:00:00", {"at": "2020-09-01 00:00:00"}),
        ("-Dwho=O'Brien -Dx=$(reboot)", {"who": "O'Brien", "x": "$(reboot)"}),
        ('-Dq="a -Db"', {"q": "a -Db"}),
    ],
)
def test_parameters(text, values):
    assert parse_parameters(text) == values


def test_a_value_stays_text_and_one_name_does_not_corrupt_another():
    values = {"a": 'x", "b": "\\', "ab": "${a}"}
    assert parse_job('{"k": "$a|$ab|$abc"}', values) == {"k": 'x", "b": "\\|${a}|$abc'}
    assert parse_job(dump_job({"password": servers.PASSWORD}), {}) == {"password": servers.PASSWORD}


def test_a_comma_may_be_missing_after_a_closing_bracket():
    text = '{"a": {} // note\n "b": ["]\'"] "c": 1}'
    assert parse_job(text) == {"a": {}, "b": ["]'"], "c": 1}


@pytest.mark.parametrize(
    ("text", "line"),
    [('{\n"password": "hunter2"\n"b": 1}', 3), ('{"a": "x\ny",\n"b": ]}', 3), ('{\n"a": [1,\n', 2)],
)
def test_broken_json_is_reported_by_line_and_without_its_text(text, line):
    with pytest.raises(SyncError, match=f"line {line}") as caught:
        parse_job(text)
    assert "hunter2" not in str(caught.value)


def _content(document):
    return document["job"]["content"][0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda j: _content(j)["writer"].update(preSql=["delete from dst"]),
            "put preSql in the writer's parameter",
        ),
        (lambda j: _content(j)["writer"].update(writeMode="update"), "put writeMode in"),
        (lambda j: _content(j)["writer"]["parameter"].update(presql=["x"]), "did you mean preSql"),
        (lambda j: _content(j)["writer"]["parameter"].update(writeMode="upsert"), "must be insert"),
        (lambda j: _content(j)["reader"]["parameter"].update(wehre="id = 1"), "did you mean where"),
        (
            lambda j: _content(j)["reader"]["parameter"].update(querySql="select 1"),
            "parameter.connection",
        ),
        (
            lambda j: _content(j)["reader"]["parameter"]["connection"][0].update(where="0"),
            "reader's parameter",
        ),
        (
            lambda j: _content(j)["reader"]["parameter"].update(mandatoryEncoding="gbk"),
            "DATAX_HOME",
        ),
        (lambda j: _content(j)["reader"].update(name="odpsreader"), "'odpsreader'.*DATAX_HOME"),
        (
            lambda j: _content(j).update(transformer=[{"name": "dx_groovy"}]),
            "dx_groovy.*DATAX_HOME",
        ),
        (lambda j: j["job"].update(errorLimit={"record": 5}), "job.setting"),
        (lambda j: j["job"]["setting"].update(errorLimit={"percentage": 5}), "fraction"),
        (lambda j: j["job"]["content"].append({}), "2 entries"),
    ],
)
def test_what_would_change_the_result_is_never_ignored(shop, spoil, cause):
    document = plain_job(shop)
    spoil(document)
    assert re.search(cause, jobs.run(document).cause)
    assert rows_of(shop, "dst") == []


def test_exit_codes_and_templates(capsys):
    assert execute([]) == execute(["a.json", "b.json"]) == 255
    assert execute(["no-such-job.json"]) == 1
    with pytest.raises(SystemExit, match="2"):
        execute(["--nonsense", "a.json"])
    capsys.readouterr()
    assert execute(["-r", "mysqlreader", "-w", "txtfilewriter"]) == 0
    template = json.loads(capsys.readouterr().out)
    assert _content(template)["reader"]["parameter"]["connection"][0]["jdbcUrl"]
    assert "fileName" in _content(template)["writer"]["parameter"]


@pytest.mark.parametrize("url", ["http://me:hunter2@127.0.0.1/job", "http://127.0.0.1:x/?hunter2"])
def test_a_bad_job_url_is_refused_without_showing_its_secret(capsys, url):
    assert execute([url]) == 1
    log = capsys.readouterr().out
    assert "The job's URL" in log
    assert "hunter2" not in log


def test_rejected_rows_that_cannot_be_saved_fail_the_job_plainly(shop, tmp_path):
    shop.execute("create unique index k on dst (id)", "insert into dst values (1, 'old')")
    document = jobs.job(jobs.reader(shop, "src"), jobs.writer(shop, "dst"), errors=1)
    outcome = jobs.run(document, "--rejects", str(tmp_path / "nowhere" / "rejects"))
    assert outcome.cause.startswith("The rejected rows cannot be saved")


def test_a_dry_run_checks_and_writes_nothing(shop):
    document = plain_job(shop, preSql="delete from src")
    document["job"]["setting"]["dryRun"] = "true"
    jobs.run(document).succeeded()
    assert (len(rows_of(shop, "src")), rows_of(shop, "dst")) == (3, [])
    _content(document)["writer"]["parameter"]["column"] = ["id", "nope"]
    assert "no column nope" in jobs.run(document).cause


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ({}, 1),
        ({"record": 1}, 0),
        ({"percentage": 0.4}, 0),
        ({"percentage": 0.3}, 1),
        ({"record": 0, "percentage": 1}, 1),
    ],
)
def test_error_limits(shop, limit, code):
    shop.execute("drop table dst", "create table dst (id int check (id <> 2), v text)")
    document = plain_job(shop)
    document["job"]["setting"]["errorLimit"] = limit
    assert jobs.run(document).code == code
    assert len(rows_of(shop, "dst")) == (0 if code else 2)


def test_table_ranges_connections_and_failover(server):
    server.execute(
        *(f"create table t_{n:02} as select {n} id" for n in range(8, 12)),
        *(f"create table u_{n} (id int, k varchar(9))" for n in range(5)),
    )
    dead = server.jdbc_url.replace(str(server.port), str(servers.free_port()))
    connections = [
        {"jdbcUrl": [dead, server.jdbc_url], "table": ["t_[08-10]"]},
        {"jdbcUrl": [server.jdbc_url], "table": ["t_11"]},
    ]
    reader = jobs.reader(server, "-", column=["id * 2", "'k'"], connection=connections)
    jobs.run(jobs.job(reader, jobs.writer(server, "u_4"), channels=3)).succeeded()
    assert rows_of(server, "u_4") == [(n, "k") for n in (16, 18, 20, 22)]
    writer = jobs.writer(server, "u_[0-3]", postSql="update @table set k = '@table'")
    jobs.run(jobs.job(reader, writer, channels=3)).succeeded()
    assert [rows_of(server, f"u_{n}") for n in range(4)] == [
        [(16 + 2 * n, f"u_{n}")] for n in range(4)
    ]
    assert "pair off" in jobs.run(jobs.job(reader, jobs.writer(server, "u_[0-1]"))).cause


def test_session_sql_runs_on_both_sides(postgresql, mariadb):
    mariadb.execute("create table dst (v text, w text)")
    reader = jobs.reader(
        postgresql, query="select current_setting('my.v')", session="set my.v = 'read'"
    )
    writer = jobs.writer(
        mariadb, "dst", column="v", session="set @w = 'written'", postSql="update dst set w = @w"
    )
    jobs.run(jobs.job(reader, writer)).succeeded()
    assert rows_of(mariadb, "dst") == [("read", "written")]


@pytest.mark.parametrize("key", ["n", "code"])
def test_a_split_key_gives_each_row_once(server, sqlite, key):
    """The text key has a case-insensitive collation in MySQL, and the number has NULLs and gaps."""
    server.execute("create table src (id int, n bigint, code varchar(9))")
    numbers = [None, -(2**63), 2**63 - 1, *range(897)]
    insert(server, "src", [(i, n, f"{'aBcDeZ'[i % 6]}{i}") for i, n in enumerate(numbers)])
    sqlite.execute("create table dst (id int)")
    reader = jobs.reader(server, "src", column=["id"], splitPk=key, where="id >= 0 or id is null")
    jobs.run(jobs.job(reader, jobs.writer(sqlite, "dst"), channels=4)).succeeded()
    assert rows_of(sqlite, "dst") == [(n,) for n in range(900)]


def test_a_mysql_query_with_floats_keeps_its_order_and_its_repeated_names(mariadb, sqlite):
    mariadb.execute(
        "create table t (id int, f float)", "insert into t values (1, 1.2345678), (2, 2)"
    )
    sqlite.execute("create table dst (a int, b int, f text)")
    reader = jobs.reader(mariadb, query="select id, id, f from t order by abs(id) desc; -- done")
    jobs.run(jobs.job(reader, jobs.writer(sqlite, "dst"))).succeeded()
    assert sqlite.execute("select * from dst") == [(2, 2, "2"), (1, 1, "1.2345678")]


def test_the_jobs_date_formats_apply_between_text_and_times(postgresql):
    postgresql.execute("create table dst (a text, b date, c timestamp)")
    query = "select timestamp '2024-01-31 10:00', '05.02.2024', '2024-02-05 01:02:03'"
    formats = {"datetimeFormat": "yyyyMMddHHmm", "extraFormats": ["dd.MM.yyyy"]}
    reader, writer = jobs.reader(postgresql, query=query), jobs.writer(postgresql, "dst")
    jobs.run(jobs.job(reader, writer, common={"column": formats})).succeeded()
    found = rows_of(postgresql, "dst", "a, b::text, c::text")
    assert found == [("202401311000", "2024-02-05", "2024-02-05 01:02:03")]


@pytest.mark.parametrize("speed", [{"record": 500}, {"byte": 3000}])
def test_a_rate_limit_needs_no_core_block(shop, speed):
    insert(shop, "src", [(n, "abc") for n in range(100, 350)])
    document = plain_job(shop)
    document["job"]["setting"]["speed"] = speed
    started = time.monotonic()
    jobs.run(document).succeeded()
    # Only the least time is certain; the benchmark measures how close the rate comes.
    assert time.monotonic() - started >= 0.5
    assert len(rows_of(shop, "dst")) == 253


def test_a_terminal_gets_a_progress_bar(shop, tmp_path):
    document = plain_job(shop)
    document["job"]["setting"]["speed"] = {"record": 6}
    (tmp_path / "job.json").write_text(dump_job(document))
    screen, terminal = pty.openpty()
    subprocess.run(
        [*jobs.ENGINE, tmp_path / "job.json"], stdout=terminal, cwd=jobs.ROOT, check=True
    )
    assert "░" in os.read(screen, 4000).decode(errors="replace")
    os.close(screen)
    os.close(terminal)


def test_a_replace_is_sql_only_for_datax(sqlite):
    plan = WritePlan(TableName("t"), ("id",), Mode.REPLACE)
    with connector(sqlite) as target:
        own, portable = (target.writer_json(plan, portable=p)["parameter"] for p in (False, True))
    assert (own["writeMode"], own.get("preSql")) == ("truncate", None)
    assert (portable.get("writeMode"), portable["preSql"]) == (None, ["TRUNCATE TABLE `t`"])


@pytest.mark.parametrize("name", ["postgresql", "mariadb"])
def test_datax_refuses_the_engines_replace_and_does_not_append(system, datax_home, name):
    database = system(name)
    database.execute("create table t (id int)", "insert into t values (1)")
    writer = jobs.writer(database, "t", writeMode="truncate")
    outcome = jobs.run(jobs.job(jobs.reader(database, "t"), writer), datax_home=datax_home)
    assert outcome.code and "writeMode" in outcome.log.rpartition("经DataX智能分析")[2]
    assert database.execute("select id from t") == [(1,)]
