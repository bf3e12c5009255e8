"""A mirror's runs: what arrives, what goes, and what must never go by surprise."""

import pytest

from jobs.models import TableMapping
from runs import actions
from runs.execution import sweeps
from runs.models import Run, Status, Trigger
from tests.support import systems
from tests.support.dashboard import edit, log_of
from tests.support.systems import insert, rows_of

TARGETS = [name for name in systems.DATABASES if name != "oracle"]
USERS = "create table users (id int primary key, email varchar(30) not null unique, age int)"
ORDERS = "create table orders (id int primary key, u int, foreign key (u) references users (id))"


@pytest.fixture
def source(file_root):
    return systems.SqliteFile(file_root / "source.db")


@pytest.fixture(params=TARGETS)
def target(request):
    return request.getfixturevalue("warehouse" if request.param == "sqlite" else request.param)


@pytest.fixture
def mirror(make_job, source):
    def make(target, *tables, job=None, **options):
        entries = [{"source_table": name, "mode": "mirror", **options} for name in tables]
        return make_job(source, target, entries, **(job or {}))

    return make


@pytest.fixture
def scheduled(work):
    def run(job):
        queued = actions.queue_run(job, {}, Trigger.SCHEDULE)
        work()
        return Run.objects.get(pk=queued.pk)

    return run


def counts(run):
    assert run.status == Status.SUCCEEDED, log_of(run)
    return run.rows_inserted, run.rows_updated, run.rows_deleted


def users(count):
    return [(id_, f"{id_}@x", 20) for id_ in range(1, count + 1)]


def both(source, target, *statements):
    for database in (source, target):
        database.execute(*statements)


def test_inserts_updates_and_deletes_arrive_and_edits_are_undone(source, target, mirror, run_job):
    source.execute(USERS)
    insert(source, "users", users(9))
    job = mirror(target, "users", where="age < 60")
    assert counts(run_job(job)) == (9, 0, 0)
    source.execute(
        "delete from users where id = 1",
        "insert into users values (10, '1@x', 30)",
        "update users set age = 21 where id = 2",
        "update users set age = 70 where id = 3",
    )
    target.execute("update users set age = 0 where id = 4", "delete from users where id = 5")
    run = run_job(job)
    assert (counts(run), run.rows_written) == ((2, 2, 2), 4)
    assert rows_of(target, "users") == rows_of(source, "users where age < 60")
    assert counts(run_job(job)) == (0, 0, 0)


def test_unchanged_rows_are_not_written(source, postgresql, mirror, run_job):
    source.execute(USERS)
    insert(source, "users", users(3))
    run_job(job := mirror(postgresql, "users"))
    before = rows_of(postgresql, "users", "id, xmin::text")
    source.execute("update users set age = 1 where id = 2")
    run_job(job)
    after = rows_of(postgresql, "users", "id, xmin::text")
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]


@pytest.mark.parametrize("has_children", [False, True])
def test_unique_values_change_hands(source, target, mirror, run_job, has_children):
    both(source, target, USERS)
    insert(source, "users", users(5))
    run_job(job := mirror(target, "users"))
    if has_children:
        target.execute(
            "create table notes (u int, foreign key (u) references users (id) on delete cascade)",
            "insert into notes values (1), (2)",
        )
    source.execute("delete from users")
    insert(source, "users", [(n, f"{n % 3 + 1}@x", 20) for n in (1, 2, 3)])
    insert(source, "users", [(4, "5@x", 20), (5, "new", 20), (6, "4@x", 20)])
    assert counts(run_job(job)) == (1, 5, 0)
    assert rows_of(target, "users") == rows_of(source, "users")
    assert not has_children or rows_of(target, "notes") == [(1,), (2,)]


