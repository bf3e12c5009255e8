"""Seeded histories of a live table, in which each row must be delivered exactly once."""

from random import Random

from tests.support.systems import insert
from tests.watermarks.support import ids


def test_late_rows_among_pruning_and_then_a_restore(warehouse, make_sync):
    random, database = Random(3), warehouse
    database.execute(
        "create table src (id integer primary key, at integer)",
        "create table dst (id integer, at integer)",
        "create table taken (id integer)",
    )
    sync, written = make_sync(database, database, "at", "append"), 0
    for turn in range(1, 25):
        stamps = [turn * 10 - random.choice([0, 0, 1, 5, 30, 70]) for _ in range(6)]
        insert(database, "src", [(written + n, at) for n, at in enumerate(stamps)])
        written += len(stamps)
        sync()
        old = f"at < {turn * 10 - random.randrange(100, 200)}"
        database.execute(f"delete from src where {old}")
        old = f"at < {turn * 10 - random.randrange(100, 200)}"
        database.execute(f"insert into taken select id from dst where {old}")
        database.execute(f"delete from dst where {old}")
    assert sorted(ids(database) + ids(database, "taken")) == [*range(written)]
    database.execute(f"delete from dst where id >= {written - 18}")
    assert "as after a restore" in sync(good=False).cause
