"""A mirror never deletes by surprise: it owns its target, and says what a first run removes."""

import json

import pytest
from rest_framework.exceptions import ValidationError

from common.validation import in_words
from engine.errors import SyncError
from jobs import history
from jobs.checks import removals
from jobs.checks.inspection import check_job, saved_findings
from jobs.clones import clone
from jobs.models import Job
from jobs.serializers.job import JobSerializer
from teams.access import acting_as
from teams.models import Project
from tests.support.dashboard import edit
from tests.support.people import member
from tests.support.systems import Folder, rows_of

MIRROR = {"source_table": "orders", "mode": "mirror"}
FILLED = (
    "create table orders (id integer primary key, item text, updated_at datetime)",
    "insert into orders (id) values (1), (7), (8), (9), (10)",
)


def refusal(save, *arguments, **settings):
    with pytest.raises(ValidationError) as refused:
        save(*arguments, **settings)
    return in_words(refused.value.detail)


def messages(job):
    return [each.message for each in saved_findings(job)]


@pytest.mark.parametrize("first", ["mirror", "upsert"])
def test_a_mirror_shares_its_target_with_no_job(make_job, make_datasource, warehouse, first):
    make_job(tables=[MIRROR | {"mode": first}], name="first")
    twin = make_datasource(warehouse, "twin")
    second = {"mode": "append" if first == "mirror" else "mirror", "target_table": "ORDERS"}
    warehouse.execute(FILLED[0])
    assert "first" in refusal(make_job, target=twin, tables=[MIRROR | second])
    make_job(target=twin, tables=[MIRROR | second | {"target_table": "other"}])


def test_two_tables_of_a_job_share_no_mirror(make_job):
    tables = [MIRROR, {"query": "select 9 as id", "target_table": "orders"}]
    assert "a mirror would remove the other's rows" in refusal(make_job, tables=tables)


def test_a_clone_and_a_restore_are_refused_too(make_job):
    job = make_job(tables=[MIRROR], name="first")
    with pytest.raises(SyncError, match="orders is also written by first"):
        clone(job)
    edit(job, tables=[MIRROR | {"target_table": "moved"}])
    make_job(name="second")
    assert "second" in refusal(history.restore, job.versions.get(number=1))


@pytest.mark.parametrize("raw_first", [True, False])
def test_a_raw_job_counts_as_a_writer(make_job, postgresql, raw_first):
    url = f"jdbc:postgresql://localhost:{postgresql.settings['port']}"
    connection = {"jdbcUrl": f"{url}/{postgresql.settings['database']}", "table": ["orders"]}
    parameter = {"username": "u", "password": "p", "column": ["id"], "connection": [connection]}
    reader = {"name": "streamreader", "parameter": {"column": [{"type": "long", "value": 1}]}}
    content = {"reader": reader, "writer": {"name": "postgresqlwriter", "parameter": parameter}}
    raw = {"raw_json": json.dumps({"job": {"content": [content]}})}
    mirror = {"target": postgresql, "tables": [MIRROR]}
    first, second = (raw, mirror) if raw_first else (mirror, raw)
    make_job(name="first", **first)
    assert "first" in refusal(make_job, **second)


def test_the_server_tells_which_names_are_one_table(make_job, postgresql):
    postgresql.execute("create schema other")
    make_job(target=postgresql, tables=[MIRROR], name="first")
    make_job(target=postgresql, tables=[MIRROR | {"target_schema": "other"}])
    for spelling in ({"target_schema": "public"}, {"target_table": "public.orders"}):
        assert "first" in refusal(make_job, target=postgresql, tables=[MIRROR | spelling])


def test_a_run_refuses_a_target_that_has_come_to_be_shared(
    make_job, make_datasource, shop, warehouse, run_job
):
    warehouse.execute(*FILLED)
    mirror, elsewhere = make_job(tables=[MIRROR]), make_datasource(shop, "elsewhere")
    make_job(target=elsewhere, tables=[{"query": "select 1", "target_table": "orders"}], name="b")
    elsewhere.settings = warehouse.settings
    elsewhere.save()
    assert run_job(mirror).cause.startswith("orders is also written by b,")
    assert len(rows_of(warehouse, "orders")) == 5
    check_job(mirror)
    assert any("also written by b" in each for each in messages(mirror))


