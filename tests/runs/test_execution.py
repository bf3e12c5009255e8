"""Runs through the worker's own code and a real subprocess."""

import csv
import json
import tempfile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from datasources.serializers import DatasourceSerializer
from engine.errors import SyncError
from jobs.serializers.job import JobSerializer
from runs import actions
from runs.execution.dispatch import execute
from runs.history.rejects import rejects_csv
from runs.models import LogChunk, Run, Trigger
from runs.queue.claims import claim
from tests.support import jobs, servers
from tests.support.dashboard import log_of, saved
from tests.support.systems import insert, rows_of


@pytest.fixture
def people(mariadb):
    mariadb.execute("create table people (id int primary key, name varchar(20))")
    insert(mariadb, "people", [(1, "Ann"), (2, "=Bartholomew"), (3, None)])
    return mariadb


def test_a_run_copies_the_rows_and_keeps_a_record_with_no_secret(
    make_job, run_job, people, postgresql, engine
):
    run = run_job(make_job(people, postgresql, ["people"], engine=engine))
    assert (run.status, run.exit_code, run.engine, run.worker) == ("succeeded", 0, engine, "test")
    assert (run.rows_read, run.rows_written, run.rows_rejected, run.progress) == (3, 3, 0, 1)
    assert min(run.bytes_read, run.bytes_per_second, run.job_version) > 0
    assert run.queued_at < run.started_at < run.finished_at
    assert rows_of(postgresql, "people") == rows_of(people, "people")
    table = run.tables.get()
    reader = json.loads(table.job_json)["job"]["content"][0]["reader"]
    assert reader["parameter"]["password"] == "******"
    assert "s3cr3t" not in log_of(run) + table.job_json + table.publish_json


def test_a_rejected_row_fails_the_run_unless_the_job_allows_it(
    make_job, run_job, people, postgresql, engine
):
    postgresql.execute("create table people (id int primary key, name varchar(5))")
    job = make_job(people, postgresql, ["people"], engine=engine)
    run = run_job(job)
    assert (run.status, run.rows_written, rows_of(postgresql, "people")) == ("failed", 0, [])
    assert "rejected at column name: its value" in run.cause
    assert "Bartholomew" not in run.cause + log_of(run)
    run = run_job(saved(JobSerializer(job, data={"name": job.name, "error_limit": 1})))
    assert (run.status, run.rows_written, run.rows_rejected) == ("with_rejects", 2, 1)
    heading, row = csv.reader(rejects_csv(run.tables.get()))
    assert (heading[-2:], row[2], row[-2:]) == (["id", "name"], "name", ["2", "'=Bartholomew"])


def test_a_new_column_is_reported_or_added_and_a_vanished_one_fails_the_run(
    make_job, run_job, shop, warehouse
):
    job = make_job()
    run_job(job)
    shop.execute("alter table orders add column note text default 'new'")
    assert (run_job(job).status, job.tables.get().new_columns) == ("succeeded", ["note"])
    run_job(saved(JobSerializer(job, data={"name": job.name, "add_new_columns": True})))
    assert rows_of(warehouse, "orders", "note") == [("new",)] * 3
    shop.execute("alter table orders drop column item")
    assert "The source has no column item" in run_job(job).cause


def test_one_failure_does_not_stop_the_rest_and_only_it_is_retried(
    make_job, run_job, work, shop, warehouse
):
    run = run_job(make_job(tables=[{"source_table": "late"}, {"source_table": "orders"}]))
    failed, copied = run.tables.all()
    assert (run.status, failed.status, copied.status) == ("failed", "failed", "succeeded")
    assert run.cause.startswith("1 of 2 tables failed, first late → late: The table late")
    assert "Starting orders" in log_of(run)[copied.log_start : copied.log_end].splitlines()[0]
    shop.execute("create table late (id integer primary key)")
    actions.retry_failed(run)
    (retry,) = work()
    assert (retry.status, retry.tables.get().name) == ("succeeded", "late → late")
    assert len(rows_of(warehouse, "orders")) == 3
    with pytest.raises(SyncError, match=f"tried again in run {retry.pk}"):
        actions.retry_failed(run)


def test_a_server_that_is_down_is_named_and_tried_again(make_job, run_job):
    away = servers.Database("postgresql", servers.free_port(), "shop")
    job = make_job(away, tables=["a", "b", "c"])
    run = run_job(job)
    assert {table.cause.split(":")[0] for table in run.tables.all()} == {job.source.name}
    assert (run.status, Run.objects.get(retry_of=run).status) == ("failed", "queued")


