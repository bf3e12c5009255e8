"""One job for many tables."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.serializers.job import JobSerializer
from tests.support.dashboard import saved


@pytest.fixture
def schema(postgresql):
    postgresql.execute(
        "create table orders (id serial primary key, created_at timestamp, updated_at timestamp)",
        'create table "Order[2]" (code text primary key, created_at timestamp)',
        "create table order_log (line text, updated_at timestamp)",
        "create table order_tmp (id int)",
        "create table users (id int primary key)",
        "create extension moddatetime",
        "create trigger stamp before update on orders"
        " for each row execute function moddatetime(updated_at)",
    )
    return postgresql


def summary(job):
    return [(each.target_table, each.mode, each.split_key, each.cursor) for each in job.spec.tables]


def test_a_pattern_becomes_tables_with_suggestions(make_job, schema):
    pattern = {"pattern": "ORDER*", "exclude": "*_tmp", "target_prefix": "ods_"}
    job = make_job(schema, tables=[pattern | {"target_suffix": "_v1", "suggest_cursors": True}])
    assert sorted(summary(job)) == [
        ("ods_Order[2]_v1", "upsert", "", ""),
        ("ods_order_log_v1", "replace", "", ""),
        ("ods_orders_v1", "upsert", "id", "updated_at"),
    ]


def test_an_append_is_offered_the_key_that_counts_itself(make_job, schema):
    pattern = {"pattern": "orders, users", "mode": "append", "suggest_cursors": True}
    cursors = [row[3] for row in summary(make_job(schema, tables=[pattern]))]
    assert cursors == ["id", ""]


def test_a_table_that_is_named_keeps_its_own_entry(make_job, schema):
    tables = [{"pattern": "users, order[2]"}, {"source_table": "users", "target_table": "people"}]
    assert [row[0] for row in summary(make_job(schema, tables=tables))] == ["Order[2]", "people"]


def test_a_pattern_that_is_saved_again_adds_new_tables_and_keeps_the_old(make_job, shop):
    job = make_job(tables=[{"pattern": "*"}])
    orders = job.tables.get().pk
    shop.execute("create table added (id integer primary key)")
    saved(JobSerializer(job, data={"name": job.name, "tables": [{"pattern": "*"}]}))
    assert [table.pk == orders for table in job.tables.all()] == [False, True]


def test_saving_500_tables_takes_few_queries(make_job):
    job = make_job()
    data = {"name": job.name, "tables": [{"source_table": f"t{n}"} for n in range(500)]}
    for _ in ("new", "the same again"):
        with CaptureQueriesContext(connection) as queries:
            saved(JobSerializer(job, data=data, context={"check": False}))
        assert len(queries) < 50
    assert job.tables.count() == 500


def test_parents_load_before_the_tables_that_point_at_them(make_job, run_job, shop, postgresql):
    for database in (shop, postgresql):
        database.execute(
            "create table c (id int primary key, boss int references c)",
            "create table b (id int primary key, c int references c)",
            "create table a (id int primary key, b int references b)",
        )
    shop.execute(*(f"insert into {name} values (1, 1)" for name in "cba"))
    run = run_job(make_job(shop, postgresql, ["a", "b", "c"]))
    assert (run.status, run.cause) == ("succeeded", "")
    assert [table.name[0] for table in run.tables.all()] == ["c", "b", "a"]


def test_a_pattern_copies_each_row_of_a_family_of_tables_once(make_job, run_job, postgresql, shop):
    postgresql.execute(
        "create table parted (id int primary key) partition by range (id)",
        "create table parted_all partition of parted default",
        "create table pay (id int primary key)",
        "create table pay_old () inherits (pay)",
        "insert into pay values (1); insert into pay_old values (1), (2)",
    )
    job = make_job(postgresql, shop, [{"pattern": "*"}])
    assert [row[:2] for row in summary(job)] == [("parted", "upsert"), ("pay", "replace")]
    run_job(job)
    assert shop.execute("select id from pay order by 1") == [(1,), (1,), (2,)]


def test_a_table_that_inherits_is_copied_once(make_job, run_job, postgresql, mariadb, engine):
    postgresql.execute(
        "create table city (id int); create table town () inherits (city)",
        "create table capital (state int) inherits (town)",
        "create table former () inherits (capital)",
        "insert into city values (1); insert into town values (2)",
        "insert into capital values (3, 0); insert into former values (4, 0)",
    )
    run_job(make_job(postgresql, mariadb, [{"pattern": "*"}], engine=engine))
    assert mariadb.execute("select id from city order by 1") == [(1,), (2,)]
    assert mariadb.execute("select id from capital order by 1") == [(3,), (4,)]
    run_job(make_job(postgresql, mariadb, [{"source_table": "city", "target_table": "alone"}]))
    assert mariadb.execute("select count(*) from alone") == [(4,)]


def test_the_foreign_keys_of_partitions_order_the_loads(make_job, postgresql):
    postgresql.execute(
        "create table users (id int primary key)",
        "create table orders (id int primary key) partition by range (id)",
        "create table rest partition of orders (foreign key (id) references users) default",
    )
    job = make_job(postgresql, postgresql, ["orders", "users"])
    assert [table.depth for table in job.tables.all()] == [1, 0]


def test_a_view_is_not_written_over_its_twin(make_job, run_job, postgresql, postgresql_server):
    with postgresql_server.fresh() as target:
        for database in (postgresql, target):
            database.execute(
                "create table users (id int primary key, name text)",
                "create view v_ids as select id from users",
            )
        postgresql.execute("insert into users values (1, 'Ada')")
        run = run_job(make_job(postgresql, target, [{"pattern": "*"}]))
        assert target.execute("table users") == [(1, "Ada")]
    assert "leave the view out" in run.cause