def test_a_table_with_no_key_is_a_bag_of_rows(source, target, mirror, run_job):
    source.execute("create table hits (page varchar(9), weight real)")
    insert(source, "hits", [("a", 1.5)] * 3 + [("a", 2.5), ("b", None), (None, None), (None, None)])
    run_job(job := mirror(target, "hits"))
    target.execute("alter table hits add note varchar(9)", "update hits set note = 'kept'")
    source.execute(
        "delete from hits where rowid in (1, 2, 6)", "insert into hits values ('b', null)"
    )
    assert counts(run_job(job)) == (1, 0, 3)
    assert sorted(target.execute("select * from hits"), key=repr) == sorted(
        [
            *[("a", 1.5, "kept"), ("a", 2.5, "kept"), (None, None, "kept")],
            *[("b", None, "kept"), ("b", None, None)],
        ],
        key=repr,
    )


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_flag_is_set_and_cleared(source, target, mirror, run_job, key):
    source.execute(f"create table t (id int {key}, word varchar(9))")
    insert(source, "t", [(1, "a"), (2, "b")])
    run_job(job := mirror(target, "t", deletes="flag"))
    live = "t where _deleted_at is null"
    source.execute("delete from t where id = 1")
    assert counts(run_job(job)) == (0, 0, 1)
    assert (len(rows_of(target, "t", "id")), rows_of(target, live, "id")) == (2, [(2,)])
    assert counts(run_job(job)) == (0, 0, 0)
    source.execute("insert into t values (1, 'a')")
    run_job(job)
    assert rows_of(target, live, "id") == [(1,), (2,)]
    assert len(rows_of(target, "t", "id")) == (2 if key else 3)


@pytest.mark.parametrize("mode", ["mirror", "replace"])
def test_a_run_that_would_remove_most_rows_changes_nothing(
    source, target, mirror, run_job, work, mode
):
    source.execute(USERS)
    insert(source, "users", users(200))
    limit = {"max_shrink": 0.5} if mode == "replace" else {}
    run_job(job := mirror(target, "users", mode=mode, **limit))
    source.execute("delete from users where id > 100")
    assert run_job(job).status == Status.SUCCEEDED
    source.execute("delete from users where id > 49", "update users set age = 1")
    run = run_job(job)
    assert run.status == Status.FAILED
    assert "51 of the 100 rows" in run.cause
    assert run.tables.get().shrinkage == {"rows": 100, "removed": 51}
    assert rows_of(target, "users") == users(100)
    Run.objects.filter(pk=actions.queue_run(job, {}, Trigger.API).pk).update(allow_shrink=True)
    work()
    assert rows_of(target, "users") == rows_of(source, "users")


def test_a_rejected_row_keeps_its_old_version(source, target, mirror, run_job):
    source.execute("create table users (id int primary key, email varchar(30), age int)")
    target.execute(USERS.replace("age int", "age int check (age < 99)"))
    insert(source, "users", users(5))
    run_job(job := mirror(target, "users", job={"error_limit": 9}))
    source.execute(
        "update users set age = 'old' where id = 1",
        "update users set age = 100 where id = 2",
        "update users set email = '4@x', age = 1 where id = 3",
        "delete from users where id = 5",
    )
    run = run_job(job)
    assert (run.status, run.rows_rejected, run.rows_deleted) == (Status.WITH_REJECTS, 3, 1)
    assert rows_of(target, "users") == users(4)


@pytest.mark.parametrize("action", ["on delete cascade", "on delete set null", ""])
def test_a_delete_never_reaches_a_table_outside_the_job(source, target, mirror, run_job, action):
    both(source, target, USERS)
    insert(source, "users", users(3))
    run_job(job := mirror(target, "users"))
    target.execute(
        f"create table notes (u int, foreign key (u) references users (id) {action})",
        "insert into notes values (1)",
    )
    source.execute("delete from users where id = 2")
    assert counts(run_job(job)) == (0, 0, 1)
    source.execute("delete from users where id = 1", "update users set age = 1")
    run = run_job(job)
    assert run.status == Status.FAILED
    assert "notes still refers to them" in run.cause
    assert (rows_of(target, "users"), rows_of(target, "notes")) == (users(3)[::2], [(1,)])


