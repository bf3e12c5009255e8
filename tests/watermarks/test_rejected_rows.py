"""The watermark does not forget a rejected row."""

import json

import pytest

from engine.difference import keys
from runs.models import TableRun
from tests.pages.forms import text_of
from tests.support.dashboard import log_of
from tests.support.systems import insert, rows_of
from tests.watermarks.support import ids
from watermarks import loads
from watermarks.models import Watermark

MODES = ("append", "upsert", "mirror")
LIMIT = {"error_limit": 3}


@pytest.fixture
def make(make_sync, shop, warehouse):
    """Rows 1 to 5 of `src`, of which `dst` refuses 2 and 4. It would keep a doubled append."""

    def made(mode, key="primary key", job=LIMIT, **table):
        shop.execute(f"create table src (id integer {key}, n integer, v text)")
        insert(shop, "src", [(n, n, "ok" if n % 2 else "bad") for n in range(1, 6)])
        own_key = "primary key" * (mode != "append")
        warehouse.execute(
            f"create table dst (id int {own_key}, n integer, v text check (v <> 'bad'))"
        )
        return make_sync(shop, warehouse, "n", mode, job=job, **table)

    return made


def waiting(sync):
    return sync.table.marks.get().cursor.rejected


def outcome(run):
    return run.status, run.rows_written, run.rows_rejected


@pytest.mark.parametrize("mode", MODES)
def test_rejected_rows_are_tried_until_they_load_or_leave(make, shop, warehouse, settings, mode):
    settings.MAX_SAVED_REJECTS = 1
    sync = make(mode)
    assert outcome(sync()) == ("with_rejects", 3, 2)
    assert outcome(run := sync()) == ("with_rejects", 0, 2)
    assert run.rows_read == 2
    shop.execute("update src set v = 'ok' where id = 2", "insert into src values (6, 6, 'ok')")
    assert outcome(sync()) == ("with_rejects", 2, 1)
    assert (ids(warehouse), waiting(sync).keys) == ([1, 2, 3, 5, 6], [["4"]])
    shop.execute("delete from src where id = 4")
    assert sync().status == "unchanged"
    assert waiting(sync).count == 0


def test_rows_that_wait_do_not_use_up_the_error_limit(make, shop):
    sync = make("upsert")
    sync()
    insert(shop, "src", [(n, n, "bad") for n in (6, 7, 8)])
    assert outcome(sync()) == ("with_rejects", 0, 5)
    insert(shop, "src", [(n, n, "bad") for n in (9, 10, 11, 12)])
    sync(good=False)
    assert waiting(sync).count == 5


@pytest.mark.parametrize("cursor", [0, 3, 9, "null"])
def test_a_row_whose_cursor_moves_as_it_is_put_right_is_appended_once(
    make, shop, warehouse, cursor
):
    sync = make("append")
    sync()
    shop.execute(f"update src set v = 'ok', n = {cursor} where v = 'bad'")
    assert [sync().status for _run in range(2)] == ["succeeded", "unchanged"]
    assert ids(warehouse) == [1, 2, 3, 4, 5]


def test_a_repeated_range_leaves_an_appends_rows_to_the_next_run(make, shop, warehouse):
    sync = make("append")
    sync()
    shop.execute("update src set v = 'ok'")
    warehouse.execute("delete from dst where n <= 3")
    first_three = {"cursor_range": {"after": None, "through": "3"}, "only_tables": [sync.table.pk]}
    assert sync(**first_three).status == "with_rejects"
    assert sync().status == "succeeded"
    assert ids(warehouse) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("mode", MODES)
def test_a_crash_after_the_commit_forgets_and_doubles_no_row(
    make, shop, warehouse, monkeypatch, mode
):
    sync = make(mode)
    for fixed in (2, 4):
        with monkeypatch.context() as patch:
            patch.setattr(loads, "finish", _dying_after_a_load(loads.finish))
            sync(good=False)
        shop.execute(f"update src set v = 'ok' where id = {fixed}")
    assert sync().status == "succeeded"
    assert ids(warehouse) == [1, 2, 3, 4, 5]


