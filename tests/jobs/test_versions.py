"""A version means what it meant when it was saved, whatever has been renamed since."""

import pytest

from datasources.models import Datasource
from jobs.models import Job
from teams.models import Project
from tests.pages.forms import Form, text_of
from tests.support.people import client_of, member
from tests.support.systems import SqliteFile, rows_of

REPLACE = {"source_table": "orders", "mode": "replace"}
COPY = REPLACE | {"target_table": "copy"}


def rename(api, kind, thing, name):
    assert api.patch(f"/api/{kind}/{thing.pk}/", {"name": name}).status_code == 200


def changes(client, job, number):
    diff = client.get(f"/api/jobs/{job.pk}/versions/{number}/").json()["diff"]
    return [line for line in diff.splitlines() if line[0] in "+-"]


def restore(client, job, number):
    return client.post(f"/api/jobs/{job.pk}/versions/{number}/restore/")


@pytest.fixture
def production(file_root):
    database = SqliteFile(file_root / "production.db")
    database.execute("create table orders (id integer)", "insert into orders values (77)")
    return database


def test_a_restore_writes_to_the_same_database_though_another_has_its_name(
    api, make_job, make_datasource, run_job, warehouse, production
):
    job = make_job(target=make_datasource(warehouse, "dw"), tables=[REPLACE])
    api.patch(f"/api/jobs/{job.pk}/", {"channels": 2})
    rename(api, "datasources", job.target, "staging")
    make_datasource(production, "dw")
    assert restore(api, job, 1).json()["target"] == "staging"
    run_job(Job.objects.get())
    assert (rows_of(production, "orders"), len(rows_of(warehouse, "orders"))) == ([(77,)], 3)


def test_a_move_to_the_datasource_that_has_taken_the_name_is_a_change(
    api, make_job, make_datasource, warehouse, production
):
    job = make_job(target=make_datasource(warehouse, "dw"))
    rename(api, "datasources", job.target, "staging")
    make_datasource(production, "dw")
    assert api.patch(f"/api/jobs/{job.pk}/", {"target": "dw"}).json()["version"] == 2
    assert changes(api, job, 2) == ["-target: staging", "+target: dw"]
    assert "+target: staging" in api.get(f"/jobs/{job.pk}/versions/1/?restoring").text


@pytest.mark.parametrize("chosen", ["staging", "dw"])
@pytest.mark.parametrize("what", [{"tables": [REPLACE]}, {"script": "delete from orders"}])
def test_an_editor_that_was_open_does_not_follow_a_name_to_another_database(
    api, signed_in, make_job, make_datasource, warehouse, production, what, chosen
):
    what = what if "tables" in what else what | {"source": None, "tables": []}
    job = make_job(target=make_datasource(warehouse, "dw"), **what)
    form = Form(signed_in, f"/jobs/{job.pk}/edit/")
    rename(api, "datasources", job.target, "staging")
    make_datasource(production, "dw")
    form.fill({"description": "nightly"}).send("save")
    assert Job.objects.get().target_id == job.target_id
    assert "the name dw went to another datasource" in form.text
    form.save({"target": chosen})
    assert Job.objects.values_list("target__name", "description").get() == (chosen, "nightly")


def test_renames_make_no_version_and_leave_the_old_ones_restorable(api, make_job):
    parent = make_job(name="parent")
    job = make_job(after=["parent"])
    api.patch(f"/api/jobs/{job.pk}/", {"channels": 2})
    rename(api, "jobs", parent, "first")
    rename(api, "datasources", job.source, "store")
    rename(api, "projects", job.project, "main")
    assert api.patch(f"/api/jobs/{job.pk}/", {"channels": 2}).json()["version"] == 2
    restored = restore(api, job, 1).json()
    assert [restored[key] for key in ("after", "source", "project")] == [["first"], "store", "main"]
    assert changes(api, job, 3) == ["-channels: 2"]


def test_a_job_keeps_its_name_if_another_has_taken_the_old_one(api, make_job):
    job = make_job(name="orders")
    api.patch(f"/api/jobs/{job.pk}/", {"name": "old orders", "channels": 2})
    make_job(name="orders")
    assert "+name" not in api.get(f"/jobs/{job.pk}/versions/1/?restoring").text
    restored = restore(api, job, 1).json()
    assert (restored["name"], restored["channels"]) == ("old orders", 1)