@pytest.mark.parametrize("cursor", ["", "id"])
def test_foreign_keys_decide_the_order_of_writes(source, target, mirror, run_job, cursor):
    both(source, target, USERS, ORDERS)
    insert(source, "users", users(3))
    insert(source, "orders", [(1, 1), (2, 2), (3, 3)])
    job = mirror(target, "orders", "users", cursor=cursor)
    assert counts(run_job(job)) == (6, 0, 0)
    # The new user has the old one's address, and gets an order while the old one still has any.
    source.execute(
        "delete from users where id in (1, 2)",
        "delete from orders where id in (1, 2)",
        "insert into users values (9, '1@x', 20)",
        "insert into orders values (4, 9)",
    )
    assert counts(run_job(job)) == (2, 0, 4)
    for table in ("users", "orders"):
        assert rows_of(target, table) == rows_of(source, table)


def test_a_table_that_refers_to_itself(source, target, mirror, run_job):
    staff = (
        "create table staff (id int primary key, boss int,"
        " foreign key (boss) references staff (id))"
    )
    both(source, target, staff)
    insert(source, "staff", [(1, None), (2, 1), (3, 2), (4, 3), (5, 5), (6, 1), (7, 6)])
    run_job(job := mirror(target, "staff"))
    target.execute("update staff set boss = 7 where id = 6")
    source.execute("delete from staff")
    insert(source, "staff", [(1, None), (4, 9), (8, 9), (9, 1)])
    assert counts(run_job(job)) == (2, 1, 5)
    assert rows_of(target, "staff") == rows_of(source, "staff")


def stamped(source):
    source.execute("create table t (id int primary key, email varchar(9) unique, at datetime)")
    insert(source, "t", [(n, f"{n}@x", f"2025-01-0{n} 10:00:00") for n in range(1, 6)])


def test_a_sweep_finds_what_the_cursor_cannot_see(source, target, mirror, run_job):
    stamped(source)
    run_job(job := mirror(target, "t", cursor="at"))
    assert run_job(job).status == Status.UNCHANGED
    source.execute(
        "delete from t where id = 1",
        "update t set id = 9 where id = 2",
        "update t set email = 'older', at = '2024-01-01 10:00:00' where id = 3",
        "insert into t values (6, '6@x', '2025-01-06 10:00:00')",
    )
    target.execute("delete from t where id = 4")
    run = run_job(job)
    assert counts(run) == (3, 1, 2)
    assert rows_of(target, "t", "id, email") == rows_of(source, "t", "id, email")
    assert "All rows are held" not in log_of(run)


def test_scheduled_runs_space_their_sweeps(source, warehouse, mirror, scheduled, run_job):
    stamped(source)
    run_job(job := mirror(warehouse, "t", cursor="at"))
    source.execute("delete from t where id = 1")
    assert counts(scheduled(job)) == (0, 0, 1)
    TableMapping.objects.update(sweep_seconds=60)
    swept_at = TableMapping.objects.get().swept_at
    source.execute("delete from t where id = 2", "insert into t values (6, '6@x', '2025-02-01')")
    assert counts(scheduled(job)) == (1, 0, 0)
    assert TableMapping.objects.get().swept_at == swept_at
    assert counts(run_job(job)) == (0, 0, 1)
    assert TableMapping.objects.get().swept_at > swept_at


def test_a_deleted_row_in_a_new_ones_way_calls_for_a_sweep(source, target, mirror, scheduled):
    stamped(source)
    scheduled(job := mirror(target, "t", cursor="at"))
    TableMapping.objects.update(sweep_seconds=60)
    source.execute(
        "delete from t where id = 1", "insert into t values (6, '1@x', '2025-02-01 10:00:00')"
    )
    assert counts(scheduled(job)) == (1, 0, 1)


