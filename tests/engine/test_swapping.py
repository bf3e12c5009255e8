"""A large table is swapped only if nobody could tell."""

import re
import subprocess

import pytest

from tests.engine.test_all_or_nothing import NEW, OLD_ROWS, all_tables, replacing
from tests.engine.test_readers import IMPATIENT, filled
from tests.support import jobs, servers
from tests.support.live import account, fetch, held_before_commit
from tests.support.systems import rows_of

OID = "select 'dst'::regclass::oid"
FUNCTION = "create function f() returns trigger language plpgsql as 'begin return new; end'"


@pytest.fixture
def owner(postgresql):
    """The target's owner, who is no superuser."""
    user = account(postgresql, "create on schema public")
    postgresql.execute(
        "create table dst (id int primary key, v text)",
        f"insert into dst select generate_series(1, {OLD_ROWS}), 'old'",
        f"alter table dst owner to {user.username}",
    )
    return user


def definitions(database):
    command = [servers.postgresql_program("pg_dump"), "--schema-only", "--host", "127.0.0.1"]
    command += ["--port", str(database.port), "--username", servers.USER, database.name]
    dump = subprocess.check_output(command, env={"PGPASSWORD": servers.PASSWORD}, text=True)
    return sorted(re.sub(r"\\(un)?restrict .*", "", dump).splitlines())


def reload(postgresql, owner):
    return replacing(postgresql, NEW.format(2), owner, column=["id", "v"])


@pytest.mark.parametrize(
    ("change", "is_swapped"),
    [
        (
            "alter table dst add gone int, add twice int generated always as (id * 2) stored,"
            " add constraint named unique (v, id), add check (id > 0), alter v set default 'x';"
            "alter table dst drop gone; create index one on dst (v); create index two on dst (v);"
            "create index few on dst (lower(v)) where id > 5; comment on table dst is 'it''s';"
            "comment on column dst.v is 'v'; grant select on dst to public;"
            "grant insert on dst to pg_monitor with grant option",
            True,
        ),
        ("create view face as table dst", False),
        ("create table keeper (whole dst[])", False),
        ("create table parent (id int); alter table dst inherit parent", False),
        (
            f"{FUNCTION}; create trigger t before insert on dst for each row execute function f()",
            False,
        ),
        ("alter table dst add n serial", False),
        ("alter table dst add n int generated always as identity", False),
        ("alter table dst owner to current_user; grant all on dst to public", False),
        ("grant select (v) on dst to public", False),
        ("alter table dst set (toast.autovacuum_enabled = off)", False),
        ("alter table dst alter v set statistics 5", False),
        ("alter table dst replica identity full", False),
        ("alter table dst cluster on dst_pkey", False),
        ("create publication everything for all tables", False),
        (
            "revoke all on schema public from public, {0}; grant usage on schema public to {0}",
            False,
        ),
    ],
)
def test_every_definition_survives_a_replace(postgresql, owner, change, is_swapped):
    postgresql.execute(change.format(owner.username))
    oid, before = postgresql.execute(OID), definitions(postgresql)
    jobs.run(reload(postgresql, owner)).succeeded()
    assert rows_of(postgresql, "dst", "id, v") == [(1, "new"), (2, "new")]
    assert definitions(postgresql) == before
    assert (postgresql.execute(OID) != oid) is is_swapped


@pytest.mark.parametrize(
    "change",
    ["grant select on dst to public", "create index on dst (v)", "create view v as table dst"],
)
def test_a_definition_that_is_made_during_the_load_survives(postgresql, owner, tmp_path, change):
    with held_before_commit(reload(postgresql, owner), tmp_path):
        postgresql.execute(IMPATIENT["postgresql"], change)
        before = [line for line in definitions(postgresql) if "dst" in line]
    assert [line for line in definitions(postgresql) if "dst" in line] == before
    assert rows_of(postgresql, "dst") == [(1, "new"), (2, "new")]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
def test_mysql_keeps_an_index_that_is_made_during_the_load(postgresql, system, name, tmp_path):
    target = filled(system(name))
    with held_before_commit(replacing(postgresql, NEW.format(2), target), tmp_path):
        assert len(all_tables(target)) == 2, "a plain table is replaced by a shadow"
        target.execute("create index by_v on dst (v)")
    assert "by_v" in target.execute("show create table dst")[0][1]
    assert (rows_of(target, "dst"), all_tables(target)) == ([(1, "new"), (2, "new")], ["dst"])


def test_children_that_come_during_the_load_stay(postgresql, owner, tmp_path):
    with held_before_commit(reload(postgresql, owner), tmp_path, "gained a foreign key"):
        postgresql.execute(
            "create table child (p int references dst on delete cascade)",
            "insert into child values (1)",
        )
    assert (rows_of(postgresql, "child"), all_tables(postgresql)) == ([(1,)], ["child", "dst"])


def test_a_prepared_query_goes_on_to_the_new_rows(postgresql, owner):
    with postgresql.connect() as reader:
        fetch(reader, "prepare total as select count(*) from dst", "execute total")
        jobs.run(reload(postgresql, owner)).succeeded()
        assert fetch(reader, "execute total") == [(2,)]


def test_a_rejected_row_names_the_table_and_not_its_shadow(postgresql, owner):
    document = replacing(postgresql, "select 1, 'new' from generate_series(1, 2)", owner)
    assert '"dst_pkey"' in jobs.run(document).cause
