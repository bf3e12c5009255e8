"""Names and comments as people really write them."""

import pytest

from jobs.parameters.values import parameters_of
from jobs.spec import JobSpec
from tests.support.dashboard import stream_json
from tests.support.systems import rows_of


@pytest.mark.parametrize(
    ("script", "is_required"),
    [
        ("select 1 -- was ${day}", False),
        ("-- don't use ${day}\nselect 'a'", False),
        ("select /* ${day} */ 1", False),
        ("# by ${day}\nselect 1", False),
        ("select '${day}' -- ${day}", True),
        ("select '-- ${day}'", True),
        (r"select 'it\'s -- ${day}'", True),
        ("select $$ -- ${day} $$", True),
        ("select 5--${day}", True),
        ("select /*+ parallel(${day}) */ 1", True),
        ("select * from\n#temp where day = ${day}", True),
    ],
)
def test_a_name_that_is_only_in_a_comment_needs_no_value(script, is_required):
    [day] = parameters_of(JobSpec(script=script))
    assert day.must_be_given is is_required


def test_jobs_with_such_comments_run(make_job, run_job):
    table = {
        "source_table": "orders",
        "where": "id > 1 /* or ${id} */",
        "pre_sql": "-- ${x}\nselect 1",
    }
    assert run_job(make_job(tables=[table], schedule="@daily")).rows_written == 2
    assert run_job(make_job(raw_json="// -Dday=${day}\n" + stream_json())).rows_written == 1


def test_a_table_whose_real_name_looks_like_a_parameter_is_copied(
    make_job, run_job, shop, warehouse
):
    shop.execute('create table "price_${usd}" as select * from orders')
    assert run_job(make_job(tables=[{"pattern": "price*"}])).status == "succeeded"
    assert len(rows_of(warehouse, '"price_${usd}"')) == 3


def test_a_dot_in_a_name_parts_a_schema_from_its_table(make_job, run_job, postgresql):
    postgresql.execute("create schema stage", 'create table "stage.kept" (id int primary key)')
    targets = ("stage.orders", "stage.kept", "other.orders")
    tables = [{"source_table": "orders", "target_table": name} for name in targets]
    assert run_job(make_job(target=postgresql, tables=tables)).rows_written == 9
    for name in ("stage.orders", '"stage.kept"', '"other.orders"'):
        assert len(rows_of(postgresql, name)) == 3
