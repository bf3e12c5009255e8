"""A target that is also a source, or that several tables or jobs write."""

import pytest
from rest_framework.exceptions import ValidationError

from engine.connectors.sql.references import named_tables
from engine.statements import WITH_BACKSLASHES
from jobs.checks.inspection import check_job, saved_findings
from runs.models import RejectedRow
from teams.models import Project
from tests.support.datax_jobs import job_text, reader, writer
from tests.support.systems import SERVERS, Folder, SqliteFile, rows_of


@pytest.fixture(params=[*SERVERS, "warehouse"])
def database(request):
    return request.getfixturevalue(request.param)


def under_another_name(database, make_datasource):
    """A second datasource for the same database, at another address."""
    if database.kind == "sqlite":
        (link := database.path.with_name("link.db")).symlink_to(database.path)
        return SqliteFile(link)
    return make_datasource(database, "alias", settings=database.settings | {"host": "localhost"})


def messages(job):
    check_job(job)
    return [finding.message for finding in saved_findings(job)]


@pytest.mark.parametrize(
    "source",
    [
        {"source_table": "t", "where": "id > 1"},
        {"source_table": "recent"},
        {"source_table": "summed"},
        {"query": "with t as (select * from recent) select t.id from other, t"},
    ],
    ids=["table", "view", "aggregate", "query"],
)
def test_a_replace_of_its_own_source_is_refused(
    database, make_datasource, make_job, run_job, source
):
    database.execute(
        "create table t (id int)",
        "insert into t values (1), (2)",
        "create table other as select 0 as n",
        "create view recent as select id from t where id > 1",
        "create view summed as select 0 as id union all select max(id) from recent",
    )
    table = source | {"target_table": "t", "mode": "replace"}
    own = make_datasource(database)
    for target in (own, under_another_name(database, make_datasource)):
        job = make_job(own, target, [table])
        assert any("is also its source" in message for message in messages(job))
        assert "is also its source" in run_job(job).cause
        assert rows_of(database, "t") == [(1,), (2,)]


def test_a_namesake_in_another_database_or_in_a_with_is_no_source(
    postgresql, postgresql_server, make_job, run_job
):
    postgresql.execute("create table t as select 1 as id", "create table u as select 2 as id")
    with postgresql_server.fresh() as other:
        other.execute("create table t (id int)")
        table = {"source_table": "t", "mode": "replace"}
        assert run_job(make_job(postgresql, other, [table])).status == "succeeded"
    query = "with t as (select * from u) select * from t"
    table = {"query": query, "target_table": "t", "mode": "replace"}
    assert run_job(make_job(postgresql, postgresql, [table])).status == "succeeded"
    assert rows_of(postgresql, "t") == [(2,)]


def test_a_partition_is_not_replaced_from_its_parent(postgresql, make_job, run_job):
    postgresql.execute(
        "create table t (id int) partition by range (id)",
        "create table low partition of t for values from (0) to (10)",
        "insert into t values (1), (2)",
    )
    table = {"source_table": "t", "where": "id = 2", "target_table": "low", "mode": "replace"}
    assert "is also its source" in run_job(make_job(postgresql, postgresql, [table])).cause


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_files_that_a_job_writes_are_not_its_source(file_root, make_job, run_job, mode):
    (file_root / "in").mkdir()
    (file_root / "in" / "a.csv").write_text("id\n1\n")
    table = {"source_table": "in/*.csv", "target_table": "a.csv", "mode": mode}
    run = run_job(make_job(Folder(file_root), Folder(file_root / "in"), [table]))
    assert "is also its source" in run.cause
    table["target_table"] = "out/a.csv"
    assert run_job(make_job(Folder(file_root), Folder(file_root / "in"), [table])).rows_written == 1


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        (
            "select a, b from t x, s.u join `v w` on a = f(b, c) order by a, b",
            ["t", "s.u", "`v w`"],
        ),
        ("select 'from a', (select 1 from b) -- from c\nfrom (d join e on 1)", ["b", "d", "e"]),
        ("select * from (select a, b from t) q, u", ["t", "u"]),
        ("select extract(year from a), trim((select b from u)) from t", ["u", "t"]),
        ("select a is not distinct from b, trim(both 'x' from c) from t", ["t"]),
        ("with t (a) as (select * from t), u as (select * from t) select * from u", ["t"]),
        ("with recursive r as (select 1 union select * from r, t) select * from r", ["t"]),
    ],
)
def test_the_tables_that_a_query_names(query, tables):
    assert list(named_tables(query, WITH_BACKSLASHES)) == tables


def shards(database, first, second, type_="int"):
    for name, key in (("east", first), ("west", second)):
        database.execute(
            f"create table {name} (id {type_} primary key, note varchar(9))",
            f"insert into {name} values ({key!r}, '{name}')",
        )


