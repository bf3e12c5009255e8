"""A mirror's target follows its source's schema, or its table is paused."""

import pytest

from jobs.checks.inspection import check_job, saved_findings
from jobs.models import SchemaChange
from runs.models import Status
from tests.support import systems
from tests.support.dashboard import edit, log_of
from tests.support.systems import rows_of

ITEMS = (
    "create table items (id int primary key, name varchar(5) not null, price decimal(5,2) not null,"
    " size smallint not null default 3, stamp int not null)",
    "insert into items values (1, 'pen', 1.5, 7, 1)",
)
TARGETS = [name for name in systems.DATABASES if name != "oracle"]


@pytest.fixture(params=TARGETS)
def target(request):
    return request.getfixturevalue("warehouse" if request.param == "sqlite" else request.param)


@pytest.fixture
def source(postgresql):
    postgresql.execute(*ITEMS)
    return postgresql


@pytest.fixture
def mirror(make_job, source, run_job):
    """A job that has run once."""

    def make(target, job=None, **options):
        entry = {"source_table": "items", "target_table": "copy", "mode": "mirror", **options}
        made = make_job(source, target, [entry], **(job or {}))
        green(run_job(made))
        return made

    return make


def green(run):
    assert run.status in (Status.SUCCEEDED, Status.UNCHANGED), log_of(run)
    return run


def kinds():
    return sorted(SchemaChange.objects.values_list("kind", flat=True))


def findings(job):
    job.refresh_from_db()
    check_job(job)
    return [(each.level, each.message) for each in saved_findings(job)]


def test_columns_are_added_widened_relaxed_and_kept(source, target, mirror, run_job):
    job = mirror(target, cursor="stamp")
    source.execute(
        "alter table items add colour varchar(9) default 'red', drop size,"
        " alter name type varchar(20), alter name drop not null, alter price type decimal(12,4)",
        "insert into items values (2, 'fountain pen', 12345678.1234, 2), (3, null, 0, 2)",
    )
    told = findings(job)
    assert all(level == "warning" for level, _message in told), told
    assert any("will add the column colour" in message for _level, message in told)
    green(run_job(job))
    assert rows_of(target, "copy", "id, name, size, colour") == [
        (1, "pen", 7, "red"),
        (2, "fountain pen", None, "red"),
        (3, None, None, "red"),
    ]
    assert [float(price) for (price,) in rows_of(target, "copy", "price")] == [
        0,
        1.5,
        12345678.1234,
    ]
    made = kinds()
    assert {"column_added", "column_widened", "not_null_relaxed", "column_dropped"} <= {*made}
    assert run_job(job).status == Status.UNCHANGED
    assert kinds() == made
    assert not any("next run" in message for _level, message in findings(job))


def test_sqlite_keeps_all_else_of_an_altered_table(source, warehouse, mirror, run_job):
    warehouse.execute(
        """create table "copy" ( -- not null, (
          id integer primary key, [name] text constraint "not null" NOT /* ! */ NULL
          on conflict fail check (name is not null or id > 2),
          price DECIMAL ( 5, 2 ) not null default 'a, not null', stamp int, unique (name))""",
        "create index by_price on copy (price)",
        "create view cheap as select id from copy",
    )
    job = mirror(warehouse)
    source.execute(
        "alter table items alter name drop not null, alter price type decimal(30,2)",
        "insert into items values (3, null, 1234567890123456789012.25, 1, 1)",
    )
    with warehouse.connect() as reader:
        reader.execute("select * from cheap").fetchall()
        green(run_job(job))
        reader.execute("insert into copy (id) values (4)")
    assert rows_of(warehouse, "copy", "id, name, price") == [
        (1, "pen", "1.50"),
        (3, None, "1234567890123456789012.25"),
        (4, None, "a, not null"),
    ]
    assert warehouse.execute("pragma integrity_check") == [("ok",)]
    [(sql,)] = warehouse.execute("select sql from sqlite_master where name = 'copy'")
    assert "check (name is not null or id > 2)" in sql


def test_mysql_enums_fixed_texts_and_stamps(mariadb, make_job, run_job):
    columns = (
        "id int primary key, state enum('a','b''s') not null comment 'kept', code char(2),"
        " seen timestamp not null default current_timestamp on update current_timestamp"
    )
    mariadb.execute(
        f"create table items ({columns})",
        "create table copy like items",
        "insert into items values (1, 'a', 'x', '2020-01-01')",
    )
    entry = {"source_table": "items", "target_table": "copy", "mode": "mirror"}
    green(run_job(job := make_job(mariadb, mariadb, [entry])))
    mariadb.execute(
        "alter table items modify state enum('c','a'), modify code char(4), drop seen",
        "insert into items values (2, 'c', 'wxyz')",
        "update items set state = null where id = 1",
    )
    green(run_job(job))
    assert rows_of(mariadb, "copy", "id, state, code, year(seen)") == [
        (1, None, "x", 2020),
        (2, "c", "wxyz", None),
    ]
    definition = mariadb.execute("show create table copy")[0][1]
    assert "enum('a','b''s','c') DEFAULT NULL COMMENT 'kept'" in definition


def test_a_listed_column_may_vanish_and_a_new_one_is_not_added(source, warehouse, mirror, run_job):
    job = mirror(warehouse, columns=[{"source": name} for name in ("id", "name")])
    source.execute("alter table items drop name, add secret text", "update items set id = 2")
    green(run_job(job))
    assert rows_of(warehouse, "copy") == [(2, None)]
    assert "secret" in job.tables.get().new_columns


def test_a_job_that_masks_gets_a_new_column_only_if_it_asks(source, warehouse, make_job, run_job):
    digest = {
        "source": "name",
        "transforms": [{"name": "dx_digest", "arguments": ["md5", "toLowerCase"]}],
    }
    tables = [
        {"source_table": "items", "mode": "mirror", "target_table": "masked", "columns": [digest]},
        {"source_table": "items", "mode": "mirror"},
    ]
    green(run_job(job := make_job(source, warehouse, tables)))
    source.execute("alter table items add secret text default 'x'")
    green(run_job(job))
    assert "x" not in rows_of(warehouse, "items")[0]
    green(run_job(edit(job, add_new_columns=True)))
    assert all("x" in rows_of(warehouse, name)[0] for name in ("items", "masked"))


def test_a_missing_schema_is_created(source, mirror, make_job):
    entry = {"source_table": "items", "target_schema": "fresh", "mode": "mirror"}
    job = make_job(source, source, [entry])
    assert findings(job) == [("warning", "The next run will create the schema fresh.")]
    job.delete()
    mirror(source, target_schema="fresh")
    assert rows_of(source, "fresh.copy") == rows_of(source, "items")


def test_a_paused_table_resumes_when_its_source_changes_back(source, warehouse, mirror, run_job):
    job = mirror(warehouse)
    source.execute("alter table items alter stamp type text, add extra int", "delete from items")
    for _ in range(2):
        assert "stamp has changed from integer to text" in run_job(job).cause
    assert rows_of(warehouse, "copy") == [(1, "pen", 1.5, 7, 1)]
    source.execute("alter table items alter stamp type int using 0")
    green(run_job(job))
    assert (kinds(), job.tables.get().remedy) == (["column_added", "paused", "resumed"], None)
