"""An SQL script is all or nothing, and stopping it stops the server's work."""

import subprocess

from engine.datax.jobfile import dump_job
from engine.jobjson import script_json
from tests.support import jobs
from tests.support.systems import connector, rows_of


def script(database, text, *, direct=False):
    system = connector(database)
    return script_json(system, system.statements(text), direct=direct)


def test_a_failed_script_changes_nothing(database):
    database.execute("create table t (v int)", "insert into t values (1)")
    text = "truncate table t; insert into t values (2), (3); -- two; rows\n"
    assert "Statement 3 of 3" in jobs.run(script(database, text + "select * from nowhere")).cause
    assert rows_of(database, "t") == [(1,)]
    assert "changed 2 rows" in jobs.run(script(database, text)).succeeded().log
    assert rows_of(database, "t") == [(2,), (3,)]


def test_a_statement_that_cannot_share_a_transaction_runs(postgresql):
    text = "create table t as select 1 v; vacuum analyze t; insert into t values (2)"
    assert "commits by itself" in jobs.run(script(postgresql, text)).succeeded().log
    assert rows_of(postgresql, "t") == [(1,), (2,)]


def test_a_stop_cancels_the_statement_on_the_server(server, tmp_path, wait_for):
    pause, running = {
        "mysql": ("select sleep(60)", "information_schema.processlist where info"),
        "postgresql": ("select pg_sleep(60)", "pg_stat_activity where state = 'active' and query"),
    }[server.kind]
    query = f"select 1 from {running} = '{pause}'"
    (tmp_path / "job.json").write_text(dump_job(script(server, pause)))
    with subprocess.Popen([*jobs.ENGINE, tmp_path / "job.json"], cwd=jobs.ROOT) as process:
        wait_for(lambda: server.execute(query))
        process.terminate()
    assert process.returncode == 143
    wait_for(lambda: not server.execute(query), seconds=4)


def test_the_log_shows_no_part_of_a_literal(sqlite):
    log = jobs.run(script(sqlite, f"select '{'hunter2' * 20}' as padded")).succeeded().log
    assert "hunter2" not in log


def test_a_script_that_ends_in_commit_is_still_all_or_nothing(postgresql):
    postgresql.execute("create table t as select 1 v")
    assert "2 of 3" in jobs.run(script(postgresql, "delete from t; oops; commit")).cause
    assert rows_of(postgresql, "t") == [(1,)]


def test_a_procedure_that_fails_after_giving_rows_fails_the_script(mariadb):
    mariadb.execute("create procedure report() begin select 1; delete from nowhere; end")
    assert "nowhere" in jobs.run(script(mariadb, "call report()", direct=True)).cause
