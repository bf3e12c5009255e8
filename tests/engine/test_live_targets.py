"""Each mode into each kind of live target changes its rows as asked, and nothing else."""

import random
from itertools import product

import pytest

from engine.checks import check
from engine.plans import Mode
from tests.support.live import account, insert_many
from tests.support.systems import SERVERS, connector, copy, insert, plan_for, rows_of

# Enough to consider a swap. The filler is in no source.
FILLER = range(1000, 21_100)
TABLE = "create table base (id int primary key, v varchar(9))"
CHILD = "create table child (p int, foreign key (p) references {} (id) on delete cascade)"
PARTITIONS = {
    "postgresql": (
        f"{TABLE} partition by range (id)",
        "create table low partition of base for values from (minvalue) to (40)",
        "create table high partition of base default",
        CHILD.format("low"),
    ),
    **dict.fromkeys(("mariadb", "mysql"), (f"{TABLE} partition by hash (id) partitions 3",)),
}
TIDY = "delete from child where p = old.id;"
TRIGGER = "create trigger tidy after delete on base for each row"
TRIGGERS = dict.fromkeys(("mariadb", "mysql", "sqlite"), (f"{TRIGGER} begin {TIDY} end",)) | {
    "postgresql": (
        f"create function f() returns trigger language plpgsql as 'begin {TIDY} return old; end'",
        f"{TRIGGER} execute function f()",
    )
}
POLICY = ("alter table base enable row level security", "create policy own on base using (id >= 0)")
VIEW = "create view face as select * from base where id >= 0"
# By kind and system. Where a view or a policy is in the way, it hides the negative ids.
TARGETS = {
    "view": dict.fromkeys(SERVERS, (TABLE, CHILD.format("base"), VIEW)),
    "partitions": PARTITIONS,
    "foreign keys": dict.fromkeys((*SERVERS, "sqlite"), (TABLE, CHILD.format("base"))),
    "triggers": {
        name: (TABLE, "create table child (p int)", *sql) for name, sql in TRIGGERS.items()
    },
    "policy": {"postgresql": (TABLE, *POLICY)},
    "policy and keys": {"postgresql": (TABLE, CHILD.format("base"), *POLICY)},
    "grants": dict.fromkeys(SERVERS, (TABLE, "create index by_v on base (v)")),
    "under a view": dict.fromkeys((*SERVERS, "sqlite"), (TABLE, VIEW)),
    "history": {"mariadb": (f"{TABLE} with system versioning",)},
}
DEFINITIONS = {
    "postgresql": (
        "select relname, relacl::text, relowner, relrowsecurity from pg_class "
        "where relnamespace = 'public'::regnamespace order by 1",
        "select conname, convalidated from pg_constraint order by 1",
        "select oid, tgname, tgenabled from pg_trigger order by 1",
        "select * from pg_policies",
    ),
    "mysql": (
        "show full tables",
        "show create table base",
        "show triggers",
        "select * from information_schema.table_privileges where table_schema = database()",
        "select * from information_schema.referential_constraints "
        "where constraint_schema = database()",
    ),
    "sqlite": ("select * from sqlite_master",),
}


@pytest.mark.parametrize("name", SERVERS)
def test_an_upsert_into_a_view_is_refused_before_a_run(system, name):
    database = system(name)
    database.execute(TABLE, VIEW, "create table src (id int primary key, v varchar(9))")
    plan = plan_for(database, "src", "face", write={"mode": Mode.UPSERT})
    with connector(database) as both:
        first = check(both, both, plan, on_datax=False)[0]
    assert (first.level, "needs a primary or unique key" in first.message) == ("error", True)


@pytest.mark.parametrize(
    ("kind", "name", "mode"),
    [
        (kind, name, mode)
        for kind, systems in TARGETS.items()
        for name, mode in product(systems, Mode)
        if not (kind == "view" and mode.updates)
    ],
)
def test_all_else_stays_as_it_was(system, kind, name, mode):
    database, statements = system(name), TARGETS[kind][name]
    chance = random.Random(f"{kind} {name} {mode}")
    ids = chance.sample(range(80), 45)
    old = {n: f"old {chance.randrange(99)}" for n in ids[:30]}
    new = {n: f"new {chance.randrange(99)}" for n in ids[30 if mode is Mode.APPEND else 15 :]}
    hidden = {-1: "hidden", -2: "hidden"} if kind == "view" or "policy" in kind else {}
    has_children = any("table child" in statement for statement in statements)
    children = sorted((n,) for n in (*hidden, *ids[:30]) if n < 40) if has_children else []
    if mode is Mode.MIRROR:
        # It would stop rather than take a child with it.
        children = [row for row in children if row[0] in hidden | new]
    database.execute(*statements, "create table src (id int primary key, v varchar(9))")
    insert(database, "src", list(new.items()))
    insert(database, "base", list((old | hidden).items()))
    if mode is Mode.REPLACE and not has_children:
        insert_many(database, "base", FILLER, "filler")
    if children:
        insert(database, "child", children)
    rights = ["select on child"] * (has_children and mode is Mode.MIRROR)
    user = (
        account(database, "all on base", "select on src", *rights) if name in SERVERS else database
    )
    writer = user if "policy" in kind else database
    before = [database.execute(query) for query in DEFINITIONS[database.kind]]
    history = "select id, v, row_start from base for system_time all"
    versions = set(database.execute(history)) if kind == "history" else set()

    outcome = copy(
        writer, "src", writer, "face" if kind == "view" else "base", write={"mode": mode}
    )

    written = new.items() - (old.items() if mode is Mode.MIRROR else ())
    assert f"{len(written)} rows written, 0 rejected" in outcome.succeeded().log
    expected = hidden | ({} if mode in (Mode.REPLACE, Mode.MIRROR) else old) | new
    assert rows_of(database, "base") == sorted(expected.items())
    if has_children:
        assert rows_of(database, "child") == [row for row in children if row[0] in expected]
    assert [database.execute(query) for query in DEFINITIONS[database.kind]] == before
    if VIEW in statements:
        assert rows_of(database, "face") == [row for row in sorted(expected.items()) if row[0] >= 0]
    if versions:
        assert versions <= set(database.execute(history))


@pytest.mark.parametrize("hiding", ["revoke", "policy"])
def test_a_mirror_deletes_nothing_while_it_cannot_see_a_child(postgresql, hiding):
    postgresql.execute(
        "create table src (id int primary key)",
        "create table base (id int primary key)",
        "create table child (id int references base on delete cascade)",
        "insert into base values (1); insert into child values (1)",
        "alter table child enable row level security",
    )
    rights = ["select on child"] * (hiding == "policy")
    user = account(postgresql, "all on base", "select on src", *rights)
    assert "cannot see all" in copy(user, "src", user, "base", write={"mode": Mode.MIRROR}).cause
    assert rows_of(postgresql, "child") == [(1,)]
