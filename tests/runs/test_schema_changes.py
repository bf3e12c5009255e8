"""A mirror's target follows its source's schema, or its table is paused."""

import re

import pytest

from alerts import outbox
from alerts.models import Channel, Delivery
from jobs.checks.inspection import check_job, saved_findings
from jobs.models import SchemaChange
from runs.models import Status
from tests.support import systems
from tests.support.dashboard import edit, log_of
from tests.support.people import client_of, member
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
    if target.kind == "sqlserver":
        pytest.skip("Babelfish, which stands in for it, cannot alter a column's NULL or default")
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
        " facts json not null default '1',"
        " seen timestamp not null default current_timestamp on update current_timestamp"
    )
    mariadb.execute(
        f"create table items ({columns})",
        "create table copy like items",
        "insert into items values (1, 'a', 'x', '2', '2020-01-01')",
    )
    entry = {"source_table": "items", "target_table": "copy", "mode": "mirror"}
    green(run_job(job := make_job(mariadb, mariadb, [entry])))
    mariadb.execute(
        "alter table items modify state enum('c','a'), modify code char(4), drop seen, drop facts",
        "insert into items values (2, 'c', 'wxyz')",
        "update items set state = null where id = 1",
    )
    green(run_job(job))
    assert rows_of(mariadb, "copy", "id, state, code, year(seen), facts") == [
        (1, None, "x", 2020, "2"),
        (2, "c", "wxyz", None, None),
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


def resolved(api, job, work):
    [table] = api.get(f"/api/jobs/{job.pk}/").json()["tables"]
    address, remedy = f"/api/jobs/{job.pk}/tables/{table['id']}/", table["paused"]["remedy"]
    assert api.post(f"{address}resolve/", {"remedy": "forget"}).status_code == 400
    answer = api.post(f"{address}resolve/", {"remedy": remedy})
    assert answer.status_code == 200, answer.text
    [run] = work()
    assert green(run).pk == answer.json()["run"]
    assert api.post(f"{address}resolve/", {"remedy": remedy}).status_code == 400
    assert "resumed" in [each["kind"] for each in api.get(f"{address}changes/").json()["results"]]
    return remedy


def test_a_column_or_a_table_is_set_aside_for_a_new_one(source, target, mirror, run_job, api, work):
    if target.kind == "sqlserver":
        # Babelfish could remove neither.
        source.execute("alter table items alter size drop not null, alter size drop default")
    job = mirror(target, cursor="stamp")
    source.execute("alter table items alter size drop default, alter size type text using 'large'")
    assert [level for level, _message in findings(job)] == ["error"]
    assert run_job(job).status == Status.FAILED
    assert resolved(api, job, work) == "new_column"
    source.execute("insert into items values (2, 'ink', 1, 'small', 2)")
    green(run_job(job))
    assert rows_of(target, "copy", "size, syncdeck_old_1_size") == [("large", 7), ("small", None)]
    source.execute(
        "alter table items drop constraint items_pkey, add primary key (id, name)",
        "insert into items values (2, 'pad', 1, 'small', 2)",
    )
    assert "primary key has changed from (id) to (id, name)" in run_job(job).cause
    assert resolved(api, job, work) == "new_table"
    assert [len(rows_of(target, name)) for name in ("copy", "syncdeck_old_1_copy")] == [3, 2]


@pytest.mark.parametrize(("dropped", "remedy"), [("stamp", "no_cursor"), ("id", "new_table")])
def test_a_dropped_cursor_or_key_pauses(
    source, warehouse, mirror, run_job, api, work, dropped, remedy
):
    job = mirror(warehouse, cursor="stamp", key=["id"])
    source.execute(f"alter table items drop {dropped}", "update items set name = 'ink'")
    assert run_job(job).cause.startswith("Paused")
    assert resolved(api, job, work) == remedy
    assert rows_of(warehouse, "copy", "name") == [("ink",)]


def test_a_change_that_the_target_refuses_can_be_done_without(source, mirror, run_job, api, work):
    job = mirror(source)
    source.execute(
        "create view names as select name from copy", "alter table items alter name type text"
    )
    assert "could not be made to fit" in run_job(job).cause
    assert "/resolve/" not in client_of(member("operator")).get(f"/jobs/{job.pk}/").text
    assert "Go on without this change" in api.get(f"/jobs/{job.pk}/").text
    assert resolved(api, job, work) == "as_it_is"


def test_a_flag_column_is_added_and_the_change_alerts_once(
    source, warehouse, mirror, run_job, settings
):
    settings.ALERT_GATHER_SECONDS = 0
    Channel.objects.create(name="hook", kind="webhook")
    job = mirror(warehouse)
    source.execute("delete from items")
    entry = {"source_table": "items", "target_table": "copy", "mode": "mirror", "deletes": "flag"}
    green(run_job(edit(job, tables=[entry])))
    assert rows_of(warehouse, "copy", "id, _deleted_at is not null") == [(1, 1)]
    source.execute("alter table items add deleted_at int")
    green(run_job(edit(job, alert_schema_changes=False)))
    for _ in range(2):
        outbox.compose()
    [told] = Delivery.objects.all()
    assert ("schema" in told.title, "_deleted_at" in told.body) == (True, True)
    assert kinds() == ["column_added"] * 2


def test_a_time_that_gains_a_zone_pauses(source, warehouse, mirror, run_job):
    source.execute("alter table items add seen timestamp")
    job = mirror(warehouse)
    source.execute("alter table items alter seen type timestamptz")
    assert run_job(job).cause.startswith("Paused: seen has changed")


def test_a_nullable_text_and_number_are_widened(source, target, mirror, run_job):
    source.execute("alter table items add note varchar(2), add total int")
    job = mirror(target)
    source.execute(
        "alter table items alter note type varchar(9), alter total type bigint",
        "update items set note = 'longer', total = 5000000000",
    )
    green(run_job(job))
    assert rows_of(target, "copy", "note, total") == [("longer", 5000000000)]


@pytest.mark.parametrize("server", ["mariadb", "mysql"])
def test_an_indexed_text_outgrows_its_indexes(source, mirror, run_job, request, server):
    source.execute("alter table items add code varchar(9)", "create index on items (name)")
    job = mirror(target := request.getfixturevalue(server))
    target.execute("create index pair on copy (stamp, code, name) comment 'mine'")
    source.execute(
        "alter table items alter name type text, alter code type varchar(1000)",
        "update items set name = repeat('n', 3000), code = repeat('c', 1000)",
    )
    green(run_job(job))
    assert rows_of(target, "copy", "length(name), length(code)") == [(3000, 1000)]
    definition = target.execute("show create table copy")[0][1]
    assert "KEY `items_name_idx` (`name`(" in definition
    assert re.search(r"`pair` \(`stamp`,`code`\(\d+\),`name`\(\d+\)\) COMMENT 'mine'", definition)


def test_an_array_grows_with_its_elements(source, mirror, run_job):
    source.execute("alter table items add sizes int[], add tags text[] default '{a}'")
    job = mirror(source)
    source.execute(
        "alter table items alter sizes type bigint[], alter tags type varchar(3)[]",
        "update items set sizes = '{5000000000}'",
    )
    green(run_job(job))
    assert rows_of(source, "copy", "sizes::text, tags::text") == [("{5000000000}", "{a}")]
    assert kinds() == ["column_widened"]