def test_a_mirror_on_each_engine(mariadb, postgresql, make_job, run_job, engine):
    mariadb.execute(
        "create table t (a varbinary(4), b timestamp(6), word text, at datetime(6),"
        " primary key (a, b))",
        *(
            f"insert into t values (x'0{n}00', '2025-01-0{n}', 'w', '2025-01-0{n}')"
            for n in (1, 2, 3)
        ),
    )
    table = {"source_table": "t", "mode": "mirror", "cursor": "at"}
    job = make_job(mariadb, postgresql, [table], engine=engine)
    assert counts(run_job(job)) == (3, 0, 0)
    mariadb.execute(
        "delete from t where a = x'0100'", "update t set at = '2024-01-01' where a = x'0200'"
    )
    assert counts(run_job(job)) == (0, 1, 1)
    edit(job, tables=[table | {"cursor": ""}])
    mariadb.execute("update t set word = 'new' where a = x'0300'")
    assert counts(run_job(job)) == (0, 1, 0)
    assert rows_of(postgresql, "t", "a, word") == [(b"\2\0", "w"), (b"\3\0", "new")]


def test_a_query_that_repeats_a_key_is_never_green(source, warehouse, make_job, run_job):
    source.execute("create table t (id int, word text)", "insert into t values (1, 'a')")
    table = {"query": "select * from t", "target_table": "t", "mode": "mirror", "key": ["id"]}
    run_job(job := make_job(source, warehouse, [table]))
    source.execute("insert into t values (1, 'b')")
    assert run_job(job).status == Status.FAILED
    assert rows_of(warehouse, "t") == [(1, "a")]


def test_a_row_that_is_updated_during_the_run_is_not_left_older_than_the_run(
    source, warehouse, mirror, run_job, monkeypatch
):
    stamped(source)
    run_job(job := mirror(warehouse, "t", cursor="at"))
    source.execute("update t set email = 'first', at = '2025-02-01 10:00:00' where id = 1")
    sweep = sweeps.sweep

    def sweep_and_update(*arguments):
        scope = sweep(*arguments)
        source.execute("update t set email = 'second', at = '2025-03-01 10:00:00' where id = 1")
        return scope

    monkeypatch.setattr(sweeps, "sweep", sweep_and_update)
    run_job(job)
    assert rows_of(warehouse, "t where id = 1", "email") == [("second",)]


def test_a_wide_bag_and_a_deferrable_key(source, postgresql, mirror, run_job):
    columns = ", ".join(f"c{number} int" for number in range(120))
    source.execute(f"create table wide ({columns})", USERS)
    postgresql.execute(USERS.replace("primary key", "primary key deferrable"))
    insert(source, "wide", [(number,) * 120 for number in range(3)])
    insert(source, "users", users(2))
    run_job(job := mirror(postgresql, "wide", "users"))
    source.execute("delete from wide where c0 = 1", "update users set age = 1 where id = 1")
    assert counts(run_job(job)) == (0, 1, 1)


def test_a_file_is_mirrored_and_a_broken_line_deletes_nothing(
    file_root, warehouse, make_job, run_job
):
    (folder := file_root / "in").mkdir()
    (folder / "t.csv").write_text("id,word\n1,a\n2,b\n3,c\n")
    table = {"source_table": "t.csv", "target_table": "t", "mode": "mirror", "key": ["id"]}
    job = make_job(systems.Folder(folder), warehouse, [table], error_limit=1)
    assert counts(run_job(job)) == (3, 0, 0)
    (folder / "t.csv").write_text("id,word\n3,C\n2,b,broken\n")
    assert run_job(job).status == Status.WITH_REJECTS
    assert rows_of(warehouse, "t", "word") == [("C",), ("a",), ("b",)]
    (folder / "t.csv").write_text("id,word\n3,C\n2,b\n")
    assert counts(run_job(job)) == (0, 0, 1)


