"""Mirrors in the builder, and on the pages of their runs."""

import pytest
from django.core.management import call_command

from jobs.models import Job
from runs import actions
from runs.models import Run, Status, Trigger
from teams.models import Event
from tests.pages.forms import Form, text_of
from tests.support.dashboard import edit
from tests.support.systems import Folder, rows_of

MIRROR = {"source_table": "orders", "mode": "mirror"}
CREATE = "create table orders (id integer primary key, item text, updated_at datetime)"
MANY = (
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200)"
    " insert into orders (id) select i from n"
)


def saved_table():
    return Job.objects.get().spec.tables[0]


def test_a_mirror_is_suggested_where_it_has_nobodys_rows_to_remove(start, warehouse, make_job):
    form = start()
    assert form.values["t-mode"] == "mirror"
    assert "DataX on its own cannot mirror" in form.text
    assert 'value="download"' not in form.html
    assert form.fill({"t-where": "updated_at > '${date}'"}).values["t-mode"] == "upsert"
    assert "Choose upsert" in form.fill({"t-mode": "mirror"}).text
    warehouse.execute(CREATE)
    assert start().values["t-mode"] == "mirror"
    other = make_job()
    assert start().values["t-mode"] == "upsert"
    other.delete()
    warehouse.execute(MANY)
    assert start().values["t-mode"] == "upsert"


def test_the_builder_saves_a_mirrors_options(start):
    start().fill({"t-deletes": "flag", "t-max_shrink": "10%", "t-key": "id"}).save()
    table = saved_table()
    assert (table.deletes, table.max_shrink, table.key) == ("flag", 0.1, ("id",))


def test_only_a_new_replace_into_a_database_gets_a_limit(start, signed_in, file_root):
    form = start().fill({"t-mode": "replace"})
    assert form.values["t-max_shrink"] == "0.5"
    form.save({"t-max_shrink": ""})
    Form(signed_in, f"/jobs/{Job.objects.get().pk}/edit/").save()
    assert saved_table().max_shrink is None
    to_files = start(target=Folder(file_root))
    assert (to_files.values["t-mode"], to_files.values["t-max_shrink"]) == ("replace", "")
    assert 'value="mirror"' not in to_files.html


def test_an_upsert_is_switched_once_the_loss_is_shown(signed_in, make_job, warehouse, run_job):
    warehouse.execute(CREATE, MANY)
    job = make_job()
    table = f"/jobs/{job.pk}/tables/{job.tables.get().pk}/"
    assert f"{table}mirror/" in signed_in.get(table).text
    form = Form(signed_in, f"{table}mirror/", "switch")
    assert "will remove 197 of the 200 rows" in form.text
    assert saved_table().mode == "upsert"
    form.save()
    assert saved_table().mode == "mirror"
    run_job(job, allow_shrink=True)
    assert "Deletes last checked" in text_of(signed_in.get(table))


@pytest.fixture
def held_back(make_job, warehouse, run_job):
    warehouse.execute(CREATE, MANY)
    return run_job(make_job(tables=[MIRROR, MIRROR | {"target_table": "second"}]))


def test_run_anyway_loads_the_tables_that_were_held_back(signed_in, held_back, work, warehouse):
    page = held_back.get_absolute_url()
    assert "orders → orders 200 197 98%" in text_of(signed_in.get(page))
    for _click in range(2):
        signed_in.post(f"{page}anyway/")
    (run,) = work()
    assert (run.tables.count(), run.rows_deleted, run.whole) == (1, 197, True)
    assert len(rows_of(warehouse, "orders")) == 3
    assert "Inserted 0 Updated 3 Deleted 197" in text_of(signed_in.get(run.get_absolute_url()))
    assert "3 ~3 −197" in text_of(signed_in.get("/runs/"))
    assert Event.objects.filter(detail=f"#{run.pk}, allow_shrink").exists()
    assert "Run anyway</button>" not in signed_in.get(page).text
    assert not actions.run_again(run, Trigger.PAGE).allow_shrink


def test_an_edit_ends_the_offer_to_run_anyway(signed_in, held_back):
    edit(held_back.job, tables=[MIRROR | {"where": "id = 0"}])
    signed_in.post(f"{held_back.get_absolute_url()}anyway/")
    assert Run.objects.count() == 1


def test_the_api_and_the_command_allow_a_shrink(api, held_back, work):
    assert api.get(f"/api/runs/{held_back.pk}/").data["tables"][0]["shrinkage"]["removed"] == 197
    asked = api.post(f"/api/jobs/{held_back.job_id}/run/", {"allow_shrink": True}, format="json")
    call_command("run_job", held_back.job.name, "--allow-shrink")
    assert [run.allow_shrink for run in work()] == [True, True]
    assert api.get(asked["Location"]).data["rows_deleted"] == 197


@pytest.mark.parametrize("retry_has_leave", [True, False])
def test_leave_to_shrink_is_neither_lost_nor_lent_in_a_retry(make_job, end_next, retry_has_leave):
    job = make_job(tables=[MIRROR, {"source_table": "orders", "target_table": "log"}])
    mirror, log = (each.id for each in job.spec.tables)
    actions.queue_run(job, {}, Trigger.API, only_tables=[log], allow_shrink=retry_has_leave)
    retry = end_next(Status.FAILED, transient=True).next_try
    asked = actions.queue_run(job, {}, Trigger.API, allow_shrink=not retry_has_leave)
    retry.refresh_from_db()
    assert (retry.only_tables, retry.allow_shrink) == ([log], retry_has_leave)
    assert (asked.only_tables, asked.allow_shrink) == ([mirror], not retry_has_leave)
