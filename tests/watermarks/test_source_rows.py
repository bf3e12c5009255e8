"""Rows that turn up in the source below the watermark, and numbers that come to mean other rows."""

from datetime import datetime

import pytest

from runs import actions
from runs.models import Status, Trigger
from tests.support.systems import Folder, insert, rows_of
from tests.watermarks.support import add_events, ids, is_equal
from watermarks.marks import reset_mark

appends = pytest.mark.parametrize("mode", ["append"])


@pytest.mark.parametrize(("mode", "cursor"), [("append", "id"), ("append", "at"), ("upsert", "at")])
def test_a_transaction_that_outlasts_the_look_back_is_copied_once(
    mariadb, postgresql, make_sync, mode, cursor
):
    mariadb.execute("create table src (id int primary key, at datetime)")
    postgresql.execute(f"create table dst (id int {'unique' * (mode == 'upsert')}, at timestamp)")
    user = f"u{mariadb.name}"
    mariadb.execute(f"grant select on {mariadb.name}.* to {user}@'127.0.0.1' identified by 'x'")
    account = {"username": user, "password": "x"}
    sync = make_sync(mariadb, postgresql, cursor, mode, account=account, look_back=0)
    with mariadb.connect() as connection, connection.cursor() as late:
        late.execute("begin")
        late.execute("insert into src values (1, '2024-01-01 10:00:00')")
        insert(mariadb, "src", [(2, "2024-01-01 12:00:00")])
        sync()
        late.execute("commit")
    assert (sync().rows_written, sync().status) == (1, Status.UNCHANGED)
    assert is_equal(mariadb, postgresql)


@pytest.mark.parametrize(
    ("mode", "name"), [("append", "postgresql"), ("append", "sqlite"), ("upsert", "mariadb")]
)
def test_a_zone_that_moves_west_loses_no_row(request, postgresql, make_sync, mode, name):
    source = request.getfixturevalue("warehouse" if name == "sqlite" else name)
    stamp = "timestamp" if name == "postgresql" else "datetime"
    source.execute(f"create table src (id varchar(9) primary key, at {stamp})")
    postgresql.execute(f"create table dst (id text {'unique' * (mode == 'upsert')})")
    sync = make_sync(source, postgresql, "at", mode)
    for row in [("a", "09:00"), ("b", "18:00"), ("c", "10:01"), ("d", "09:00")]:
        insert(source, "src", [(row[0], f"2024-01-01 {row[1]}:00")])
        sync()
    assert (ids(postgresql), sync().status) == (list("abcd"), Status.UNCHANGED)


@appends
def test_a_late_row_is_found_though_older_rows_were_pruned(events, make_sync, engine):
    sync = make_sync(events, events, "at", "append", job={"engine": engine})
    sync()
    events.execute("delete from src where id <= 5", "delete from dst where id <= 10")
    events.execute("insert into src values (99, '2024-01-01 07:30', 'late')")
    sync()
    assert ids(events) == [*range(11, 21), 99]


def test_pruning_and_draining_the_source_is_no_fault(events, make_sync, mode):
    sync = make_sync(events, events, "id", mode)
    sync()
    for condition in ("id < 10", "id = 20", "true"):
        events.execute(f"delete from src where {condition}")
        assert sync().status == Status.UNCHANGED
    add_events(events, 21, 22)
    assert (sync().rows_written, ids(events)) == (2, [*range(1, 23)])


def test_a_late_row_reaches_a_folder_once(shop, file_root, make_job, run_job):
    (file_root / "out").mkdir()
    table = {"source_table": "orders", "cursor": "updated_at"}
    job = make_job(shop, Folder(file_root / "out"), [table])
    run_job(job)
    shop.execute("insert into orders values (4, 'late', '2025-01-01 10:00:00')")
    assert [run_job(job).rows_written for _ in range(2)] == [1, 0]


@appends
@pytest.mark.parametrize("moment", ["before the read", "after the read"])
def test_a_row_that_commits_during_the_load_is_appended_once(events, make_sync, moment):
    # The receipts' table is made between the probe and the load.
    late = (
        "insert into src select 0, '2024-01-01', 'late' from pg_class"
        " where relname = 'syncdeck_receipts' on conflict do nothing"
    )
    is_early = moment == "before the read"
    options = {"job": {"source_session_sql": late}} if is_early else {"post_sql": late}
    sync = make_sync(events, events, "id", "append", **options)
    assert [sync().rows_written for _ in range(2)] == ([21, 0] if is_early else [20, 1])
    assert is_equal(events)


def test_a_row_far_below_the_mark_of_a_big_table_is_found(postgresql, make_sync, work, api, mode):
    postgresql.execute(
        "create table src (id int primary key)",
        "create table dst (id int primary key)",
        "insert into src select generate_series(2, 130000) except select 60000",
    )
    sync = make_sync(postgresql, postgresql, "id", mode)
    sync()
    postgresql.execute("insert into src values (1), (60000)")
    actions.queue_run(sync.job, {}, Trigger.PAGE)
    (run,) = work()
    if mode == "append":
        # The oldest rows are known only by their number.
        assert "with id after — and up to 3125," in run.cause
        sync(only_tables=[sync.table.pk], cursor_range={"after": None, "through": "3125"})
        actions.queue_run(sync.job, {}, Trigger.PAGE)
        assert [run.rows_written for run in work()] == [1]
    assert postgresql.execute("select count(*) from dst") == [(130000,)]
    (mark,) = api.get(f"/api/jobs/{sync.job.pk}/tables/{sync.table.pk}/marks/").json()
    assert datetime.fromisoformat(mark["checked_at"]) > run.queued_at


@pytest.mark.parametrize(("mode", "rows"), [("append", 1), ("append", 20), ("upsert", 30)])
def test_ids_that_start_again_are_copied_or_refused(events, make_sync, mode, rows):
    sync = make_sync(events, events, "id", mode)
    sync()
    events.execute("truncate src")
    if rows == 1:
        assert sync().status == Status.UNCHANGED
    events.execute(f"insert into src select i, now(), 'new' from generate_series(1, {rows}) i")
    if mode == "append":
        assert "numbering starts again" in sync(good=False).cause
        events.execute("truncate dst")
        reset_mark(sync.table)
    sync()
    assert rows_of(events, "dst")[:rows] == rows_of(events, "src")


@appends
def test_rows_that_are_only_edited_are_not_taken_for_others(events, make_sync):
    sync = make_sync(events, events, "id", "append")
    sync()
    events.execute("update src set v = 'done'")
    assert sync().status == Status.UNCHANGED


@appends
def test_stamps_that_are_all_rewritten_double_nothing(events, make_sync):
    sync = make_sync(events, events, "at", "append")
    sync()
    events.execute("update src set at = at - interval '30 minutes'")
    assert "not those that were copied" in sync(good=False).cause


@appends
@pytest.mark.parametrize(
    ("cursor", "typed", "newest"),
    [("at", "2072-01-01 00:00:00", "2024-01-01 20:00:00"), ("id", "210", "21")],
)
def test_a_mark_beyond_the_newest_value_is_refused(events, make_sync, api, cursor, typed, newest):
    events.execute("insert into src values (21, '2099-01-01', 'a typo')")
    sync = make_sync(events, events, cursor, "append")
    address = f"/api/jobs/{sync.job.pk}/tables/{sync.table.pk}/marks/"
    reply = api.put(address, {"after": typed}, format="json")
    assert (reply.status_code, f"which is {newest}." in reply.text) == (400, True)
    assert api.put(address, {"after": newest}, format="json").json()[0]["value"] == newest
