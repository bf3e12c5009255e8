"""Windows of ${start_time} and ${start_id}: late commits, and crashes in the commit."""

import json
from datetime import UTC, datetime

import pytest

from jobs.serializers.entries import current_settings
from runs.models import Status
from runs.scheduling.windows import reset_window
from tests.support import jobs
from tests.support.dashboard import edit, log_of
from tests.watermarks.support import add_events, ids, is_equal, refusing

BY_TIME = "at >= '${start_time}' and at < '${end_time}'"
BY_ID = "id > ${start_id} and id <= ${end_id}"
OPTIONS = {"time_format": "yyyy-MM-dd HH:mm:ss", "id_query": "select max(id) from src"}

appends = pytest.mark.parametrize("mode", ["append"])


def hour(number):
    return datetime(2024, 1, 1, number, 30, tzinfo=UTC)


def options_for(where):
    name = "id_query" if "_id" in where else "time_format"
    return {name: OPTIONS[name]}


@pytest.fixture(autouse=True)
def in_utc(settings):
    settings.TIME_ZONE = "UTC"


@pytest.fixture
def make_windows(events, make_datasource, make_job, mode):
    """A job that copies `events` by that filter, in one of four forms."""

    def make(form, where, **options):
        options |= options_for(where)
        query = f"select * from src where {where}"
        if form in ("table", "query"):
            read = {"query": query} if form == "query" else {"source_table": "src", "where": where}
            table = read | {"target_table": "dst", "mode": mode}
            return make_job(events, events, [table], **options)
        account = {name: events.settings[name] for name in ("username", "password")}
        account["column"] = ["id", "at", "v"]
        read = {"querySql": [query]} if form == "querySql" else {"table": ["src"]}
        reading = {"connection": [read | {"jdbcUrl": [events.jdbc_url]}]}
        reading |= {"where": where} if form == "where" else {}
        writing = {"connection": [{"jdbcUrl": events.jdbc_url, "table": ["dst"]}]}
        writing |= {"writeMode": "update(id)"} if mode == "upsert" else {}
        document = jobs.job(
            {"name": "postgresqlreader", "parameter": account | reading},
            {"name": "postgresqlwriter", "parameter": account | writing},
        )
        if "id_query" in options:
            options["id_source"] = make_datasource(events).name
        return make_job(raw_json=json.dumps(document), **options)

    return make


@pytest.mark.parametrize(
    ("mode", "form", "where"),
    [
        ("append", "table", BY_TIME),
        ("append", "query", BY_ID),
        ("append", "where", BY_ID),
        ("append", "querySql", BY_TIME),
        ("upsert", "table", BY_ID),
        ("upsert", "query", "at >= '${start_time}'"),
        ("upsert", "where", BY_TIME),
    ],
)
def test_a_row_that_commits_after_its_window_arrives_once(
    events, make_windows, run_job, form, where
):
    job = make_windows(form, where)
    events.execute("delete from src where id = 3 or id > 10")
    run_job(job, scheduled_for=hour(10))
    for number in (11, 12, 13):
        add_events(events, number, number)
        run_job(job, scheduled_for=hour(number))
    add_events(events, 3, 3)
    run = run_job(job, scheduled_for=hour(14))
    assert is_equal(events)
    assert "committed late" in log_of(run)
    assert not run_job(job, scheduled_for=hour(15)).rows_written


@appends
def test_a_late_row_is_found_whatever_other_tables_the_job_has(events, make_windows, run_job):
    job = make_windows("table", BY_ID)
    events.execute("delete from src where id = 3", "create table other (id int)")
    run_job(job)
    edit(
        job,
        tables=[*current_settings(job)["tables"], {"source_table": "other", "target_table": "o"}],
    )
    add_events(events, 3, 3)
    run_job(job)
    assert is_equal(events)


@appends
@pytest.mark.parametrize("engine", ["datax"], indirect=True)
def test_datax_reads_a_late_row_too(events, make_windows, run_job, engine):
    job = make_windows("where", BY_ID, engine=engine)
    events.execute("delete from src where id = 3")
    run_job(job)
    add_events(events, 3, 3)
    assert (run_job(job).rows_written, is_equal(events)) == (1, True)


@appends
@pytest.mark.parametrize("form", ["table", "query"])
def test_edits_and_pruning_in_past_windows_are_no_fault(events, make_windows, run_job, form):
    job = make_windows(form, BY_ID)
    run_job(job)
    for change in ("update src set v = 'edited' where id = 9", "delete from src where id < 5"):
        events.execute(change)
        assert run_job(job).status == Status.UNCHANGED


@appends
def test_late_rows_that_cannot_be_told_apart_fail_the_run(events, make_windows, run_job):
    events.execute("alter table src drop constraint src_pkey")
    job = make_windows("table", BY_ID)
    run_job(job)
    add_events(events, 3, 3)
    assert "in the windows from 0, and cannot be told" in run_job(job).cause
    events.execute("truncate dst")
    reset_window(job, last_id=0)
    assert (run_job(job).rows_written, is_equal(events)) == (21, True)


@appends
@pytest.mark.parametrize("form", ["table", "where"])
def test_a_window_that_is_committed_in_a_crash_is_not_appended_again(
    events, make_windows, run_job, api, form
):
    job = make_windows(form, BY_ID)
    run_job(job)
    add_events(events, 21, 22)
    with refusing("increments_loadrecord", "outcome = 'published'"):
        assert run_job(job).status == Status.FAILED
    address = f"/api/jobs/{job.pk}/window/"
    (shown,) = api.get(address).json()
    add_events(events, 23, 23)
    if form == "where":
        # A raw job leaves no receipt.
        assert "next window to 22. If not" in run_job(job).cause
        api.put(address, {"last_id": 22}, format="json")
    assert (run_job(job).rows_written, is_equal(events)) == (1, True)
    assert shown["is_in_doubt"]


@appends
@pytest.mark.parametrize("form", ["table", "where"])
def test_a_commit_that_is_refused_leaves_no_doubt(events, make_windows, run_job, form):
    job = make_windows(form, BY_ID)
    events.execute("alter table dst add unique (v) initially deferred", "update src set v = 'a'")
    assert run_job(job).status == Status.FAILED
    events.execute("update src set v = id")
    assert run_job(job).rows_written == 20


def test_one_tables_window_is_moved_alone_and_never_past_the_source(
    make_job, run_job, shop, api, signed_in
):
    tables = [{"source_table": "orders", "target_table": each, "where": BY_ID} for each in "ab"]
    job = make_job(tables=tables, id_query="select max(id) from orders")
    run_job(job)
    address, second = f"/api/jobs/{job.pk}/window/", job.tables.last().pk
    assert "which is 3." in api.put(address, {"last_id": 30}, format="json").text
    assert "has not come" in api.put(address, {"time": "2072-01-01T00:00Z"}, format="json").text
    signed_in.post(f"/jobs/{job.pk}/window/", {"mapping": second, "last_id": "1"})
    assert sorted(mark["last_id"] for mark in api.get(address).json()) == [1, 3]


@pytest.mark.parametrize("mode", ["upsert"])
def test_two_windows_into_one_target_are_both_copied(events, make_job, run_job):
    tables = [
        {"source_table": "src", "target_table": "dst", "mode": "upsert", "where": where}
        for where in (f"{BY_ID} and id % 2 = 0", f"{BY_ID} and id % 2 = 1")
    ]
    job = make_job(events, events, tables, **options_for(BY_ID))
    run_job(job)
    add_events(events, 21, 22)
    run_job(job)
    assert ids(events) == [*range(1, 23)]