def test_a_job_uses_its_datasources_new_password(make_job, run_job, people):
    job = make_job(people, tables=["people"])
    for password, status in (("wrong", "failed"), (servers.PASSWORD, "succeeded")):
        data = {"name": job.source.name, "settings": {"password": password}}
        saved(DatasourceSerializer(job.source, data=data))
        assert run_job(job).status == status


def test_a_parameter_arrives_as_it_is_given(make_stream, run_job, engine):
    job = make_stream("<${when}>", parameters={"when": "never"}, engine=engine)
    text = "2020-09-01 00:00:00 'x' \"y\" $(echo z) ${other}"
    assert f"\n<{text}>\n" in log_of(run_job(job, {"when": text}))
    with pytest.raises(SyncError, match="has no parameter typo"):
        run_job(job, {"typo": "1"})
    with pytest.raises(SyncError, match="has no default"):
        run_job(make_stream("${when}"))


def test_a_secret_parameter_is_masked_wherever_it_shows(make_stream, run_job):
    run = run_job(make_stream("<${api_token}>"), {"api_token": "t0p-s3cret"})
    assert "<******>" in log_of(run)
    assert "t0p-s3cret" not in str([*Run.objects.values(), *run.tables.values(), log_of(run)])


def test_a_raw_job_runs_with_its_sealed_password_and_loses_no_row_in_silence(
    make_job, run_job, people, engine
):
    people.execute("create table short (id int, name varchar(5))")
    text = jobs.dump_job(jobs.job(jobs.reader(people, "people"), jobs.writer(people, "short")))
    job = make_job(raw_json=text, engine=engine)
    assert "s3cr3t" not in job.spec.raw_json
    run = run_job(job)
    assert (run.status, run.rows_rejected) == ("failed", 1)
    assert run.rows_written == (None if engine == "datax" else 0)


def test_a_raw_jobs_wrong_password_is_found_before_datax_starts(
    make_job, run_job, people, settings, datax_home
):
    settings.DATAX_HOME = str(datax_home)
    document = jobs.job(jobs.reader(people, "people", password="wrong"), {"name": "streamwriter"})
    run = run_job(make_job(raw_json=json.dumps(document), engine="datax"))
    assert (run.status, run.exit_code) == ("failed", None)
    assert "password" in run.cause


def test_a_worker_with_no_datax_says_so(make_stream, run_job):
    assert "set DATAX_HOME" in run_job(make_stream(engine="datax")).cause


def test_a_worker_that_cannot_write_the_job_file_says_why(make_stream, run_job, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", __file__)
    run = run_job(make_stream())
    assert (run.cause, run.transient) == (
        "The worker could not start the engine: Not a directory.",
        True,
    )


def test_a_run_with_nothing_new_is_cheap(make_job, run_job):
    job = make_job(tables=[{"source_table": "orders", "cursor": "id"}])
    assert run_job(job).rows_written == 3
    actions.queue_run(job, {}, Trigger.API)
    with CaptureQueriesContext(connection) as queries:
        execute(claim("test"))
    run = Run.objects.latest("pk")
    assert (run.status, run.quiet, run.tables.count()) == ("unchanged", True, 0)
    assert not LogChunk.objects.filter(run=run).exists()
    assert len(queries) <= 25, [query["sql"][:90] for query in queries]


def test_each_table_says_whether_it_had_anything_new(make_job, run_job, shop):
    shop.execute(*(f"create table {name} (id integer primary key)" for name in "ab"))
    tables = [{"source_table": name, "cursor": "id"} for name in ("a", "orders", "b")]
    job = make_job(tables=tables)
    run_job(job)
    shop.execute("insert into orders (id) values (4)")
    run = run_job(job)
    assert (run.status, run.rows_written) == ("succeeded", 1)
    assert [table.status for table in run.tables.all()] == ["unchanged", "succeeded", "unchanged"]


def test_a_printed_row_is_never_taken_for_the_engines_own_word(make_stream, run_job):
    prefix = "2025-01-01 00:00:00.000 [job-0]"
    run = run_job(make_stream(f"{prefix} ERROR Engine - 脏数据: ", rows=2))
    assert (run.status, run.rows_written, run.rows_rejected) == ("succeeded", 2, 0)


def test_only_a_save_of_its_tables_accepts_that_a_column_has_vanished(make_job, run_job, shop):
    job = make_job(tables=[table := {"source_table": "orders", "mode": "replace"}])
    run_job(job)
    shop.execute("alter table orders drop column item")
    job = saved(JobSerializer(job, data={"name": job.name, "description": "nightly"}))
    assert "The source has no column item" in run_job(job).cause
    job = saved(JobSerializer(job, data={"name": job.name, "tables": [table]}))
    assert run_job(job).status == "succeeded"
