"""A replace touches only the rows that it was asked to."""

import pytest

from engine.checks import check
from engine.jobjson import job_json
from engine.plans import Mode, Selected, Transform
from tests.support import jobs
from tests.support.live import account, insert_many
from tests.support.systems import SERVERS, connector, copy, insert, plan_for, rows_of

REPLACE = {"write": {"mode": Mode.REPLACE}}
PARENT = "create table base (id int primary key, v varchar(5))"
CHILD = "create table child (p int, foreign key (p) references {} (id) on delete cascade)"


def fill(database, table):
    database.execute(
        "create table src (id int, v varchar(9))",
        "insert into src values (1, 'new'), (3, 'new')",
        f"insert into {table} values (1, 'old'), (2, 'old')",
        "insert into child values (1), (2)",
    )


@pytest.mark.parametrize("name", SERVERS)
def test_the_children_of_a_views_table_stay(system, name):
    database = system(name)
    database.execute(
        PARENT,
        CHILD.format("base"),
        "create view middle as select v as word, id as number from base where id < 9",
        "create view dst as select number as id, word as v from middle",
    )
    fill(database, "base")
    database.execute("insert into base values (9, 'other')", "insert into src values (9, 'new')")
    outcome = copy(database, "src", database, "dst", **REPLACE, error_limit=1).succeeded()
    assert [reject["row"] for reject in outcome.rejects] == [3], "the view hides that key's row"
    assert rows_of(database, "base") == [(1, "new"), (3, "new"), (9, "other")]
    assert rows_of(database, "child") == [(1,)]


@pytest.mark.parametrize(
    "definition",
    [
        "create table dst (id int primary key, v text) partition by range (id);"
        "create table base partition of dst default",
        "create table dst (id int, v text) partition by range (id);"
        "create table base partition of dst (primary key (id)) default",
        "create table dst (id int, v text); create table base (primary key (id)) inherits (dst)",
    ],
)
def test_the_children_of_a_partition_stay(postgresql, definition):
    postgresql.execute(definition, CHILD.format("base"))
    fill(postgresql, "base")
    copy(postgresql, "src", postgresql, "dst", **REPLACE).succeeded()
    assert rows_of(postgresql, "dst") == [(1, "new"), (3, "new")]
    assert rows_of(postgresql, "child") == [(1,)]


def test_a_view_that_could_only_cascade_is_refused(sqlite):
    sqlite.execute(
        PARENT,
        CHILD.format("base"),
        "create view dst as select * from base",
        "create trigger i instead of insert on dst "
        "begin insert into base values (new.id, new.v); end",
        "create trigger d instead of delete on dst begin delete from base where id = old.id; end",
    )
    fill(sqlite, "base")
    assert "Other tables refer to dst" in copy(sqlite, "src", sqlite, "dst", **REPLACE).cause
    assert rows_of(sqlite, "child") == [(1,), (2,)]


@pytest.mark.parametrize("name", [*SERVERS, "sqlite"])
def test_a_delete_trigger_fires_only_for_rows_that_are_gone(system, name):
    database, action = system(name), "delete from child where p = old.id;"
    database.execute(PARENT, "create table child (p int)")
    if name == "postgresql":
        body = f"begin {action} return old; end"
        database.execute(f"create function f() returns trigger language plpgsql as '{body}'")
    database.execute(
        "create trigger tidy after delete on base for each row "
        + ("execute function f()" if name == "postgresql" else f"begin {action} end")
    )
    fill(database, "base")
    copy(database, "src", database, "base", **REPLACE).succeeded()
    assert rows_of(database, "base") == [(1, "new"), (3, "new")]
    assert rows_of(database, "child") == [(1,)]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