def merging(*modes, **more):
    return [
        {"source_table": name, "target_table": "merged", "mode": mode, **more}
        for name, mode in zip(("east", "west"), modes, strict=True)
    ]


def test_a_shared_replace_is_refused(postgresql, make_job, run_job):
    shards(postgresql, 1, 2)
    tables = merging("append", "replace")
    with pytest.raises(ValidationError, match="would remove the other's rows"):
        make_job(postgresql, postgresql, tables)
    # Only the server, or a run's parameters, can tell that these names are one.
    for spelling in ({"target_schema": "public"}, {"target_table": "${name}"}):
        defaults = {"name": "merged"} if "target_table" in spelling else {}
        job = make_job(
            postgresql, postgresql, [tables[0], tables[1] | spelling], parameters=defaults
        )
        assert any("would remove the other's rows" in message for message in messages(job))
        run = run_job(job, only_tables=[job.tables.last().pk])
        assert "would remove the other's rows" in run.cause
        assert rows_of(postgresql, "merged") == []


@pytest.mark.parametrize("first_mode", ["upsert", "append"])
def test_a_key_from_two_sources_fails_the_run(database, make_job, run_job, first_mode):
    shards(database, 1, 2)
    job = make_job(database, database, merging(first_mode, "upsert"))
    assert run_job(job).rows_written == 2
    database.execute("insert into west values (1, 'west')")
    run = run_job(job, only_tables=[job.tables.last().pk])
    assert "east and west bring the same id" in run.cause
    assert RejectedRow.objects.get().values == ["1"]
    assert rows_of(database, "merged") == [(1, "east"), (2, "west")]


def test_keys_are_the_same_if_the_target_takes_them_to_be(warehouse, mariadb, make_job, run_job):
    shards(warehouse, "Aberg", "Åberg", "text")
    mariadb.execute(
        "create table merged (id varchar(9) collate utf8mb4_general_ci primary key, note text)"
    )
    run = run_job(make_job(warehouse, mariadb, merging("upsert", "upsert")))
    assert "bring the same id" in run.cause
    assert rows_of(mariadb, "merged") == []


def test_two_files_cannot_bring_one_key(file_root, postgresql, make_job, run_job, engine):
    postgresql.execute("create table merged (id int primary key, note text)")
    (file_root / "east").write_text("id,note\n1,a\n2,b\n")
    (file_root / "west").write_text("id,note\n3,c\n02,d\n")
    job = make_job(Folder(file_root), postgresql, merging("upsert", "upsert"), engine=engine)
    assert "bring the same id" in run_job(job).cause


def test_sources_with_their_own_constant_or_columns_may_share_a_key(warehouse, make_job, run_job):
    shards(warehouse, 1, 1)
    warehouse.execute(
        "create table merged (id int, shard text, note text, primary key (id, shard))",
        "create table wide (id int primary key, east text, west text)",
    )
    tables, key = [], {"source": "id"}
    for table in merging("upsert", "upsert"):
        name = table["source_table"]
        shard = {"origin": "constant", "source": name, "target": "shard"}
        tables += [
            table | {"columns": [key, shard, {"source": "note"}]},
            table | {"target_table": "wide", "columns": [key, {"source": "note", "target": name}]},
        ]
    assert run_job(make_job(warehouse, warehouse, tables)).status == "succeeded"
    assert len(rows_of(warehouse, "merged")) == 2
    assert rows_of(warehouse, "wide") == [(1, "east", "west")]


def test_check_names_the_other_jobs_that_write_a_table(postgresql, make_datasource, make_job):
    job = make_job(target=postgresql)
    assert not any("write" in message for message in messages(job))
    elsewhere = {"source_table": "orders", "target_schema": "other"}
    make_job(target=postgresql, tables=[elsewhere], name="elsewhere")
    twin = make_datasource(postgresql, "twin")
    make_job(target=twin, tables=[elsewhere | {"target_schema": "public"}], name="second")
    text = job_text(reader(postgresql, "t"), writer(postgresql, "orders"))
    make_job(raw_json=text, name="by hand")
    make_job(raw_json=text, name="secret", project=Project.objects.create(name="theirs").name)
    assert [message for message in messages(job) if "write" in message] == [
        "Other jobs write orders too: by hand, second.",
        "A job of another project writes orders too.",
    ]


def test_check_says_when_a_first_replace_will_remove_rows(shop, warehouse, make_job, run_job):
    warning = "The first replace will remove the rows that orders already holds."
    job = make_job(tables=[{"source_table": "orders", "mode": "replace"}])
    warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
    assert warning not in messages(job)
    warehouse.execute("insert into orders (id) values (9)")
    assert warning in messages(job)
    run_job(job)
    job.refresh_from_db()
    assert warning not in [finding.message for finding in saved_findings(job)]
    assert warning not in messages(job)
