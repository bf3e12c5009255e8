"""A watermark moves only after its rows are published, and survives crashes and edits."""

import pytest

from engine.connectors.sql import receipts
from engine.errors import SyncError
from engine.schema import TableName
from jobs.clones import clone
from runs.models import Status
from tests.support.dashboard import log_of
from tests.support.systems import Folder, connector, insert, rows_of
from tests.watermarks.support import ids, save
from watermarks import loads, marks


@pytest.fixture
def database(postgresql):
    postgresql.execute(
        "create table src (id int primary key, v text, n int)",
        "insert into src select i, 'a', i from generate_series(1, 3) i",
        "create table dst (id int, v varchar(5), n int)",
    )
    return postgresql


def value(sync):
    return sync.table.marks.get().value


def test_a_failed_probe_or_load_leaves_the_mark(database, make_sync):
    sync = make_sync(database, database, "id", "append")
    sync()
    insert(database, "src", [(4, "Thirteen long", 4), (5, "a", 5)])
    database.execute("alter table src rename to away")
    sync(good=False)
    database.execute("alter table away rename to src")
    assert "column v" in sync(good=False).cause
    assert (value(sync), ids(database)) == ("3", [1, 2, 3])
    database.execute("update src set v = 'a'")
    sync()
    assert (value(sync), ids(database)) == ("5", [1, 2, 3, 4, 5])


@pytest.mark.parametrize("name", ["postgresql", "mariadb"])
def test_a_crash_between_publishing_and_the_mark_doubles_nothing(
    database, make_sync, monkeypatch, request, name, engine
):
    target = request.getfixturevalue(name)
    target.execute("create table if not exists dst (id int, v text, n int)")
    sync = make_sync(database, target, "id", "append", job={"engine": engine})
    with monkeypatch.context() as patch:
        patch.setattr(loads, "finish", lambda *_, **__: 1 / 0)
        sync(good=False)
    assert (value(sync), ids(target)) == (None, [1, 2, 3])
    insert(database, "src", [(4, "a", 4)])
    sync()
    assert ids(target) == [1, 2, 3, 4]


def test_a_load_that_was_given_up_can_never_commit(server):
    table = TableName("dst")
    with connector(server) as recovering, connector(server) as loading:
        recovering.open_receipts(table)
        assert recovering.tables() == []
        assert not recovering.was_published(table, "ab")
        with pytest.raises(SyncError, match=r"(?i)duplicate"):
            loading.execute(receipts.signing(loading, table, "ab"))
        assert not recovering.was_published(table, "ab")


def test_saving_a_job_leaves_the_mark(database, make_sync):
    sync = make_sync(database, database, "id", "append")
    sync()
    save(sync, split_key="id")
    assert sync().status == Status.UNCHANGED


def test_a_wider_filter_brings_an_upsert_the_older_rows(database, make_sync):
    database.execute("alter table dst add primary key (id)")
    sync = make_sync(database, database, "id", "upsert", where="id > 1")
    sync()
    save(sync, where="id > 0")
    sync()
    assert ids(database) == [1, 2, 3]


@pytest.mark.parametrize("first_cursor", ["", "id"])
def test_an_append_does_not_double_what_was_copied_without_the_cursor(
    database, make_sync, first_cursor
):
    sync = make_sync(database, database, first_cursor, "append")
    sync()
    if first_cursor:
        insert(database, "src", [(4, "a", 4)])
        save(sync, cursor="", mode="replace")
        sync()
    save(sync, cursor="id", mode="append")
    assert "would be doubled" in sync(good=False).cause


def test_a_clone_or_a_table_put_back_in_its_job_doubles_nothing(database, make_sync, run_job):
    sync = make_sync(database, database, "id", "append")
    sync()
    assert "would be doubled" in run_job(clone(sync.job)).cause
    save(sync, id=None, target_table="other")
    save(sync, id=None, target_table="dst")
    assert "would be doubled" in sync(good=False).cause


def test_another_cursor_in_an_append_needs_a_reset(database, make_sync):
    sync = make_sync(database, database, "id", "append")
    sync()
    save(sync, cursor="n")
    assert "Reset it" in sync(good=False).cause
    marks.reset_mark(sync.job.tables.get(), " 2 ")
    assert "would be doubled" in sync(good=False).cause
    database.execute("delete from dst where id = 3")
    sync()
    assert ids(database) == [1, 2, 3]
    with pytest.raises(SyncError, match="not a number"):
        marks.reset_mark(sync.job.tables.get(), "1 or 1=1")