@pytest.mark.parametrize("table", ["base", "face"])
@pytest.mark.parametrize(
    "link",
    [
        "alter table child add foreign key (p) references base (id) on delete cascade",
        "create trigger tidy after delete on base for each row delete from child where p = old.id",
    ],
    ids=["foreign key", "trigger"],
)
def test_children_that_the_user_cannot_see_are_respected(system, name, table, link):
    database = system(name)
    database.execute(PARENT, "create table child (p int)", "create view face as select * from base")
    database.execute(link)
    fill(database, "base")
    rights = f"select, insert, update, delete on {table}"
    user = account(database, rights, f"create temporary tables on {database.name}.*")
    outcome = copy(database, "src", user, table, **REPLACE)
    if table == "face":
        assert "hidden from this user" in outcome.cause
        assert rows_of(database, "child") == [(1,), (2,)]
    else:
        outcome.succeeded()
        assert rows_of(database, "base") == [(1, "new"), (3, "new")]
        assert rows_of(database, "child") == [(1,)]


@pytest.mark.parametrize("unique", ["", ", unique (v)", ", unique (v, id)"])
def test_a_large_table_keeps_children_in_a_database_that_the_user_cannot_see(mysql, unique):
    other = f"{mysql.name}_other"
    mysql.execute(
        f"create table base (id int primary key, v varchar(9){unique})",
        f"create database {other}",
        CHILD.replace("child", f"{other}.child").format(f"{mysql.name}.base"),
        "create table src as select 1 id, 'new' v",
        "insert into base values (1, 'a'), (2, 'b')",
        f"insert into {other}.child values (1), (2)",
    )
    if not unique:
        insert_many(mysql, "base", range(1000, 21_100), "filler")
    user = account(mysql, f"all on {mysql.name}.*", "process on *.*")
    outcome = copy(mysql, "src", user, "base", **REPLACE)
    children = rows_of(mysql, f"{other}.child")
    mysql.execute(f"drop database {other}")
    outcome.succeeded()
    assert (rows_of(mysql, "base"), children) == ([(1, "new")], [(1,)])


@pytest.mark.parametrize("keys", ["", ", primary key (id)", ", primary key (id), unique (v)"])
def test_a_table_without_children_needs_no_right_to_update(mysql, keys):
    mysql.execute(
        f"create table base (id int, v varchar(9){keys})",
        "insert into base values (1, 'a'), (2, 'b')",
        "create table src as select 3 id, 'a' v",
    )
    user = account(mysql, "select, insert, delete on base")
    copy(mysql, "src", user, "base", **REPLACE).succeeded()
    assert rows_of(mysql, "base") == [(3, "a")]


@pytest.mark.parametrize("obstacle", ["no right", "publication"])
def test_a_table_that_refuses_delete_is_truncated(postgresql, obstacle):
    postgresql.execute("create table src as select 1 id", "create table dst as select 2 id")
    user = postgresql
    if obstacle == "publication":
        postgresql.execute("create publication everything for all tables")
    else:
        user = account(postgresql, "select, insert, truncate on dst")
    assert "readers wait" in copy(postgresql, "src", user, "dst", **REPLACE).succeeded().log
    assert rows_of(postgresql, "dst") == [(1,)]


def add_trigger(database, event, action):
    if database.kind == "postgresql":
        body = f"begin {action}; return coalesce(new, old); end"
        database.execute(
            f"create function f() returns trigger language plpgsql security definer as '{body}'"
        )
        action = "execute function f()"
    database.execute(f"create trigger t {event} on base for each row {action}")


@pytest.mark.parametrize("name", ["postgresql", "mariadb"])
@pytest.mark.parametrize("obstacle", ["few rights", "unique value"])
def test_an_audit_trigger_does_not_stop_a_replace(system, name, obstacle):
    user = database = system(name)
    unique = "unique" if obstacle == "unique value" else ""
    database.execute(
        f"create table base (id int primary key, v varchar(5) {unique})",
        "insert into base values (1, 'a')",
        "create table audit (id int)",
        "create table src as select 2 id, 'a' v",
    )
    add_trigger(database, "after delete", "insert into audit values (old.id)")
    if obstacle == "few rights":
        user = account(database, "select, insert, delete on base")
    copy(database, "src", user, "base", **REPLACE).succeeded()
    assert (rows_of(database, "base"), rows_of(database, "audit")) == ([(2, "a")], [(1,)])


