"""Check says what would go wrong before it does."""

from dataclasses import replace

import pytest

from engine.checks import check
from engine.datax.options import Options
from engine.datax_hazards import datax_hazards
from engine.errors import SyncError
from engine.plans import Mode, Origin, Selected
from engine.plugins import make_writer
from engine.transfer import quiet_context
from tests.support.systems import capabilities, connector, plan_for


def findings(source, target, plan, *, on_datax=False):
    with connector(source) as reader, connector(target) as writer:
        found = check(reader, writer, plan, on_datax=on_datax)
    return [(finding.level, finding.column, finding.message) for finding in found]


def test_a_sound_job_has_no_findings(database):
    columns = "(id int not null primary key, v varchar(9), n decimal(5,2), day date)"
    database.execute(f"create table a {columns}", f"create table b {columns}")
    for target in ("b", "missing"):
        plan = plan_for(database, "a", target, write={"mode": Mode.UPSERT})
        assert findings(database, database, plan) == []


def test_each_kind_of_trouble_is_named(mariadb, postgresql):
    mariadb.execute("create table a (id bigint not null, v varchar(20), at datetime(6), gone int)")
    postgresql.execute(
        "create table b (id int, v varchar(20) not null, at timestamp(3), owner text not null)"
    )
    plan = plan_for(mariadb, "a", "b", write={"mode": Mode.UPSERT})
    found = findings(mariadb, postgresql, plan)
    assert [(level, column) for level, column, _ in found] == [
        ("error", "gone"),
        ("error", "owner"),
        ("error", ""),
        ("warning", "v"),
        ("warning", ""),
    ]
    assert "needs a primary or unique key" in found[2][2]
    assert "id (bigint(20) → integer), at (datetime(6) → timestamp(3)" in found[4][2]


def test_a_constant_is_judged_by_its_value(postgresql):
    postgresql.execute("create table a (id int)", "create table b (n int)")
    for value, count in (("12", 0), ("twelve", 1)):
        read = {"columns": (Selected(value, Origin.CONSTANT),)}
        plan = plan_for(postgresql, "a", "b", read=read, write={"columns": ("n",)})
        assert len(findings(postgresql, postgresql, plan)) == count


def test_a_vanished_column_is_an_error_by_name(database):
    database.execute("create table a (id int, v int)")
    plan = plan_for(database, "a", "b", read={"columns": (Selected("id"), Selected("v"))})
    database.execute("alter table a drop column v")
    assert findings(database, database, plan) == [("error", "", "a has no column v.")]


def test_a_target_that_cannot_be_all_or_nothing(mariadb):
    mariadb.execute("create table a (id int)", "create table b (id int) engine = MyISAM")
    plan = plan_for(mariadb, "a", "b")
    assert "MyISAM" in findings(mariadb, mariadb, plan)[0][2]
    direct = replace(plan, write=replace(plan.write, direct_writes=True))
    assert findings(mariadb, mariadb, direct) == []


def test_datax_needs_the_right_to_make_a_staging_table(postgresql):
    user = f"narrow_{postgresql.name}"
    postgresql.execute(
        "create table a (id int)",
        f"create user {user} password 'p'",
        f"grant select, insert on a to {user}",
    )
    plan = plan_for(postgresql, "a", "a")
    with connector(postgresql, username=user, password="p") as system:
        assert check(system, system, plan, on_datax=False) == []
        assert "staging table" in check(system, system, plan, on_datax=True)[0].message


def test_columns_that_datax_would_alter_or_refuse(postgresql, mariadb):
    postgresql.execute(
        "create table a (id int, v text, sure boolean not null, ms timestamp(3), "
        "flag boolean, us timestamp, doc jsonb, tags text[])"
    )
    with connector(postgresql) as source, connector(mariadb) as target:
        hazards = datax_hazards(source, target, plan_for(postgresql, "a", "b"))
    assert [hazard.column for hazard in hazards] == ["flag", "us", "doc", "tags"]
    assert "cuts microseconds" in hazards[1].message


def test_datax_alone_would_round_what_the_engine_rejects(postgresql, mariadb):
    postgresql.execute(
        "create table a (n numeric(9,3), at timestamp(3), day timestamp(0), f float8, "
        "wide numeric(9,3), ms timestamp(3))"
    )
    mariadb.execute(
        "create table b (n decimal(9,2), at datetime, day date, f int, "
        "wide decimal(12,4), ms datetime(6))"
    )
    with connector(postgresql) as source, connector(mariadb) as target:
        for allowed, columns in ((False, ["n", "at", "day", "f"]), (True, [])):
            plan = plan_for(postgresql, "a", "b", write={"allow_rounding": allowed})
            assert [hazard.column for hazard in datax_hazards(source, target, plan)] == columns


def test_a_system_that_cannot_undo_a_load_is_written_only_by_choice(sqlite, folder, monkeypatch):
    monkeypatch.setattr(capabilities("folder"), "all_or_nothing", False)
    sqlite.execute("create table a (id int)")
    plan = plan_for(sqlite, "a", "b")
    [(level, _column, message)] = findings(sqlite, folder, plan)
    assert (level, "cannot undo" in message) == ("error", True)
    with pytest.raises(SyncError, match=r"cannot undo.*directWrite"):
        make_writer(Options({"name": "txtfilewriter"}, "writer"), quiet_context())
    direct = replace(plan, write=replace(plan.write, direct_writes=True))
    assert findings(sqlite, folder, direct) == []


@pytest.mark.parametrize(
    ("column", "hazard"),
    [("id serial", "sequence of id"), ("id timestamp(6)", "microseconds"), ("id int", None)],
)
def test_datax_goes_without_staging_only_where_it_alters_nothing(postgresql, column, hazard):
    postgresql.execute(f"create table a ({column})", f"create table b ({column})")
    plan = plan_for(postgresql, "a", "b", write={"direct_writes": True})
    assert findings(postgresql, postgresql, plan, on_datax=True) == []
    with connector(postgresql, options="-c default_transaction_read_only=on") as no_staging:
        found = check(no_staging, no_staging, plan, on_datax=True)
    assert [hazard in finding.message for finding in found] == [True] * bool(hazard)
