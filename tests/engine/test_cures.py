"""A finding's cure makes the target fit, and keeps all else. Syncdeck's own types need none."""

import pytest

from engine.plans import Mode
from engine.target_tables import new_table
from tests.engine.test_rights import checked
from tests.support.systems import connector, copy, plan_for, rows_of

MYSQLS = ("mariadb", "mysql")
ODD_TYPES = {
    "postgresql": "k text primary key, n numeric, at timestamptz, u uuid, tags text[], i interval",
    "mariadb": "k bigint unsigned primary key, t time, y year, b bit(9), e enum('a'), d blob",
    "sqlite": "k text primary key, n numeric, x, r real, d datetime",
}


def cure_all(source, target, plan):
    cures = [finding.cure for finding in checked(source, target, plan) if finding.cure]
    with connector(target) as writer:
        for cure in cures:
            assert cure.may_apply
            for statement in cure.statements:
                writer.run_alteration(cure.table, statement)
    return sorted(cure.kind for cure in cures)


@pytest.mark.parametrize("origin", ODD_TYPES)
def test_types_that_syncdeck_chooses_draw_no_warning(request, origin, database):
    source = request.getfixturevalue(origin)
    source.execute(f"create table a ({ODD_TYPES[origin]})")
    plan = plan_for(source, "a", "b")
    assert checked(source, database, plan) == []
    with connector(source) as reader, connector(database) as writer:
        writer.create_table(new_table(reader, plan))
    assert [finding.message for finding in checked(source, database, plan)] == []


def test_a_missing_column_and_a_missing_key_are_added(database):
    database.execute(
        "create table a (id int not null primary key, v varchar(9))",
        "insert into a values (1, 'x')",
        "create table b (id int not null)",
    )
    write = {"mode": Mode.UPSERT}
    plan = plan_for(database, "a", "b", write=write)
    assert cure_all(database, database, plan) == ["add_column", "add_key"]
    assert checked(database, database, plan) == []
    copy(database, "a", database, "b", write=write).succeeded()


@pytest.mark.parametrize("server", MYSQLS)
def test_widening_on_mysql_keeps_the_rest_of_each_column(request, server):
    database = request.getfixturevalue(server)
    database.execute(
        "create table a (id bigint not null, v varchar(40) not null, t text, n decimal(9,1), "
        "at datetime(6) not null, same varchar(9) charset latin1)",
        "insert into a values (5000000000, '😀 and more', '茶', 12345678.5, '2026-01-01', 'é')",
        "create table b (id int unsigned auto_increment primary key, "
        "v varchar(5) collate utf8mb3_bin not null default 'it''s' comment 'a, \\\\ b\\nc', "
        "t text charset latin1, n decimal(5,3), "
        "at datetime not null default now() on update now() comment 'current_timestamp', "
        "same varchar(9) charset latin1)",
    )
    kept = (
        "select column_name, is_nullable, column_comment, extra <> '', column_default like '%it%' "
        "from information_schema.columns where table_schema = database() and table_name = 'b' "
        "order by ordinal_position"
    )
    plan, before = plan_for(database, "a", "b"), database.execute(kept)
    charsets = [each for each in checked(database, database, plan) if "charset" in each.values]
    assert [(each.column, each.values["charset"].removesuffix("mb3")) for each in charsets] == [
        ("v", "utf8"),
        ("t", "latin1"),
    ]
    cure_all(database, database, plan)
    assert checked(database, database, plan) == []
    assert database.execute(kept) == before
    definition = database.execute("show create table b")[0][1]
    assert "utf8mb4_bin" in definition
    assert "decimal(11,3)" in definition
    copy(database, "a", database, "b").succeeded()
    assert rows_of(database, "b") == rows_of(database, "a")


def test_widening_on_postgresql_keeps_a_collation_and_leaves_a_domain_alone(postgresql):
    postgresql.execute(
        "create domain short as varchar(3) check (value <> '')",
        "create table a (v varchar(20) not null, d varchar(20), n bigint, c text)",
        """create table b (v varchar(3) collate "C" not null default 'x', d short, n int, """
        "c char(2))",
    )
    plan = plan_for(postgresql, "a", "b")
    assert cure_all(postgresql, postgresql, plan) == ["widen"]
    assert postgresql.execute(
        "select character_maximum_length, collation_name, is_nullable, column_default > '', "
        "domain_name, data_type from information_schema.columns where table_name = 'b' "
        "order by ordinal_position"
    ) == [
        (20, "C", "NO", True, None, "character varying"),
        (3, None, "YES", None, "short", "character varying"),
        (None, None, "YES", None, None, "bigint"),
        (2, None, "YES", None, None, "character"),
    ]
