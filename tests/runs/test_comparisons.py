"""A comparison gives the right answer or a clear reason, and a repair writes only what differs."""

import json
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from runs import actions
from runs.models import Difference, Run, Trigger
from tests.support.dashboard import edit
from tests.support.systems import Folder, rows_of
from watermarks.models import Watermark

MIRROR = {"source_table": "orders", "mode": "mirror"}
DAMAGE = (
    "delete from orders where id = 1",
    "update orders set item = '' where id = 3",
    "insert into orders (id) values (9)",
)


@pytest.fixture
def compare(work):
    def run(job, **options):
        job.refresh_from_db()
        queued = actions.queue_comparison(job, Trigger.API, **options)
        work()
        queued.refresh_from_db()
        return queued

    return run


def found(run):
    """For each table: its verdict, and its missing, extra, changed and pending rows."""
    assert run.status == "succeeded", run.cause
    kinds = ("missing", "extra", "changed", "pending")
    return [(each.verdict, *(each.compared[kind] for kind in kinds)) for each in run.tables.all()]


def command(*arguments):
    output = StringIO()
    try:
        call_command("compare", *arguments, stdout=output)
    except CommandError as error:
        return error.returncode, output.getvalue()
    return 0, output.getvalue()


@pytest.mark.parametrize("mode", ["mirror", "replace", "upsert", "append"])
def test_damage_is_found_and_repaired(make_job, run_job, compare, shop, warehouse, mode):
    job = make_job(tables=[MIRROR | {"mode": mode, "post_sql": "insert into log values (1)"}])
    warehouse.execute("create table log (n int)")
    run_job(job)
    warehouse.execute(*DAMAGE)
    damaged = rows_of(warehouse, "orders")
    assert found(compare(job)) == [("different", 1, 1, 1, 0)]
    assert rows_of(warehouse, "orders") == damaged
    repair, deletes = compare(job, repair=True), mode in ("mirror", "replace")
    assert (repair.rows_inserted, repair.rows_updated, repair.rows_deleted) == (1, 1, deletes)
    assert repair.verdict == ("repaired" if deletes else "different")
    assert rows_of(warehouse, "orders") == rows_of(shop, "orders") + damaged[-1:] * (not deletes)
    assert len(rows_of(warehouse, "log")) == 1


def test_it_works_across_systems_on_either_engine(
    make_job, run_job, compare, mariadb, postgresql, engine
):
    mariadb.execute(
        "create table orders (id int primary key, phone varchar(20), total decimal(6, 2))",
        "insert into orders values (1, '13812345678', 1.5), (2, null, 2), (3, 'x', 0)",
    )
    columns = [
        {"source": "id", "target": "number"},
        {"source": "phone", "transforms": [{"name": "mask_phone"}]},
        {"origin": "expression", "source": "total * 2", "target": "twice"},
    ]
    table = MIRROR | {"where": "total > 0", "columns": columns}
    run_job(job := make_job(mariadb, postgresql, [table], engine=engine))
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)]
    postgresql.execute("update orders set phone = '13812345678' where number = 1")
    assert found(compare(job, repair=True)) == [("repaired", 0, 0, 1, 0)]
    row = Difference.objects.get()
    assert (row.source[1], row.target[1], row.cells) == ("138****5678", "******", [1])


def test_a_missing_target_is_not_created(make_job, compare, warehouse):
    job = make_job(tables=[MIRROR | {"cursor": "updated_at"}])
    assert found(compare(job)) == [("different", 3, 0, 0, 0)]
    assert (rows_of(warehouse, "sqlite_master"), Watermark.objects.count()) == ([], 0)
    assert compare(job, repair=True).verdict == "repaired"
    assert len(rows_of(warehouse, "orders")) == 3


@pytest.mark.parametrize("mode", ["mirror", "upsert", "append"])
def test_rows_that_wait_for_the_next_run_are_pending(
    make_job, run_job, compare, shop, warehouse, mode
):
    if mode == "append":
        warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
    shop.execute("insert into orders values (4, 'early', null)")
    run_job(job := make_job(tables=[MIRROR | {"mode": mode, "cursor": "updated_at"}]))
    # Of rows that the source has left alone, so no run would bring them again.
    warehouse.execute("delete from orders where id in (3, 4)")
    assert found(compare(job)) == [("different", 2, 0, 0, 0)]
    assert compare(job, repair=True).rows_inserted == 2
    shop.execute(
        "insert into orders values (5, 'new', '2025-02-01 00:00:00'), (6, 'unstamped', null),"
        " (7, 'tied', '2025-01-03 09:00:00')"
    )
    before = list(Watermark.objects.values())
    assert found(compare(job)) == [("equal", 0, 0, 0, 3)]
    assert list(Watermark.objects.values()) == before


