"""A mirror's foreign keys follow its source, and its flagged rows hold nothing up unseen."""

import pytest

from runs.models import Status
from tests.runs.test_new_tables import foreign_keys, table
from tests.runs.test_schema_changes import findings, green, kinds, resolved
from tests.support.dashboard import edit, log_of
from tests.support.systems import SqliteFile, rows_of


@pytest.fixture
def target(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sqlite(file_root):
    (path := file_root / "source.db").touch()
    return SqliteFile(path)


@pytest.fixture
def family(postgresql, target, make_job, run_job):
    """In the target, each table is named as the other's alias might be."""
    postgresql.execute(
        "create table parent (id int primary key)",
        "create table child (id int primary key, up int constraint link references parent)",
        "insert into parent values (1), (2)",
        "insert into child values (1, 1), (2, 2)",
    )
    tables = [table("parent", "c", "mirror"), table("child", "p", "mirror")]
    green(run_job(job := make_job(postgresql, target, tables, foreign_keys=True)))
    assert len(foreign_keys(target, "p")) == 1
    return job


@pytest.mark.parametrize(
    "target", ["postgresql", "mariadb", "warehouse", "sqlserver"], indirect=True
)
def test_a_foreign_key_goes_and_returns_with_its_source(postgresql, target, family, run_job):
    postgresql.execute("alter table child drop constraint link", "delete from parent where id = 1")
    assert any("will drop the foreign key p (up)" in text for _level, text in findings(family))
    green(run_job(family))
    green(run_job(family))
    assert (foreign_keys(target, "p"), kinds()) == (set(), ["foreign_key_dropped"])
    postgresql.execute(
        "delete from child where id = 1", "alter table child add foreign key (up) references parent"
    )
    green(run_job(family))
    assert len(foreign_keys(target, "p")) == 1
    postgresql.execute("alter table child drop up", "delete from parent")
    green(run_job(family))
    assert (rows_of(target, "c"), rows_of(target, "p")) == ([], [(2, 2)])


@pytest.mark.parametrize("target", ["postgresql"], indirect=True)
def test_a_foreign_key_that_a_person_made_stays(target, family, run_job):
    [(name,)] = target.execute(
        "select conname from pg_constraint where conrelid = 'p'::regclass and contype = 'f'"
    )
    target.execute(
        f"alter table p drop constraint {name}, add foreign key (up) references c",
        "alter table child drop constraint link",
    )
    green(run_job(family))
    assert (len(foreign_keys(target, "p")), kinds()) == (1, [])


def test_a_filter_with_a_parameter_does_not_keep_a_key_back(sqlite, warehouse, make_job, run_job):
    sqlite.execute("create table staff (id int primary key, boss int references staff)")
    entry = table("staff", "staff", where="'${date}' > ''")
    green(run_job(make_job(sqlite, warehouse, [entry], foreign_keys=True)))
    assert len(foreign_keys(warehouse, "staff")) == 1


def test_a_vanished_table_lets_go_of_its_parent(sqlite, warehouse, make_job, run_job):
    sqlite.execute(
        "create table t_parent (id int primary key)",
        "create table t_child (id int primary key, up int references t_parent)",
        "insert into t_parent values (1), (2)",
        "insert into t_child values (1, 1)",
    )
    job = make_job(sqlite, warehouse, [{"pattern": "t_*", "mode": "mirror"}], foreign_keys=True)
    green(run_job(job))
    assert foreign_keys(warehouse, "t_child")
    sqlite.execute("drop table t_child", "delete from t_parent where id = 1")
    green(run_job(job))
    assert (rows_of(warehouse, "t_parent"), rows_of(warehouse, "t_child")) == ([(2,)], [(1, 1)])


@pytest.mark.parametrize("target", ["mariadb", "mysql"], indirect=True)
def test_both_ends_of_a_foreign_key_are_widened(postgresql, target, family, run_job):
    postgresql.execute("alter table parent alter id type bigint")
    assert "WARN" not in log_of(green(run_job(family)))
    postgresql.execute(
        "alter table child alter up type bigint",
        "insert into parent values (5000000000)",
        "insert into child values (3, 5000000000)",
    )
    green(run_job(family))
    assert (rows_of(target, "p")[-1], len(foreign_keys(target, "p"))) == ((3, 5000000000), 1)


@pytest.mark.parametrize("target", ["warehouse"], indirect=True)
def test_a_rebuilt_table_leaves_no_foreign_key_behind(
    postgresql, target, family, run_job, api, work
):
    postgresql.execute("alter table child drop constraint child_pkey, add primary key (id, up)")
    assert run_job(family).status == Status.FAILED
    child = family.tables.get(source_table="child")
    address = f"/api/jobs/{family.pk}/tables/{child.pk}/resolve/"
    assert api.post(address, {"remedy": "new_table"}).status_code == 200
    green(*work())
    assert [len(foreign_keys(target, name)) for name in ("p", "syncdeck_old_1_p")] == [1, 0]


@pytest.fixture
def people(sqlite):
    sqlite.execute(
        "create table people (id int primary key, phone varchar(20) not null unique)",
        "insert into people values (1, '13811110001'), (2, '13822220002'), (3, '13833330003')",
    )
    return sqlite


@pytest.mark.parametrize(
    ("target", "remedy"),
    [("postgresql", "plain_index"), ("mariadb", "plain_index"), ("warehouse", "new_table")],
    indirect=["target"],
)
def test_a_unique_key_pauses_a_flag_mirror_once_it_refuses_a_row(
    people, target, remedy, make_job, run_job, api, work
):
    green(run_job(job := make_job(people, target, [table("people", "copy", "mirror")])))
    edit(job, tables=[table("people", "copy", "mirror", deletes="flag")])
    assert any("(phone) is unique in the target" in text for _level, text in findings(job))
    people.execute("delete from people where id = 1")
    green(run_job(job))
    people.execute("insert into people values (4, '13811110001')")
    assert "Paused: (phone) is unique" in log_of(run_job(job))
    assert run_job(job).cause.startswith("Paused")
    assert resolved(api, job, work) == remedy
    assert rows_of(target, "copy", "id")[-3:] == [(2,), (3,), (4,)]
    assert not any("is unique" in text for _level, text in findings(job))


@pytest.mark.parametrize("target", ["postgresql", "mariadb", "warehouse"], indirect=True)
def test_rows_flagged_before_a_mask_are_reported_until_they_are_gone(
    people, target, make_job, run_job
):
    entry = table("people", "copy", "mirror", deletes="flag")
    green(run_job(job := make_job(people, target, [entry])))
    people.execute("delete from people where id = 1")
    green(run_job(job))
    masked = [{"source": "id"}, {"source": "phone", "transforms": [{"name": "mask_phone"}]}]
    edit(job, tables=[entry | {"columns": masked}])
    assert any("before its mask: 1." in text for _level, text in findings(job))
    people.execute("delete from people where id = 2")
    assert "before its mask: 2." in log_of(green(run_job(job)))
    if target.kind != "sqlite":
        # SQLite stamps whole seconds, so this row might count too.
        people.execute("delete from people where id = 3")
    assert "before its mask: 2." in log_of(green(run_job(job)))
    [warning] = (text for _level, text in findings(job) if "before its mask" in text)
    target.execute(warning.partition("To remove them: ")[2])
    assert rows_of(target, "copy", "phone") == [("138****0003",)]
    assert "its mask" not in log_of(green(run_job(job)))
    assert not any("its mask" in text for _level, text in findings(job))