def test_a_job_that_the_user_may_not_see_is_not_named(make_job, make_datasource, shop, warehouse):
    make_job(tables=[MIRROR], name="hidden")
    project = Project.objects.create(name="sales")
    ends = {
        end: make_datasource(system, end, project="sales").name
        for end, system in (("source", shop), ("target", warehouse))
    }
    with acting_as(member("editor", project)):
        serializer = JobSerializer(data={"name": "mine", "tables": [MIRROR], **ends})
        assert not serializer.is_valid()
    assert "a job of another project" in in_words(serializer.errors)
    assert "hidden" not in in_words(serializer.errors)


@pytest.mark.parametrize(
    "table",
    [
        {"where": "updated_at > '${date}'"},
        {"where": "id > $least"},
        {"source_table": "orders_${date}", "target_table": "orders"},
        {"source_table": "", "query": "select ${least} as id", "target_table": "orders"},
        {
            "columns": [
                {
                    "source": "id",
                    "transforms": [{"name": "dx_filter", "arguments": ["<", "${least}"]}],
                }
            ]
        },
    ],
)
def test_no_parameter_chooses_a_mirrors_rows(make_job, table):
    told = refusal(make_job, tables=[MIRROR | table], parameters={"least": "1"})
    assert "Choose upsert" in told
    make_job(tables=[MIRROR | {"where": "id > 0 -- ${least}"}], parameters={"least": "1"})


def test_a_run_cannot_give_a_mirror_a_parameter(make_job, run_job):
    job = make_job(tables=[MIRROR | {"where": "item <> '$item'"}])
    assert "Choose upsert" in run_job(job, {"item": "kettle"}).cause
    assert run_job(job).status == "succeeded"


def test_deletes_and_max_shrink_suit_the_mode_and_the_target(make_job, file_root):
    replace = MIRROR | {"mode": "replace", "max_shrink": "25%"}
    assert make_job(tables=[replace]).spec.tables[0].max_shrink == 0.25
    assert "into a database" in refusal(make_job, target=Folder(file_root), tables=[replace])
    assert "into a database" in refusal(make_job, tables=[replace | {"mode": "upsert"}])
    assert "for mirrors" in refusal(make_job, tables=[replace | {"deletes": "flag"}])
    for wrong in (50, "nan", "-1%", True, "half"):
        assert "0.5 or 50%" in refusal(make_job, tables=[replace | {"max_shrink": wrong}])


def test_check_counts_what_a_first_run_removes(make_job, warehouse, run_job, api):
    warehouse.execute(*FILLED)
    job = make_job(tables=[MIRROR])
    assert messages(job)[0].startswith("The first run will remove 4 of the 5 rows that orders")
    assert api.get(f"/api/jobs/{job.pk}/").data["tables"][0]["swept_at"] is None
    assert run_job(job).rows_deleted == 4
    job = Job.objects.get()
    assert messages(job) == []
    assert api.get(f"/api/jobs/{job.pk}/").data["tables"][0]["swept_at"].startswith("20")
    edit(job, tables=[MIRROR | {"where": "id < 3", "deletes": "flag"}])
    assert messages(job)[0].startswith("The first run will flag 1 of the 3 rows")


def test_a_slow_source_gives_a_least_count(make_job, postgresql, warehouse, monkeypatch):
    monkeypatch.setattr(removals, "COUNTING_SECONDS", 0.2)
    warehouse.execute(*FILLED)
    postgresql.execute(
        "create function slow() returns int stable language plpgsql"
        " as 'begin perform pg_sleep(1); return 1; end'",
        "create view orders as select slow() as id",
    )
    job = make_job(postgresql, tables=[MIRROR])
    assert any("at least 4 of the 5 rows" in each for each in messages(job))
