"""Nor does the watermark of ${start_time} or ${start_id} forget a rejected row."""

from datetime import UTC, datetime

import pytest

from runs.scheduling.windows import reset_window
from tests.support.dashboard import log_of
from tests.support.systems import insert
from tests.watermarks.support import ids, refusing
from tests.watermarks.test_rejected_rows import outcome
from watermarks.late_window_rows import Span

BY_N = "n > ${start_id} and n <= ${end_id}"
TABLE = {"source_table": "src", "where": BY_N}
QUERY = {"query": f"select * from src where {BY_N}"}
FIX = "update src set v = 'ok' where v = 'bad'"


@pytest.fixture
def make(make_job, run_job, shop, warehouse):
    """Rows 1 to 5 of `src`, of which `dst` refuses 2 and 4. With no key it would keep a double."""

    def made(mode, read=TABLE, key="primary key", **options):
        shop.execute(f"create table src (id integer {key}, n integer, v text)")
        insert(shop, "src", [(n, n * 10, "ok" if n % 2 else "bad") for n in range(1, 6)])
        own_key = "primary key" * (mode != "append" or "query" in read)
        warehouse.execute(
            f"create table dst (id int {own_key}, n integer, v text check (v <> 'bad'))"
        )
        table = read | {"target_table": "dst", "mode": mode}
        job = make_job(tables=[table], id_query="select max(n) from src", error_limit=2, **options)

        def sync(**more):
            return run_job(job, **more)

        sync.job = job
        assert outcome(run := sync()) == ("with_rejects", 3, 2), log_of(run)
        return sync

    return made


@pytest.mark.parametrize("read", [TABLE, QUERY], ids=["table", "query"])
def test_rejected_rows_are_tried_until_they_load_or_leave(make, shop, warehouse, mode, read):
    sync = make(mode, read)
    assert (outcome(run := sync()), run.rows_read) == (("with_rejects", 0, 2), 2), log_of(run)
    insert(shop, "src", [(6, 60, "bad"), (7, 70, "ok")])
    assert outcome(sync()) == ("with_rejects", 1, 3)
    shop.execute("update src set v = 'ok' where id in (2, 6)")
    assert outcome(sync()) == ("with_rejects", 2, 1)
    shop.execute("delete from src where id = 4")
    assert (sync().status, ids(warehouse)) == ("unchanged", [1, 2, 3, 5, 6, 7])
    assert sync.job.window_watermarks.get().window.rejected.count == 0


@pytest.mark.parametrize("read", [TABLE, QUERY], ids=["table", "query"])
@pytest.mark.parametrize("stamp", [5, 25, 90])
def test_a_row_that_moves_as_it_is_put_right_is_appended_once(make, shop, warehouse, read, stamp):
    sync = make("append", read)
    shop.execute(f"update src set v = 'ok', n = {stamp} where v = 'bad'")
    assert [outcome(sync()), sync().status] == [("succeeded", 2, 0), "unchanged"]
    assert ids(warehouse) == [1, 2, 3, 4, 5]


def test_a_late_row_comes_with_them_and_waits_in_its_turn(make, shop, warehouse, mode):
    sync = make(mode)
    shop.execute(FIX, "insert into src values (6, 60, 'ok')")
    sync()
    insert(shop, "src", [(7, 15, "bad"), (8, 80, "bad")])
    assert sync().rows_rejected == 2
    insert(shop, "src", [(9, 16, "ok")])
    shop.execute(FIX)
    assert [sync().status for _run in range(2)] == ["succeeded", "unchanged"]
    assert ids(warehouse) == [*range(1, 10)]