def test_a_reset_or_a_range_doubles_nothing_in_a_target_with_a_key(database, make_sync, mode):
    database.execute("alter table dst add primary key (id)")
    sync = make_sync(database, database, "id", mode)
    sync()
    database.execute("update src set v = 'b'", "insert into src values (4, 'b', 4)")
    sync(only_tables=[sync.table.pk], cursor_range={"after": "1", "through": "9"})
    assert (value(sync), rows_of(database, "dst", "id, v")) == ("3", [(1, "a"), (2, "b"), (3, "b")])
    marks.reset_mark(sync.table)
    sync()
    assert rows_of(database, "dst") == rows_of(database, "src")


def test_a_dropped_target_gets_every_row_again(database, make_sync):
    sync = make_sync(database, database, "id", "append")
    sync()
    database.execute("drop table dst")
    sync()
    assert ids(database) == [1, 2, 3]


def test_an_emptied_target_is_filled_again_by_an_upsert_only(database, make_sync, mode):
    database.execute("alter table dst add primary key (id)")
    sync = make_sync(database, database, "id", mode)
    sync()
    database.execute("truncate dst")
    if mode == "append":
        insert(database, "src", [(4, "a", 4)])
    assert "The target table is empty" in log_of(sync())
    assert ids(database) == ([4] if mode == "append" else [1, 2, 3])
    assert sync().status == Status.UNCHANGED


def test_an_upsert_fills_a_new_column_of_the_older_rows(database, make_sync):
    database.execute("alter table dst add primary key (id)")
    sync = make_sync(database, database, "id", "upsert")
    sync()
    database.execute("alter table src add w int default 7", "alter table dst add w int")
    insert(database, "src", [(4, "a", 4, 8)])
    sync()
    assert rows_of(database, "dst") == rows_of(database, "src")


def test_a_range_on_a_dropped_target_gets_every_row(database, make_sync):
    sync = make_sync(database, database, "id", "append")
    sync()
    database.execute("drop table dst")
    sync(only_tables=[sync.table.pk], cursor_range={"after": "2", "through": "3"})
    assert ids(database) == [1, 2, 3]


def test_each_value_of_a_parameter_has_its_own_mark(database, make_sync):
    database.execute("alter table dst add primary key (id)")
    job = {"parameters": {"odd": "1"}}
    sync = make_sync(database, database, "id", "append", where="n % 2 = ${odd}", job=job)
    sync()
    sync(parameters={"odd": "0"})
    assert ids(database) == [1, 2, 3]
    assert sync().status == Status.UNCHANGED


@pytest.mark.parametrize("end", ["source_schema", "target_schema"])
def test_another_spelling_of_a_table_doubles_nothing(database, make_sync, end):
    sync = make_sync(database, database, "id", "append")
    sync()
    save(sync, **{end: "public"})
    assert "would be doubled" in sync(good=False).cause


def test_an_append_stops_at_an_edited_query_even_without_its_id(database, make_sync):
    sync = make_sync(database, database, "id", "append", source_table="", query="table src")
    sync()
    save(sync, id=None, query="select * from src")
    assert "Reset it" in sync(good=False).cause
    save(sync, id=None, query="table\n  src")
    assert sync().status == Status.UNCHANGED


def test_a_connection_lost_in_the_commit_is_retried_if_that_doubles_nothing(
    database, make_sync, mode
):
    database.execute(
        "alter table dst add primary key (id)",
        "create function cut() returns trigger language plpgsql as"
        " 'begin perform pg_terminate_backend(pg_backend_pid()), pg_sleep(9); return null; end'",
        "create constraint trigger cut after insert on dst initially deferred"
        " for each row execute function cut()",
    )
    run = make_sync(database, database, "", mode, job={"retries": 1})(good=False)
    assert "during the commit" in run.cause
    assert run.job.runs.filter(retry_of=run).exists() == (mode == "upsert")


def test_an_upsert_that_becomes_an_append_misses_no_late_commit(database, make_sync):
    database.execute("alter table dst add primary key (id)")
    sync = make_sync(database, database, "id", "upsert")
    with database.connect() as late, late.transaction():
        late.execute("insert into src values (4, 'late', 4)")
        insert(database, "src", [(5, "a", 5)])
        sync()
    save(sync, mode="append")
    sync()
    assert (ids(database), sync().status) == ([1, 2, 3, 4, 5], Status.UNCHANGED)


def test_files_that_a_clone_would_double_wait_for_a_reset(shop, file_root, make_job, run_job):
    (file_root / "out").mkdir()
    job = make_job(shop, Folder(file_root / "out"), [{"source_table": "orders", "cursor": "id"}])
    assert run_job(job).rows_written == 3
    twin = clone(job)
    assert "would be doubled" in run_job(twin).cause
    marks.reset_mark(twin.tables.get(), "2")
    assert run_job(twin).rows_written == 1