def _dying_after_a_load(finish):
    """Only a load knows how many rows it wrote, and the recovery of one does not."""
    return lambda load, **facts: 1 / 0 if "rows" in facts else finish(load, **facts)


@pytest.mark.parametrize("engine", ["builtin", "datax"])
@pytest.mark.parametrize("mode", MODES)
def test_keys_of_text_and_bytes_find_their_rows(
    request, settings, make_sync, mariadb, postgresql, mode, engine
):
    if engine == "datax":
        settings.DATAX_HOME = request.getfixturevalue("datax_home")
    mariadb.execute(
        "create table src (a varchar(20), b varbinary(4), n int, v varchar(9), primary key (a, b))"
    )
    # DataX already fails on a NUL as it stages the rows, and the target later on the word long.
    rows = [("it's ${x}\\", b"\xff\0", 1, "a\0"), ("名", b"", 1, "long"), ("名", b"\0", 2, "ok")]
    insert(mariadb, "src", rows)
    key = ", primary key (a, b)" * (mode != "append")
    postgresql.execute(
        f"create table dst (a text, b bytea, n int, v text check (v <> 'long'){key})"
    )
    sync = make_sync(mariadb, postgresql, "n", mode, job=LIMIT | {"engine": engine})
    assert outcome(sync()) == ("with_rejects", 1, 2)
    assert sorted(waiting(sync).keys) == [["it's ${x}\\", "\\xff00"], ["名", "\\x"]]
    mariadb.execute("update src set v = 'ok'")
    assert outcome(run := sync()) == ("succeeded", 2, 0), log_of(run)
    assert sorted(rows_of(postgresql, "dst")) == sorted(rows_of(mariadb, "src"))


def test_a_masked_key_is_not_stored(make_sync, shop, warehouse):
    shop.execute("create table src (phone text primary key, n integer, v text)")
    insert(shop, "src", [("13800138000", 1, "bad"), ("13900139000", 2, "ok")])
    warehouse.execute("create table dst (phone text primary key, n integer, v check (v <> 'bad'))")
    masked = {"source": "phone", "transforms": [{"name": "mask_phone"}]}
    columns = [masked, {"source": "n"}, {"source": "v"}]
    sync = make_sync(shop, warehouse, "n", "upsert", job=LIMIT, columns=columns)
    sync()
    assert outcome(sync()) == ("with_rejects", 0, 1)
    stored = [*Watermark.objects.values("state"), *TableRun.objects.values("job_json")]
    assert "13800138000" not in json.dumps(stored)
    shop.execute("update src set v = 'ok'")
    assert outcome(sync()) == ("succeeded", 1, 0)


@pytest.mark.parametrize("mode", ["upsert", "mirror"])
def test_too_many_rows_are_read_again_by_their_range(
    make, shop, warehouse, monkeypatch, signed_in, mode
):
    monkeypatch.setattr(keys, "MOST_NAMED_KEYS", 1)
    sync = make(mode)
    sync()
    page = text_of(signed_in.get(f"/jobs/{sync.job.pk}/tables/{sync.table.pk}/"))
    assert "Rejected rows that wait 2" in page
    assert "reads their whole range again" in page
    shop.execute("update src set v = 'ok'")
    assert sync().status == "succeeded"
    assert (ids(warehouse), sync().status) == ([1, 2, 3, 4, 5], "unchanged")


def test_an_append_without_a_key_says_that_it_passes_them_over(make, shop, warehouse, signed_in):
    sync = make("append", key="")
    sync()
    shop.execute("update src set v = 'ok'")
    assert (sync().status, ids(warehouse)) == ("unchanged", [1, 3, 5])
    address = f"/jobs/{sync.job.pk}/tables/{sync.table.pk}/"
    assert "not tried again: 2" in text_of(signed_in.get(address))
    [mark] = signed_in.get(f"/api{address}marks/").json()
    assert (mark["rejected_rows"], mark["passed_over"]) == (0, 2)