def test_a_row_that_is_stamped_into_a_window_which_is_not_due_is_appended_once(
    make_job, run_job, postgresql, settings, monkeypatch
):
    settings.TIME_ZONE = "UTC"
    postgresql.execute(
        "create table src (id int primary key, at timestamp, v text)",
        "insert into src values (1, '2024-01-01 09:00', 'bad'), (2, '2024-01-01 09:00', 'ok')",
        "create table dst (id int, at timestamp, v text check (v <> 'bad'))",
    )
    where = "at >= '${start_time}' and at < '${end_time}'"
    table = {"source_table": "src", "target_table": "dst", "where": where, "mode": "append"}
    job = make_job(postgresql, postgresql, [table], time_format="yyyy-MM-dd", error_limit=1)
    days = (datetime(2024, 1, day, tzinfo=UTC) for day in (2, 3, 4))
    run_job(job, scheduled_for=next(days))
    postgresql.execute("update src set v = 'ok', at = '2024-01-01 10:00' where id = 1")
    with monkeypatch.context() as patch:
        patch.setattr(Span, "is_due", lambda *_arguments: False)
        assert outcome(run_job(job, scheduled_for=next(days))) == ("succeeded", 1, 0)
    run_job(job, scheduled_for=next(days))
    assert ids(postgresql) == [1, 2]


def test_a_crash_after_the_commit_forgets_and_doubles_no_row(make, shop, warehouse):
    sync = make("append")
    shop.execute("update src set v = 'ok' where id = 2", "insert into src values (6, 60, 'bad')")
    with refusing("increments_loadrecord", "outcome = 'published'"):
        assert sync().status == "failed"
    shop.execute(FIX)
    assert outcome(sync()) == ("succeeded", 2, 0)
    assert ids(warehouse) == [1, 2, 3, 4, 5, 6]


def test_a_given_window_leaves_an_appends_rows_to_the_next_run(make, shop, warehouse):
    sync = make("append")
    shop.execute(FIX)
    warehouse.execute("delete from dst")
    assert outcome(sync(parameters={"start_id": "0", "end_id": "50"})) == ("with_rejects", 3, 2)
    assert (sync().status, ids(warehouse)) == ("succeeded", [1, 2, 3, 4, 5])


def test_moving_the_window_gives_up_on_them(make):
    sync = make("append")
    reset_window(sync.job, last_id=50)
    assert sync().status == "unchanged"


def test_an_upsert_with_no_usable_key_reads_their_windows_again(make, shop, warehouse):
    columns = [{"source": "id + 0", "origin": "expression", "target": "id"}]
    sync = make("upsert", TABLE | {"columns": [*columns, {"source": "n"}, {"source": "v"}]})
    insert(shop, "src", [(6, 60, "ok")])
    assert outcome(sync()) == ("with_rejects", 4, 2)
    shop.execute(FIX)
    assert [sync().status for _run in range(2)] == ["succeeded", "unchanged"]
    assert ids(warehouse) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("read", "key"),
    [
        (TABLE, ""),
        (TABLE | {"pre_sql": f"delete from dst where {BY_N}"}, "primary key"),
        ({"query": f"select id, sum(n) n, v from src where {BY_N} group by id, v"}, ""),
    ],
)
def test_rows_that_cannot_be_read_again_alone_are_passed_over(make, shop, warehouse, read, key):
    sync = make("append", read, key)
    assert ("not tried again" in log_of(sync.job.runs.get())) is (read == TABLE)
    shop.execute(FIX)
    assert (sync().status, ids(warehouse)) == ("unchanged", [1, 3, 5])


@pytest.mark.parametrize("engine", ["datax"], indirect=True)
def test_datax_tries_them_again(make_job, run_job, postgresql, engine):
    postgresql.execute(
        "create table src (id int primary key, n int, v text)",
        "insert into src values (1, 1, 'bad'), (2, 2, 'ok')",
        "create table dst (id int, n int, v text check (v <> 'bad'))",
    )
    table = TABLE | {"target_table": "dst", "mode": "append"}
    options = {"id_query": "select max(n) from src", "error_limit": 1, "engine": engine}
    job = make_job(postgresql, postgresql, [table], **options)
    assert outcome(run_job(job)) == ("with_rejects", 1, 1)
    postgresql.execute(FIX)
    assert (outcome(run_job(job)), ids(postgresql)) == (("succeeded", 1, 0), [1, 2])
