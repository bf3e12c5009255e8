"""SQL steps."""

import re
from datetime import UTC, datetime

import pytest

from jobs.raw_json.masks import MASK
from runs.models import Run
from tests.support import servers
from tests.support.dashboard import log_of
from tests.support.systems import rows_of


def test_a_step_runs_after_its_parent_with_its_parameters_and_date(make_job, run_job, warehouse):
    script = """
        create table totals (day text, label text, orders int); -- a comment; with a semicolon
        insert into totals select '${date}', '${label}', count(*) from orders;
    """
    load = make_job()
    step = make_job(script=script, parameters={"label": "a; b"}, after=[load.name])
    run_job(load, scheduled_for=datetime(2025, 1, 2, 12, tzinfo=UTC))
    run = step.runs.get()
    assert (run.status, run.trigger, run.rows_written) == ("succeeded", "parent", 1)
    assert rows_of(warehouse, "totals") == [("2025-01-02", "a; b", 3)]
    assert "Statement 2 of 2" in log_of(run)


def test_a_mistake_is_named_undone_and_not_retried(make_job, run_job, postgresql):
    postgresql.execute("create table t (id int)")
    run = run_job(make_job(target=postgresql, script="insert into t values (1); selct 2"))
    assert (run.status, Run.objects.count(), rows_of(postgresql, "t")) == ("failed", 1, [])
    assert "tatement 2" in run.cause
    assert "selct" in run.cause
    assert "s3cr3t" not in log_of(run) + run.tables.get().job_json


def test_a_step_whose_server_is_down_is_retried(make_job, run_job):
    away = servers.Database("postgresql", servers.free_port(), "shop")
    run = run_job(make_job(target=away, script="select 1"))
    assert (run.status, Run.objects.get(retry_of=run).status) == ("failed", "queued")


def test_a_script_of_comments_is_no_success(make_job, run_job):
    assert run_job(make_job(script="-- to do")).cause == "The script has no statement."


@pytest.fixture(params=["mariadb", "postgresql"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("script", "written"),
    [
        ("insert into t values (1); selct 2", 0),
        ("insert into t values (1); commit; selct 2", None),
    ],
)
def test_only_a_step_that_may_have_changed_rows_says_so(
    make_job, run_job, signed_in, server, script, written
):
    server.execute("create table t (id int)")
    run = run_job(make_job(target=server, script=script))
    assert (run.status, run.rows_written) == ("failed", written)
    page = signed_in.get(run.get_absolute_url()).text
    assert ("not known how many rows" in page) == bool(rows_of(server, "t"))


@pytest.mark.parametrize(
    "change", ["insert into old values (1)", "call fill()", "create table u select 1 id"]
)
def test_what_mysql_cannot_undo_is_not_called_undone(make_job, run_job, mariadb, change):
    mariadb.execute(
        "create table old (id int) engine MyISAM",
        "create table t (id int)",
        "create procedure fill() begin insert into t values (1); commit; end",
    )
    assert run_job(make_job(target=mariadb, script=f"{change}; selct 2")).rows_written is None


def test_delimiter_works_as_in_the_mysql_client(make_job, run_job, mariadb):
    script = """
        create table t (id int,
        delimiter text);
        -- The procedure
        DELIMITER //
        drop procedure if exists fill //
        create procedure fill() begin
          if true then insert into t values (1, '//'); end if; /* // */
          insert into t values (2, 'a;b');
        end//
        delimiter $$
        call fill()$$ insert into t values (3, '$$'); insert into t values (4, '')$$
        DELIMITER ;
        insert into t values (5, '
        delimiter //');
    """
    run = run_job(make_job(target=mariadb, script=script))
    assert run.status == "succeeded", run.cause
    texts = [text.strip() for _id, text in rows_of(mariadb, "t")]
    assert texts == ["//", "a;b", "$$", "", "delimiter //"]


def test_the_log_has_whole_statements_and_the_servers_notices(make_job, run_job, server):
    long = f"select '{'word ' * 30}' as first,\n'${{password}}' as last"
    script = f"drop table if exists nowhere; {long}"
    job = make_job(target=server, script=script, parameters={"password": "hunter2hunter2"})
    log = log_of(run_job(job))
    assert long.replace("${password}", MASK) in log
    assert len(re.findall("The server says: .*nowhere", log)) == 1