@pytest.mark.parametrize("name", ["postgresql", "mariadb"])
@pytest.mark.parametrize(
    ("keys", "action", "children"),
    [
        (", primary key (id), unique (v, id)", "delete from child", [(1,)]),
        (", primary key (id), unique (v, id)", "update child set p = 9", [(1,), (9,)]),
        ("", "delete from child", [(1,), (2,)]),
    ],
)
def test_a_table_is_not_emptied_if_its_trigger_changes_others(system, name, keys, action, children):
    database = system(name)
    database.execute(
        f"create table base (id int, v varchar(5){keys})", "create table child (p int)"
    )
    add_trigger(database, "after delete", f"{action} where p = old.id")
    fill(database, "base")
    outcome = copy(database, "src", database, "base", **REPLACE)
    assert outcome.succeeded() if keys else "deletes other rows" in outcome.cause
    assert rows_of(database, "child") == children


@pytest.mark.parametrize("name", ["postgresql", "mariadb"])
def test_rows_whose_keys_a_trigger_changes_are_not_taken_for_old_ones(system, name):
    database = system(name)
    database.execute(PARENT, CHILD.format("base"))
    fill(database, "base")
    add_trigger(database, "before insert", "set " * (name == "mariadb") + "new.id = new.id + 10")
    assert "changes the keys" in copy(database, "src", database, "base", **REPLACE).cause
    assert rows_of(database, "base") == [(1, "old"), (2, "old")]


@pytest.mark.parametrize(
    ("name", "type_"), [("mariadb", "int auto_increment"), ("sqlite", "integer")]
)
def test_a_row_without_its_key_is_rejected_in_place(system, name, type_):
    database = system(name)
    database.execute(
        f"create table base (id {type_} primary key, v text)",
        CHILD.format("base"),
    )
    fill(database, "base")
    database.execute("insert into src values (null, 'new')")
    outcome = copy(database, "src", database, "base", **REPLACE, error_limit=1).succeeded()
    assert [reject["column"] for reject in outcome.rejects] == ["id"]


def test_a_deferrable_key_serves_a_replace_in_place(postgresql):
    postgresql.execute(
        "create table base (id int primary key deferrable, v text)", "create table child (p int)"
    )
    add_trigger(postgresql, "after delete", "delete from child where p = old.id")
    fill(postgresql, "base")
    copy(postgresql, "src", postgresql, "base", **REPLACE).succeeded()
    assert rows_of(postgresql, "base") == [(1, "new"), (3, "new")]
    assert rows_of(postgresql, "child") == [(1,)]


def test_an_identity_that_cannot_be_updated_is_not_left_stale(postgresql):
    postgresql.execute(
        "create table base (id int primary key, n int generated always as identity)",
        CHILD.format("base"),
        "insert into base values (1), (2)",
        "create table src as select * from (values (1, 1), (2, 7)) given(id, n)",
    )
    outcome = copy(postgresql, "src", postgresql, "base", **REPLACE, error_limit=1).succeeded()
    assert [(reject["row"], reject["column"]) for reject in outcome.rejects] == [(2, "n")]


@pytest.mark.parametrize("key", ["primary key", ""])
def test_old_rows_that_a_trigger_keeps_fail_the_replace(sqlite, key):
    sqlite.execute(
        f"create table dst (id int {key}, v text)",
        "create table child (p int)",
        "create trigger keep before delete on dst when old.id = 2 begin select raise(ignore); end",
    )
    fill(sqlite, "dst")
    assert "keeps old rows" in copy(sqlite, "src", sqlite, "dst", **REPLACE).cause
    assert rows_of(sqlite, "dst") == [(1, "old"), (2, "old")]


@pytest.mark.parametrize("bad", ["null", "'bad'"], ids=["by the engine", "by the server"])
def test_a_rejected_rows_old_self_and_children_stay(database, bad):
    database.execute(
        "create table base (id int primary key, v varchar(5) not null check (v <> 'bad'))",
        CHILD.format("base"),
    )
    fill(database, "base")
    database.execute(f"update src set v = {bad} where id = 1")
    copy(database, "src", database, "base", **REPLACE, error_limit=1).succeeded()
    assert rows_of(database, "base") == [(1, "old"), (3, "new")]
    assert rows_of(database, "child") == [(1,)]


