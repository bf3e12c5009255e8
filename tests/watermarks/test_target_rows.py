"""Rows below the watermark that the target has lost, has already, or has with other values."""

import pytest

from runs.models import Status
from tests.support.systems import rows_of
from tests.watermarks.support import add_events, ids, is_equal, save
from watermarks.marks import reset_mark
from watermarks.models import Watermark

appends = pytest.mark.parametrize("mode", ["append"])
upserts = pytest.mark.parametrize("mode", ["upsert"])
MASK = {"name": "dx_replace", "arguments": ["0", "1", "*"]}


def fill_v(sync, **column):
    plain = {"origin": "column", "transforms": []}
    columns = [plain | {"source": name, "target": name} for name in ("id", "at", "v")]
    save(sync, columns=[*columns[:2], columns[2] | column])


def dump(database):
    database.execute("create table dump as table dst")


def restore(database):
    database.execute("truncate dst", "insert into dst table dump")


@pytest.mark.parametrize(("mode", "has_news"), [("append", False), ("upsert", True)])
def test_a_target_that_is_restored_gets_its_newest_rows_again(events, make_sync, mode, has_news):
    sync = make_sync(events, events, "at", mode)
    sync()
    events.execute("delete from src where id < 5", "delete from dst where id < 5")
    dump(events)
    for number in (21, 22):
        add_events(events, number, number)
        sync()
    restore(events)
    add_events(events, 23, 22 + has_news)
    if mode == "append":
        assert "reset the watermark to 2024-01-01 20:00:00." in sync(good=False).cause
        reset_mark(sync.table, "2024-01-01 20:00:00")
    sync()
    assert (is_equal(events), sync().status) == (True, Status.UNCHANGED)


def test_a_target_that_lacks_the_end_of_one_load_is_noticed(events, make_sync, mode):
    sync = make_sync(events, events, "id", mode)
    sync()
    events.execute("delete from dst where id > 12")
    if mode == "append":
        assert "reset the watermark to 12." in sync(good=False).cause
        reset_mark(sync.table, "12")
    sync()
    assert is_equal(events)


@upserts
def test_a_restored_mirror_gets_updates_and_late_rows_but_not_what_was_pruned(events, make_sync):
    events.execute("alter table dst drop at")
    sync = make_sync(events, events, "at", "upsert")
    sync()
    events.execute("delete from dst where id <= 5")
    add_events(events, 21, 21)
    sync()
    dump(events)
    events.execute(
        "update src set v = 'new', at = '2024-02-01' where id = 7",
        "update src set v = 'late', at = '2024-01-01 15:30' where id = 8",
    )
    sync()
    restore(events)
    sync()
    assert rows_of(events, "dst") == rows_of(events, "src", "id, v")[5:]


@appends
def test_pruning_and_draining_the_target_is_no_fault(events, make_sync):
    sync = make_sync(events, events, "id", "append")
    sync()
    # The second leaves a stray row behind, as a consumer does with one that it cannot take.
    for number, taken in enumerate(["id < 10", "id <> 15", "id <> 15", "true"]):
        events.execute(f"delete from dst where {taken}")
        assert sync().status == Status.UNCHANGED
        add_events(events, 21 + number * 5, 25 + number * 5)
        assert sync().rows_written == 5
    assert ids(events) == [36, 37, 38, 39, 40]


@upserts
def test_a_shared_mirror_can_be_pruned_of_all_that_one_source_gave(events, make_sync):
    sync = make_sync(events, events, "at", "upsert")
    sync()
    events.execute("insert into dst values (99, now(), 'other')", "delete from dst where id < 99")
    assert (sync().status, ids(events)) == (Status.UNCHANGED, [99])


def test_a_row_that_is_deleted_at_both_ends_is_no_fault(events, make_sync, mode):
    sync = make_sync(events, events, "id", mode)
    sync()
    events.execute("delete from src where id = 20", "delete from dst where id = 20")
    assert sync().status == Status.UNCHANGED


