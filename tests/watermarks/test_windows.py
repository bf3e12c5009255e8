"""No gaps and no doubles: late commits, ties, NULLs and stamps from the future."""

import time
from contextlib import contextmanager

import pytest

from runs.models import Status
from tests.support.systems import SqliteFile, insert, rows_of
from watermarks import late_commits, source

NOON = "2024-01-01 12:00:00"


def make_tables(origin, target, key="primary key"):
    stamp = "timestamp null" if origin.kind == "mysql" else "timestamp"
    origin.execute(
        f"create table src (id int {key}, at {stamp}, v text)", "create index i on src (at)"
    )
    # With no key, so that a doubled row would stay and be seen.
    target.execute("create table dst (id int, v text)")


def for_mode(target, mode):
    if mode == "upsert":
        target.execute("create unique index k on dst (id)")


def ids(target):
    return [row[0] for row in rows_of(target, "dst", "id")]


@contextmanager
def open_transaction(database, statement):
    with database.connect() as connection, connection.cursor() as cursor:
        cursor.execute("begin")
        cursor.execute(statement)
        yield
        cursor.execute("commit")


@pytest.fixture
def no_grace(monkeypatch):
    """So that it is the open transactions that are tested, and in little time."""
    monkeypatch.setattr(late_commits, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(late_commits, "_WAIT_SECONDS", 0.3)


@pytest.mark.parametrize("cursor", ["id", "at"])
def test_a_late_commit_arrives_once(server, postgresql, make_sync, mode, cursor, no_grace):
    make_tables(server, postgresql)
    for_mode(postgresql, mode)
    sync = make_sync(server, postgresql, cursor, mode)
    with open_transaction(server, "insert into src values (2, now(), 'late')"):
        time.sleep(1.1 if cursor == "at" else 0)
        server.execute("insert into src values (3, now(), 'a')")
        sync()
        server.execute("insert into src values (4, now(), 'b')")
        sync()
        assert sync().status == Status.UNCHANGED
        assert ids(postgresql) == [3, 4]
    sync()
    assert ids(postgresql) == [2, 3, 4]
    assert sync().status == Status.UNCHANGED


def test_postgresql_needs_no_right_to_see_a_late_commit(postgresql, make_sync, mode, no_grace):
    make_tables(postgresql, postgresql)
    for_mode(postgresql, mode)
    user = f"plain_{postgresql.name}"
    postgresql.execute(f"create user {user} password 'x'", f"grant select on src to {user}")
    sync = make_sync(
        postgresql, postgresql, "id", mode, account={"username": user, "password": "x"}
    )
    with open_transaction(postgresql, "insert into src values (1, now(), 'late')"):
        postgresql.execute("insert into src values (2, now(), 'a')")
        sync()
        sync()
    sync()
    assert ids(postgresql) == [1, 2]
    assert sync.table.marks.get().cursor.settled.is_exact


def test_the_look_back_stands_in_where_transactions_are_hidden(
    mariadb, postgresql, make_sync, mode
):
    make_tables(mariadb, postgresql)
    for_mode(postgresql, mode)
    user = f"u{mariadb.name}"
    mariadb.execute(f"grant select on {mariadb.name}.* to {user}@'127.0.0.1' identified by 'x'")
    sync = make_sync(mariadb, postgresql, "at", mode, account={"username": user, "password": "x"})
    mariadb.execute(f"insert into src values (1, '{NOON}', 'a')")
    sync()
    assert not sync.table.marks.get().cursor.settled.is_exact
    mariadb.execute("insert into src values (2, '2024-01-01 11:56:00', 'late')")
    sync()
    assert ids(postgresql) == [1, 2]


def test_ties_nulls_and_the_newest_row_arrive_once(postgresql, mariadb, make_sync, mode, engine):
    make_tables(mariadb, postgresql)
    for_mode(postgresql, mode)
    sync = make_sync(mariadb, postgresql, "at", mode, job={"engine": engine})
    insert(mariadb, "src", [(1, "2020-01-01 00:00:00", "a"), (10, NOON, "b"), (5, None, "c")])
    sync()
    assert ids(postgresql) == [1, 5, 10]
    insert(mariadb, "src", [(7, NOON, "tie"), (6, None, "no stamp")])
    sync()
    assert ids(postgresql) == [1, 5, 6, 7, 10]
    assert sync().status == Status.UNCHANGED


def test_only_new_rows_are_read(postgresql, make_sync, mode):
    make_tables(postgresql, postgresql)
    for_mode(postgresql, mode)
    sync = make_sync(postgresql, postgresql, "id", mode, where="v <> 'no' -- a comment")
    postgresql.execute("insert into src select i, now(), 'a' from generate_series(1, 3000) i")
    assert sync().rows_read == 3000
    insert(postgresql, "src", [(3001, NOON, "a"), (3002, NOON, "no")])
    assert sync().rows_read == 1
    assert [(w.after, w.through, w.rows) for w in sync.table.marks.get().loads.all()] == [
        ("3000", "3001", 1),
        (None, "3000", 3000),
    ]


def test_a_second_update_in_the_same_second_arrives(postgresql, make_sync):
    make_tables(postgresql, postgresql)
    for_mode(postgresql, "upsert")
    sync = make_sync(postgresql, postgresql, "at", "upsert")
    insert(postgresql, "src", [(1, NOON, "first")])
    sync()
    postgresql.execute("update src set v = 'second'")
    sync()
    assert rows_of(postgresql, "dst") == [(1, "second")]


def test_a_stamp_from_the_future_hides_no_later_row(server, postgresql, make_sync, mode):
    make_tables(server, postgresql)
    for_mode(postgresql, mode)
    sync = make_sync(server, postgresql, "at", mode)
    insert(server, "src", [(1, NOON, "a"), (2, "2037-01-01 00:00:00", "typo")])
    sync()
    server.execute("insert into src values (3, now(), 'b')")
    sync()
    assert ids(postgresql) == [1, 2, 3]


def test_the_hour_that_comes_twice_loses_no_row(mysql, postgresql, make_sync, mode):
    make_tables(mysql, postgresql)
    for_mode(postgresql, mode)
    sync = make_sync(mysql, postgresql, "at", mode)
    # In Berlin these are 02:45 in summer time, and half an hour later 02:15.
    for number, moment in enumerate([1729989900, 1729991700]):
        row = f"{number}, from_unixtime({moment}), 'a'"
        mysql.execute("set time_zone = '+00:00'", f"insert into src values ({row})")
        sync()
    assert ids(postgresql) == [0, 1]


def test_rows_without_a_key_wait_for_an_open_transaction(postgresql, make_sync, no_grace):
    make_tables(postgresql, postgresql, key="")
    sync = make_sync(postgresql, postgresql, "id", "append")
    insert(postgresql, "src", [(1, NOON, "a"), (1, NOON, "a")])
    sync()
    with open_transaction(postgresql, "insert into src values (2, now(), 'late')"):
        insert(postgresql, "src", [(3, NOON, "b")])
        sync()
        assert ids(postgresql) == [1, 1]
        assert sync.table.marks.get().cursor.is_waiting
    sync()
    assert ids(postgresql) == [1, 1, 2, 3]
    insert(postgresql, "src", [(3, NOON, "b")])
    assert "no short list of keys" in sync(good=False).cause


def test_a_tail_too_scattered_to_list_waits_and_is_not_doubled(
    postgresql, make_sync, no_grace, monkeypatch
):
    monkeypatch.setattr(source, "_MOST_RUNS", 2)
    make_tables(postgresql, postgresql)
    sync = make_sync(postgresql, postgresql, "id", "append")
    insert(postgresql, "src", [(1, NOON, "a")])
    sync()
    with open_transaction(postgresql, "insert into src values (2, now(), 'late')"):
        insert(postgresql, "src", [(4, NOON, "early")])
        sync()
        insert(postgresql, "src", [(6, NOON, "held"), (8, NOON, "held")])
        sync()
        assert ids(postgresql) == [1, 4]
    sync()
    assert ids(postgresql) == [1, 2, 4, 6, 8]


def test_a_query_takes_its_key_from_the_target(mariadb, postgresql, make_sync, mode):
    make_tables(mariadb, postgresql)
    for_mode(postgresql, "upsert")
    query = "select a.id, a.at, upper(b.v) v from src a join src b using (id);"
    sync = make_sync(mariadb, postgresql, "at", mode, source_table="", query=query)
    for number in (1, 2):
        insert(mariadb, "src", [(number, NOON, "a")])
        sync()
    assert rows_of(postgresql, "dst") == [(1, "A"), (2, "A")]


def test_sqlite_keeps_times_as_text(file_root, make_sync, mode):
    database = SqliteFile(file_root / "times.db")
    database.execute("create table src (id text, n int, at text, primary key (id, n))")
    sync = make_sync(database, database, "at", mode)
    for row in [("it's", 1, "2024-01-01T12:00:00Z"), ("it's", 2, "2024-01-01T12:00:00Z")]:
        insert(database, "src", [row])
        sync()
    assert rows_of(database, "dst") == rows_of(database, "src")
    assert sync().status == Status.UNCHANGED


def test_check_warns_of_a_cursor_without_an_index(postgresql, make_sync):
    postgresql.execute("create table src (id int primary key, at timestamp)")
    assert "no index" in str(make_sync(postgresql, postgresql, "at", "upsert").job.findings)


def test_a_row_without_a_stamp_is_found_among_many(postgresql, make_sync):
    make_tables(postgresql, postgresql)
    for_mode(postgresql, "upsert")
    sync = make_sync(postgresql, postgresql, "at", "upsert")
    postgresql.execute("insert into src select i, null, 'a' from generate_series(1, 1500) i")
    sync()
    assert sync().status == Status.UNCHANGED
    postgresql.execute("update src set at = now() where id = 1", "insert into src values (0)")
    sync()
    assert len(ids(postgresql)) == 1501