def test_nothing_is_deleted_while_a_rejected_rows_key_is_unknown(postgresql, on_engine):
    postgresql.execute(PARENT, CHILD.format("base"))
    fill(postgresql, "base")
    postgresql.execute("update src set v = 'n' where id = 1")
    columns = (Selected("id"), Selected("v", transforms=(Transform("dx_substr", ("2", "1")),)))
    options = {"read": {"columns": columns}, "error_limit": 1, "datax_home": on_engine}
    outcome = copy(postgresql, "src", postgresql, "base", **REPLACE, **options).succeeded()
    assert "no row of public.base is deleted" in outcome.log
    assert rows_of(postgresql, "base") == [(1, "old"), (2, "old"), (3, "w")]
    assert rows_of(postgresql, "child") == [(1,), (2,)]


@pytest.fixture
def tenant(postgresql):
    postgresql.execute(
        "create table src as select 3 id, 'ours' v",
        "create table dst (id int primary key, v text)",
        "insert into dst values (1, 'ours'), (2, 'theirs')",
        "alter table dst enable row level security",
        "create policy own on dst using (v = 'ours')",
    )
    return account(postgresql, "all on src, dst", "create on schema public")


@pytest.mark.parametrize("direct", [False, True])
def test_rows_that_a_policy_hides_stay(postgresql, tenant, on_engine, direct):
    write = {"mode": Mode.REPLACE, "direct_writes": direct}
    if on_engine and direct:
        with connector(tenant) as both:
            job = job_json(both, both, plan_for(tenant, "src", "dst", write=write), portable=True)
        jobs.run(job, datax_home=on_engine).succeeded()
    else:
        copy(tenant, "src", tenant, "dst", write=write, datax_home=on_engine).succeeded()
    assert rows_of(postgresql, "dst") == [(2, "theirs"), (3, "ours")]


@pytest.mark.parametrize("read", [{}, {"query": "select d.* from dst d join src on true"}])
def test_a_source_that_a_policy_filters_is_named(postgresql, tenant, sqlite, read):
    origin, warning = "" if read else "dst", "Row-level security filters dst, so"
    for user, is_filtered in ((tenant, True), (postgresql, False)):
        with connector(user) as source, connector(sqlite) as target:
            plan = plan_for(user, origin, "t", read=read)
            messages = [each.message for each in check(source, target, plan, on_datax=False)]
        assert (warning in " ".join(messages)) is is_filtered
        outcome = copy(user, origin, sqlite, "t", read=read, **REPLACE).succeeded()
        assert (warning in outcome.log) is is_filtered


def test_a_versioned_table_keeps_its_history(mariadb):
    mariadb.execute(
        "create table src as select 1 id",
        "create table dst (id int primary key) with system versioning",
        "insert into dst select seq from seq_1_to_25000",
    )
    copy(mariadb, "src", mariadb, "dst", **REPLACE).succeeded()
    assert rows_of(mariadb, "dst") == [(1,)]
    assert mariadb.execute("select count(*) from dst for system_time all") == [(25_001,)]


def test_an_heir_with_columns_of_its_own_keeps_its_rows(postgresql):
    postgresql.execute(
        "create table src as select 3 id",
        "create table dst (id int)",
        "create table part () inherits (dst)",
        "create table heir (more int) inherits (dst)",
    )
    insert(postgresql, "part", [(1,)])
    insert(postgresql, "heir", [(2, 2)])
    copy(postgresql, "src", postgresql, "dst", **REPLACE).succeeded()
    assert (rows_of(postgresql, "dst"), rows_of(postgresql, "heir")) == ([(2,), (3,)], [(2, 2)])


def test_a_view_does_not_hide_that_its_table_cannot_roll_back(mariadb):
    mariadb.execute(
        "create table base (id int) engine = MyISAM",
        "create view dst as select * from base",
        "create table src as select 1 id",
    )
    assert "base is a MyISAM table" in copy(mariadb, "src", mariadb, "dst", **REPLACE).cause