def test_a_repaired_append_doubles_no_row_later(make_job, run_job, compare, shop, warehouse):
    warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
    run_job(job := make_job(tables=[MIRROR | {"mode": "append", "cursor": "updated_at"}]))
    shop.execute(
        "insert into orders values (4, 'late', '2025-01-01 10:00:00'), (5, 'new', '2025-02-01')"
    )
    assert found(compare(job, repair=True)) == [("repaired", 1, 0, 0, 1)]
    assert run_job(job).rows_written == 1
    assert rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (4,), (5,)]


def test_an_appends_rejected_rows_are_left_to_its_next_run(
    make_job, run_job, compare, shop, warehouse
):
    warehouse.execute("create table orders (id integer, item text not null, updated_at datetime)")
    run_job(job := make_job(tables=[MIRROR | {"mode": "append", "cursor": "id"}], error_limit=1))
    shop.execute("update orders set item = 'cup' where id = 3")
    assert found(compare(job, repair=True)) == [("different", 1, 0, 0, 0)]
    run_job(job)
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)]


def test_no_repair_appends_a_row_that_waits_for_the_next_window(
    make_job, run_job, compare, shop, warehouse
):
    warehouse.execute("create table orders (id integer, item text not null, updated_at datetime)")
    table = MIRROR | {"mode": "append", "where": "id > ${start_id} and id <= ${end_id}"}
    run_job(job := make_job(tables=[table], id_query="select max(id) from orders", error_limit=1))
    shop.execute("update orders set item = 'cup' where id = 3")
    assert "Run the job first" in compare(job, repair=True).tables.get().remark
    run_job(job)
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)]


def test_a_window_is_compared_from_the_first_to_the_watermark(
    make_job, run_job, compare, shop, warehouse
):
    where = "updated_at >= '${start_time}' and updated_at < '${end_time}'"
    table = MIRROR | {"mode": "append", "where": where}
    job = make_job(tables=[table], time_format="yyyy-MM-dd HH:mm:ss")
    for day in (2, 3):
        run_job(job, scheduled_for=datetime(2025, 1, day, tzinfo=UTC))
    assert found(compare(job)) == [("equal", 0, 0, 0, 1)]
    warehouse.execute("delete from orders where id = 1")
    assert found(compare(job, repair=True)) == [("repaired", 1, 0, 0, 1)]
    shop.execute("insert into orders values (4, 'late', '2025-01-02 10:00:00')")
    assert "Run the job first" in compare(job, repair=True).tables.get().remark
    edit(job, tables=[table | {"mode": "replace"}])
    assert "earlier windows cannot be read again" in compare(job).cause


@pytest.fixture
def load_days(make_job, run_job, shop):
    shop.execute("create table sales (id integer primary key, day date, n int)")

    def load(where):
        job = make_job(tables=[{"source_table": "sales", "mode": "upsert", "where": where}])
        for ago in (2, 1):
            day = timezone.localtime() - timedelta(days=ago)
            shop.execute(f"insert into sales values ({ago}, '{day.date()}', 0)")
            run_job(job, scheduled_for=day)
        return job

    return load


def test_a_date_in_the_filter_compares_the_day_last_loaded(load_days, compare, warehouse, api):
    job = load_days("n = 0 and day = '${date}'")
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)]
    assert api.get(f"/api/jobs/{job.pk}/").data["verified_at"] is None
    warehouse.execute("insert into sales select 9, day, n from sales where id = 1")
    assert found(compare(job)) == [("different", 0, 1, 0, 0)]


def test_rows_that_may_be_another_days_are_neither_extra_nor_equal(load_days, compare, warehouse):
    job = load_days("date(day) = '${date}'")
    assert found(run := compare(job)) == [("partial", 0, 0, 0, 0)]
    assert "other values of date" in run.tables.get().remark
    assert command(job.name)[0] == 2
    warehouse.execute("update sales set n = 5")
    assert found(compare(job)) == [("different", 0, 0, 1, 0)]


def test_a_column_that_has_the_runs_date_makes_no_difference(make_job, run_job, compare, shop):
    columns = [{"source": "id"}, {"origin": "constant", "source": "${date}", "target": "seen"}]
    job = make_job(tables=[MIRROR | {"mode": "upsert", "cursor": "id", "columns": columns}])
    run_job(job, scheduled_for=timezone.now() - timedelta(days=1))
    shop.execute("insert into orders (id) values (4000)")
    run_job(job)
    assert found(run := compare(job)) == [("equal", 0, 0, 0, 0)]
    assert "not compared: seen" in run.tables.get().remark