@appends
@pytest.mark.parametrize("has_run", [False, True])
def test_a_target_that_is_ahead_of_an_older_mark_is_not_doubled(events, make_sync, has_run):
    sync = make_sync(events, events, "id", "append")
    if has_run:
        sync()
    add_events(events, 21, 25)
    events.execute("insert into dst table src except table dst")
    assert "would be doubled" in sync(good=False).cause
    events.execute("alter table dst add primary key (id)")
    sync()
    assert is_equal(events)


@appends
def test_a_mark_of_the_last_release_goes_on_and_is_then_checked(events, make_sync):
    sync = make_sync(events, events, "id", "append")
    sync()
    stored = ("settled", "newest", "tail", "nulls", "is_waiting", "columns")
    state = Watermark.objects.get().state
    Watermark.objects.update(state={name: state[name] for name in stored})
    assert sync().status == Status.UNCHANGED
    add_events(events, 0, 0)
    events.execute("delete from dst where id > 15")
    assert "reset the watermark to 15." in sync(good=False).cause
    events.execute("insert into dst select * from src where id > 15")
    assert (sync().rows_written, is_equal(events)) == (1, True)


@pytest.mark.parametrize(
    ("mode", "column", "value"),
    [
        ("upsert", {"transforms": [MASK]}, "*1"),
        ("upsert", {"source": "shop", "origin": "constant"}, "shop"),
        ("append", {"source": "upper(v)", "origin": "expression"}, "V1"),
    ],
    ids=["mask", "constant", "expression"],
)
def test_a_column_that_is_filled_otherwise_changes_the_older_rows(
    events, make_sync, mode, column, value
):
    sync = make_sync(events, events, "id", mode)
    sync()
    fill_v(sync, **column)
    if mode == "append":
        assert "or none, in v." in sync(good=False).cause
        events.execute("alter table dst add primary key (id)")
        reset_mark(sync.table)
    sync()
    assert (rows_of(events, "dst", "id, v")[0], sync().status) == ((1, value), Status.UNCHANGED)


@upserts
def test_a_key_that_is_filled_otherwise_doubles_no_row(events, make_sync):
    events.execute("alter table dst drop constraint dst_pkey, add primary key (v)")
    sync = make_sync(events, events, "id", "upsert")
    sync()
    fill_v(sync, transforms=[MASK])
    assert "or none, in v." in sync(good=False).cause


@appends
def test_an_append_can_leave_its_older_rows_as_they_are(events, make_sync):
    sync = make_sync(events, events, "id", "append")
    sync()
    fill_v(sync)
    assert sync().status == Status.UNCHANGED
    fill_v(sync, transforms=[MASK])
    add_events(events, 21, 21)
    assert "reset it to 20." in sync(good=False).cause
    reset_mark(sync.table, "20")
    fill_v(sync)
    assert "reset it to 20." in sync(good=False).cause
    fill_v(sync, transforms=[MASK])
    sync()
    assert rows_of(events, "dst", "id, v")[-2:] == [(20, "v20"), (21, "*21")]


@upserts
@pytest.mark.parametrize("is_added_by_run", [False, True])
def test_an_added_column_does_not_wait_for_a_new_row(events, make_sync, is_added_by_run):
    sync = make_sync(events, events, "id", "upsert", job={"add_new_columns": is_added_by_run})
    sync()
    # An upsert would read the newest row again, as it has changed.
    events.execute("delete from src where id = 20", "delete from dst where id = 20")
    sync()
    events.execute("alter table src add w int default 7")
    if not is_added_by_run:
        assert sync().status == Status.UNCHANGED
        events.execute("alter table dst add w int")
    sync()
    assert (is_equal(events), sync().status) == (True, Status.UNCHANGED)


@appends
def test_an_append_stops_for_an_added_column_only_if_older_rows_have_values(events, make_sync):
    sync = make_sync(events, events, "id", "append", job={"add_new_columns": True})
    sync()
    events.execute("alter table src add w int")
    sync()
    assert (is_equal(events), sync().status) == (True, Status.UNCHANGED)
    events.execute("alter table src add x int default 7")
    assert "or none, in x." in sync(good=False).cause
    events.execute("truncate dst", "insert into src (id) values (21)")
    assert sync().rows_written == 1