@pytest.mark.parametrize("has_its_id", [False, True])
def test_a_deleted_datasource_is_not_mistaken_for_its_namesake(
    api, make_job, make_datasource, warehouse, production, has_its_id
):
    job = make_job(target=make_datasource(warehouse, "dw"))
    api.patch(f"/api/jobs/{job.pk}/", {"target": job.source.name, "tables": [COPY]})
    api.delete(f"/api/datasources/{job.target_id}/")
    namesake = make_datasource(production, "dw")
    if has_its_id:
        Datasource.objects.filter(pk=namesake.pk).update(id=job.target_id)
    refusal = "This version cannot be restored, because it uses dw (deleted)."
    assert restore(api, job, 1).json() == {"target": [refusal]}
    assert refusal in text_of(api.post(f"/jobs/{job.pk}/versions/1/restore/", follow=True))
    text = text_of(api.get(f"/jobs/{job.pk}/versions/1/?restoring"))
    assert (refusal in text, "Restore this version" in text) == (True, False)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_versions_name_no_job_of_another_project(api, make_job, is_deleted):
    Project.objects.create(name="hidden")
    parent = make_job(name="takeover", project="hidden")
    job, editor = make_job(after=["takeover"]), client_of(member("editor"))
    api.patch(f"/api/jobs/{job.pk}/", {"after": []})
    if is_deleted:
        api.delete(f"/api/jobs/{parent.pk}/")
    addresses = [
        f"{root}/jobs/{job.pk}/versions/{number}/{query}"
        for number in (1, 2)
        for root, query in (("", ""), ("", "?restoring"), ("/api", ""))
    ]
    answers = [editor.get(address) for address in addresses]
    answers += [editor.post(f"{addresses[0]}restore/", follow=True), restore(editor, job, 1)]
    assert [answer.status_code for answer in answers] == [200] * 7 + [400]
    assert not [answer for answer in answers if "takeover" in answer.text]
    assert f"#{parent.pk} (" in answers[0].text
    assert "takeover" in api.get(addresses[0]).text


def test_a_restore_keeps_a_parent_that_its_editor_cannot_see(api, make_job):
    Project.objects.create(name="hidden")
    parent = make_job(name="takeover", project="hidden")
    job = make_job(after=["takeover"])
    api.patch(f"/api/jobs/{job.pk}/", {"channels": 2})
    assert restore(client_of(member("editor")), job, 1).status_code == 200
    assert list(job.after.all()) == [parent]


def test_a_restore_that_drops_a_mask_or_a_cursor_says_so_first(api, make_job):
    job = make_job()
    mask = {"source": "item", "transforms": [{"name": "dx_replace", "arguments": ["1", "2", "#"]}]}
    table = {"id": job.tables.get().pk, "source_table": "orders", "mode": "upsert", "cursor": "id"}
    api.patch(f"/api/jobs/{job.pk}/", {"tables": [table | {"columns": [{"source": "id"}, mask]}]})
    text = text_of(api.get(f"/jobs/{job.pk}/versions/1/?restoring"))
    assert "The column item loses its mask" in text
    assert "The cursor id is dropped" in text


@pytest.mark.parametrize("is_paused", [True, False])
def test_a_pause_outlasts_a_version_with_no_schedule(api, make_job, is_paused):
    job = make_job()
    address = f"/api/jobs/{job.pk}/"
    api.patch(address, {"schedule": "0 3 * * *"})
    api.post(f"{address}pause/")
    if not is_paused:
        restore(api, job, 1)
        restore(api, job, 2)
        api.post(f"{address}resume/")
    assert restore(api, job, 1).json()["schedule"] is None
    restored = restore(api, job, 2).json()
    assert (restored["schedule"]["paused"], not restored["next_run_at"]) == (is_paused, is_paused)


def test_a_new_schedule_that_says_so_ends_a_kept_pause(api, make_job):
    address = f"/api/jobs/{make_job(schedule={'cron': '@daily', 'paused': True}).pk}/"
    api.patch(address, {"schedule": None})
    assert api.patch(address, {"schedule": {"cron": "@daily", "paused": False}}).json()[
        "next_run_at"
    ]


def test_a_version_from_before_a_setting_shows_its_default(make_job, api):
    job = make_job()
    stored = job.versions.get().spec_json
    assert '"deletes":"remove",' in stored
    job.versions.update(spec_json=stored.replace('"deletes":"remove",', ""))
    assert api.get(f"/api/jobs/{job.pk}/").json()["tables"][0]["deletes"] == "remove"