@pytest.mark.parametrize("has_constant", [True, False])
def test_tables_that_share_a_target(make_job, run_job, compare, warehouse, has_constant):
    def part(where, name):
        constant = {"origin": "constant", "source": name, "target": "part"}
        columns = [{"source": "id"}, *[constant] * has_constant]
        return MIRROR | {"mode": "upsert", "where": where, "columns": columns}

    run_job(job := make_job(tables=[part("id < 2", "a"), part("id > 1", "b")]))
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)] * 2
    warehouse.execute("insert into orders values " + ("(9, 'a')" if has_constant else "(9)"))
    assert found(compare(job)) == [("different", 0, 1, 0, 0), ("equal", 0, 0, 0, 0)]
    alone = compare(job, only_tables=[job.spec.tables[1].id])
    assert alone.verdict == ("equal" if has_constant else "partial")


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_files_are_repaired_only_by_a_replace(make_job, run_job, compare, shop, file_root, mode):
    (folder := file_root / "out").mkdir()
    table = MIRROR | {"mode": mode, "target_table": "orders.csv"}
    run_job(job := make_job(target=Folder(folder), tables=[table]))
    assert found(compare(job)) == [("equal", 0, 0, 0, 0)]
    shop.execute("update orders set item = 'pot' where id = 1")
    repair = compare(job, repair=True)
    assert repair.verdict == ("repaired" if mode == "replace" else "different")
    assert ("only by a replace" in repair.tables.get().remark) == (mode == "append")
    assert any("pot" in file.read_text() for file in folder.glob("*.csv")) == (mode == "replace")


def test_a_repair_removes_children_before_their_parents(
    make_job, run_job, compare, shop, postgresql
):
    schema = (
        "create table parents (id int primary key)",
        "create table children (id int primary key, parent int references parents)",
    )
    rows = ("insert into parents values (1), (2)", "insert into children values (1, 1), (2, 2)")
    shop.execute(*schema, *rows)
    postgresql.execute(*schema)
    tables = [MIRROR | {"source_table": name} for name in ("children", "parents")]
    run_job(job := make_job(target=postgresql, tables=tables))
    shop.execute("delete from children where id = 2", "delete from parents where id = 2")
    assert found(compare(job, repair=True)) == [("repaired", 0, 1, 0, 0)] * 2
    assert rows_of(postgresql, "parents") == [(1,)]


def test_the_shrink_guard_holds_for_a_repair(make_job, run_job, compare, warehouse, work):
    run_job(job := make_job(tables=[MIRROR]))
    warehouse.execute(
        "with recursive n(i) as (select 4 union all select i + 1 from n where i < 200)"
        " insert into orders (id) select i from n"
    )
    held_back = compare(job, repair=True)
    assert (held_back.status, len(rows_of(warehouse, "orders"))) == ("failed", 200)
    actions.run_anyway(held_back, Trigger.PAGE)
    assert [(run.verdict, run.rows_deleted) for run in work()] == [("repaired", 197)]


def test_the_command_needs_no_worker_and_tells_by_its_exit(
    make_job, make_stream, run_job, warehouse
):
    run_job(job := make_job(tables=[MIRROR]))
    waiting = actions.queue_run(make_stream(name="raw"), {}, Trigger.API)
    assert command(job.name)[0] == 0
    warehouse.execute(*DAMAGE)
    code, printed = command(job.name, "--json", "--table", "orders")
    counts = {"source_rows": 3, "target_rows": 3, "missing": 1, "extra": 1, "changed": 1}
    (entry,) = json.loads(printed)
    assert (code, entry) == (1, entry | counts | {"table": "orders", "pending": 0})
    assert command(job.name, "--repair")[0] == 0
    for wrong in (["nobody"], ["raw"], [job.name, "--table", "other"]):
        assert command(*wrong, "--json") == (2, "")
    edit(job, tables=[MIRROR | {"where": "nonsense"}])
    code, printed = command(job.name, "--json")
    assert (code, "nonsense" in json.loads(printed)[0]["error"]) == (2, True)
    assert Run.objects.get(pk=waiting.pk).status == "queued"


def test_each_shard_is_compared_and_repaired_by_itself(make_job, run_job, compare, shop, warehouse):
    shop.execute(
        "create table orders_2 (id integer primary key, item text, updated_at datetime)",
        "insert into orders_2 select * from orders",
    )
    columns = [{"origin": "loaded_at", "target": "at"}]
    shards = {"pattern": "orders*", "target_table": "orders", "mode": "mirror", "columns": columns}
    run_job(job := make_job(tables=[shards]))
    shop.execute("delete from orders_2 where id = 1", "create table orders_3 (id int)")
    assert found(compare(job, repair=True)) == [("equal", 0, 0, 0, 0), ("repaired", 0, 1, 0, 0)]
    assert (len(rows_of(warehouse, "orders")), job.tables.count()) == (5, 2)
