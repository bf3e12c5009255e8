"""A reload disturbs no reader, and fools none of ours.

Readers here give up on a lock after a few seconds, so one that a load holds back fails its test.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.schema import TEXT, Column, TableName
from tests.engine.test_all_or_nothing import NEW, OLD_ROWS, all_tables, replacing
from tests.support import jobs
from tests.support.live import fetch, held_before_commit, insert_many, outcome_of, started
from tests.support.systems import SERVERS, connector, rows_of

OLD, COUNT = [("old", OLD_ROWS)], "select v, count(*) from dst group by v"
IMPATIENT = {
    "postgresql": "set lock_timeout = '3s'",
    "mysql": "set lock_wait_timeout = 3",
    "sqlite": "pragma busy_timeout = 3000",
}
SNAPSHOT = {
    "postgresql": ("begin isolation level repeatable read", "select 1"),
    "mysql": ("start transaction with consistent snapshot",),
}
WAITING = {
    "postgresql": "select 1 from pg_stat_activity "
    "where datname = current_database() and wait_event_type = 'Lock'",
    "mysql": "select 1 from information_schema.processlist "
    "where db = database() and state like '%metadata lock'",
}


def filled(database):
    database.execute("create table dst (id int primary key, v varchar(200))")
    insert_many(database, "dst", range(OLD_ROWS), "old")
    return database


def read(database):
    return database.execute(IMPATIENT[database.kind], COUNT)


@pytest.mark.parametrize("name", [*SERVERS, "sqlite"])
def test_readers_see_the_old_rows_during_a_replace(postgresql, system, name, tmp_path):
    target = filled(system(name))
    # More than SQLite's page cache holds.
    query = "select i, repeat('n', 200) from generate_series(1, 20000) i"
    with held_before_commit(replacing(postgresql, query, target), tmp_path):
        assert read(target) == OLD
    assert read(target) == [("n" * 200, 20_000)]


@pytest.mark.parametrize("moment", ["before", "during"])
def test_an_older_snapshot_never_sees_an_empty_table(postgresql, server, tmp_path, moment):
    document = replacing(postgresql, NEW.format(9), filled(server))
    with server.connect() as reader:
        if moment == "before":
            fetch(reader, *SNAPSHOT[server.kind])
        with held_before_commit(document, tmp_path):
            if moment == "during":
                fetch(reader, *SNAPSHOT[server.kind])
        assert fetch(reader, COUNT) in (OLD, [("new", 9)])
    assert (read(server), all_tables(server)) == ([("new", 9)], ["dst"])


def test_a_long_reader_holds_back_neither_a_swap_nor_other_readers(
    postgresql, server, tmp_path, wait_for
):
    target = filled(server)
    with target.connect() as reader:
        with held_before_commit(replacing(postgresql, NEW.format(9), target), tmp_path) as release:
            assert len(all_tables(target)) == 2, "a plain table is replaced by a shadow table"
            fetch(reader, *SNAPSHOT[server.kind], COUNT)
            release()
            wait_for(lambda: read(target) != OLD)
        assert fetch(reader, COUNT) == OLD
    assert (read(target), all_tables(target)) == ([("new", 9)], ["dst"])


def test_a_commit_that_waits_for_one_reader_of_a_file_bars_no_other(postgresql, sqlite, tmp_path):
    # In a process of its own, since connections of one process share their locks.
    holding = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('begin');"
        "print(c.execute('select count(*) from dst').fetchall(), flush=True); input()"
    )
    command, pipe = [sys.executable, "-c", holding, filled(sqlite).path], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as reader,
        held_before_commit(replacing(postgresql, NEW.format(9), sqlite), tmp_path) as release,
    ):
        reader.stdout.readline()
        release()
        assert all(read(sqlite) == OLD for _time in range(30))
        reader.communicate(b"\n")
    assert read(sqlite) == [("new", 9)]


def test_a_new_column_that_waits_for_its_lock_holds_no_reader_back(server, wait_for):
    filled(server)
    with connector(server) as system, ThreadPoolExecutor() as pool, server.connect() as reader:
        fetch(reader, "begin", COUNT)
        adding = pool.submit(system.add_columns, TableName("dst"), [Column("more", TEXT)])
        wait_for(lambda: server.execute(WAITING[server.kind]))
        assert read(server) == OLD
        fetch(reader, "commit")
        adding.result()
    assert server.execute("select distinct more from dst") == [(None,)]


def test_two_replaces_at_once_leave_the_rows_of_one(postgresql, tmp_path, wait_for):
    postgresql.execute("create table dst (id int, v text)")
    document = replacing(postgresql, NEW.format(9), postgresql)
    (tmp_path / "second").mkdir()
    with (
        held_before_commit(document, tmp_path) as release,
        started(document, tmp_path / "second") as second,
    ):
        wait_for(lambda: postgresql.execute(WAITING["postgresql"]))
        release()
        outcome_of(second).succeeded()
    assert read(postgresql) == [("new", 9)]


RELOAD = "truncate part; insert into part values (1), (2)"
SWAP = (
    "create table second as select * from part; alter table part rename to old;"
    "alter table second rename to part"
)


@pytest.mark.parametrize(
    ("rewrite", "source"),
    [
        (RELOAD, {"table": "part"}),
        (RELOAD, {"table": "parent"}),
        (RELOAD, {"query": "select f.id from face f"}),
        ("alter table part alter other type bigint", {"table": "part"}),
        (SWAP, {"table": "part"}),
        (RELOAD, {"query": "select * from hidden()"}),
    ],
)
def test_a_source_that_is_rewritten_as_a_run_starts_is_read_whole(
    postgresql, sqlite, tmp_path, wait_for, rewrite, source
):
    postgresql.execute(
        "create table parent (id int); create table part (other int) inherits (parent)",
        "create view face as select id from part; insert into part values (1), (2)",
        "create function hidden() returns setof int stable language plpgsql as "
        "'begin return query select id from part; end'",
    )
    sqlite.execute("create table dst (id int)")
    reader = jobs.reader(postgresql, **source, **({"column": ["id"]} if "table" in source else {}))
    with postgresql.connect() as writer:
        fetch(writer, "begin", rewrite)
        with started(jobs.job(reader, jobs.writer(sqlite, "dst")), tmp_path) as process:
            wait_for(lambda: postgresql.execute(WAITING["postgresql"]))
            fetch(writer, "commit")
            outcome = outcome_of(process)
    if "hidden" in str(source):
        assert "another try may pass: public.part was rewritten" in outcome.log
    else:
        outcome.succeeded()
        assert rows_of(sqlite, "dst") == [(1,), (2,)]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
@pytest.mark.parametrize("tables", ["b", "a,b"])
def test_mysql_is_locked_before_its_snapshot(system, name, tables, sqlite, tmp_path, wait_for):
    source = system(name)
    source.execute("create table a (id int)", "create table b (id int)")
    sqlite.execute("create table dst (id int)")
    document = jobs.job(jobs.reader(source, tables), jobs.writer(sqlite, "dst"))
    with source.connect() as writer:
        fetch(writer, "lock tables b write")
        with started(document, tmp_path) as process:
            wait_for(lambda: source.execute(WAITING["mysql"]))
            fetch(writer, "truncate b", "insert into b values (1), (2)", "unlock tables")
            outcome_of(process).succeeded()
    assert rows_of(sqlite, "dst") == [(1,), (2,)]