def test_a_source_cannot_bring_the_flag(source, warehouse, mirror, run_job):
    source.execute("create table t (id int primary key, _deleted_at datetime)")
    assert "sets _deleted_at itself" in run_job(mirror(warehouse, "t", deletes="flag")).cause


def test_no_name_of_a_table_hides_it_from_the_guard(source, warehouse, mirror, run_job):
    both(source, warehouse, "create table c (id int primary key)", "insert into c values (1), (2)")
    warehouse.execute(
        "create table notes (id int, c_id int references c (id) on delete cascade)",
        "insert into notes values (7, 1)",
    )
    source.execute("delete from c where id = 1")
    assert "notes still refers" in run_job(mirror(warehouse, "c")).cause


def test_a_child_that_its_foreign_key_has_changed_needs_no_stamp(source, target, mirror, run_job):
    both(source, target, USERS, ORDERS)
    insert(source, "users", users(3))
    insert(source, "orders", [(1, 1), (2, 2), (3, 3)])
    run_job(job := mirror(target, "orders", "users", cursor="id"))
    source.execute("delete from users where id = 1", "update orders set u = null where id = 1")
    assert counts(run_job(job)) == (0, 1, 1)


def test_a_failed_second_transaction_says_what_the_first_wrote(source, warehouse, mirror, run_job):
    both(source, warehouse, USERS, ORDERS)
    insert(source, "users", users(2))
    insert(source, "orders", [(1, 1)])
    run_job(job := mirror(warehouse, "orders", "users"))
    source.execute("update users set id = 3 where id = 1", "update users set email = id")
    run = run_job(job)
    assert (run.status, run.rows_written) == (Status.FAILED, 2)
    assert "orders still refers" in run.cause
    assert "may have arrived" not in run.cause


def test_rows_are_matched_by_the_key_that_others_refer_to(source, target, mirror, run_job):
    notes = "create table notes (e varchar(30), foreign key (e) references users (email))"
    both(source, target, USERS, notes)
    insert(source, "users", users(4))
    insert(source, "notes", [(f"{number}@x",) for number in range(1, 5)])
    run_job(job := mirror(target, "users", "notes"))
    source.execute("delete from users", "update notes set e = 'new' where e = '4@x'")
    insert(source, "users", [(9, "1@x", 20), (2, "3@x", 20), (3, "2@x", 20), (4, "new", 20)])
    assert counts(run_job(job)) == (2, 3, 2)
    for table in ("users", "notes"):
        assert rows_of(target, table) == rows_of(source, table)


def test_no_flag_is_left_after_a_change_to_remove(source, warehouse, mirror, run_job):
    source.execute("create table t (id int primary key)", "insert into t values (1), (2), (3)")
    run_job(job := mirror(warehouse, "t", deletes="flag"))
    source.execute("delete from t where id < 3")
    run_job(job)
    source.execute("insert into t values (1)")
    edit(job, tables=[{"source_table": "t", "mode": "mirror", "deletes": "remove"}])
    run_job(job)
    assert rows_of(warehouse, "t") == [(1, None), (3, None)]


@pytest.mark.parametrize("cursor", ["", "at"])
def test_a_row_that_a_transformer_rejects_holds_no_delete_back(
    source, warehouse, mirror, run_job, cursor
):
    stamped(source)
    cut = {"source": "email", "transforms": [{"name": "dx_substr", "arguments": ["2", "1"]}]}
    source.execute("update t set email = '..' || id")
    columns = [{"source": "id"}, {"source": "at"}, cut]
    run_job(job := mirror(warehouse, "t", cursor=cursor, columns=columns, job={"error_limit": 1}))
    source.execute(
        "delete from t where id = 1",
        "update t set email = '', at = '2025-02-01 10:00:00' where id = 2",
    )
    run = run_job(job)
    assert (run.status, run.rows_rejected, run.rows_deleted) == (Status.WITH_REJECTS, 1, 1)
    assert rows_of(warehouse, "t", "id, email") == [(n, str(n)) for n in range(2, 6)]
