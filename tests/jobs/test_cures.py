"""Cures on the page, in the API and in `apply`, and findings that a run has disproved."""

import pytest

from jobs.checks.inspection import check_job, saved_findings
from runs import actions
from runs.models import Status, Trigger
from teams.models import Event, Project
from tests.support.people import client_of, command, member
from tests.support.servers import MYSQL_PASSWORD

TABLE = {"source_table": "people", "target_table": "copy", "mode": "upsert"}
WIDEN = 'ALTER TABLE "public"."copy" ALTER COLUMN "name" TYPE varchar(20);'


@pytest.fixture
def people(postgresql):
    postgresql.execute(
        "create table people (id int primary key, name varchar(20))",
        "insert into people values (1, 'Al')",
        "create table copy (id int primary key, name varchar(5))",
    )
    return postgresql


@pytest.fixture
def clerk(people):
    """An account that may read `people`, and nothing else."""
    name = f"clerk_{people.name}"
    people.execute(
        f"create user {name} password {MYSQL_PASSWORD}", f"grant select on people to {name}"
    )
    return type(people)(people.kind, people.port, people.name, name)


def levels(job):
    job.refresh_from_db()
    return [finding.level for finding in saved_findings(job)]


def test_a_cure_is_applied_once_by_its_id_and_audited(make_job, people):
    job, editor = make_job(people, people, [TABLE]), client_of(member("editor"))
    cure = editor.get(f"/api/jobs/{job.pk}/").json()["findings"][0]["cure"]
    assert (cure["kind"], cure["sql"], cure["may_apply"]) == ("widen", WIDEN, True)
    address = f"/api/jobs/{job.pk}/cure/"
    assert editor.post(address, {"id": cure["id"], "sql": "select 1"}).status_code == 400
    assert editor.post(address, {"id": cure["id"]}).json() == {"findings": []}
    assert Event.objects.filter(user="editor", detail=WIDEN[:-1]).count() == 2
    # What was wider by then must not be narrowed by an old page.
    people.execute("alter table copy alter name type text")
    assert "no longer proposes" in editor.post(address, {"id": cure["id"]}).text


def test_a_cure_needs_the_editor_role_on_the_target_too(make_job, people):
    job, editor = make_job(people, people, [TABLE]), client_of(member("editor"))
    assert f"/jobs/{job.pk}/cure/" in editor.get(f"/jobs/{job.pk}/").text
    job.target.project = Project.objects.create(name="warehouse")
    job.target.save()
    page = editor.get(f"/jobs/{job.pk}/").text
    assert ("ALTER TABLE" in page, "/cure/" in page) == (True, False)
    asked = {"id": saved_findings(job)[0].cure.id}
    assert editor.post(f"/api/jobs/{job.pk}/cure/", asked).status_code == 403


def test_what_the_account_may_not_run_is_shown_without_a_button(make_job, clerk, api):
    clerk.execute("alter table people add extra int")
    job = make_job(clerk, clerk, [TABLE], add_new_columns=True)
    page = api.get(f"/jobs/{job.pk}/").text
    assert all(sql in page for sql in ("GRANT INSERT ON", "ADD COLUMN", "ALTER COLUMN"))
    assert "/cure/" not in page
    for finding in saved_findings(job):
        answer = api.post(f"/api/jobs/{job.pk}/cure/", {"id": finding.cure.id})
        assert "Hand the SQL to an administrator" in answer.text


def test_a_closed_schema_and_the_receipts_table_have_their_grants(make_job, clerk):
    clerk.execute("create schema closed", f"grant all on copy to {clerk.username}")
    closed = make_job(clerk, clerk, [TABLE | {"target_schema": "closed"}])
    assert 'GRANT USAGE ON SCHEMA "closed"' in saved_findings(closed)[0].cure.sql
    appending = make_job(clerk, clerk, [TABLE | {"mode": "append", "cursor": "id"}])
    [error] = [each for each in saved_findings(appending) if each.level == "error"]
    assert "may not create the table public.syncdeck_receipts" in error.message


def test_apply_prints_the_cure(make_datasource, people, tmp_path):
    name = make_datasource(people).name
    text = f"jobs:\n  people: {{source: {name}, target: {name}, tables: [{TABLE}]}}"
    (tmp_path / "jobs.yaml").write_text(text)
    assert f"    {WIDEN}" in command("apply", tmp_path / "jobs.yaml")


def test_a_green_run_removes_what_it_disproves_and_keeps_what_holds(make_job, clerk, run_job, work):
    job = make_job(clerk, clerk, [TABLE])
    assert run_job(job).status == Status.FAILED
    assert "error" in levels(job)
    clerk.execute(f"grant all on copy to {clerk.username}")
    assert run_job(job).status == Status.SUCCEEDED
    assert levels(job) == ["warning"]
    clerk.execute(WIDEN)
    actions.queue_run(job, {}, Trigger.PAGE)
    work()
    assert levels(job) == []


def test_a_run_that_finds_nothing_new_disproves_nothing_by_itself(make_job, clerk, run_job, work):
    clerk.execute(f"grant all on copy to {clerk.username}")
    job = make_job(clerk, clerk, [TABLE | {"cursor": "id"}])
    run_job(job)
    clerk.execute(f"revoke insert on copy from {clerk.username}")
    check_job(job)
    assert run_job(job).status == Status.UNCHANGED
    assert "error" in levels(job)
    clerk.execute(f"grant insert on copy to {clerk.username}")
    actions.queue_run(job, {}, Trigger.PAGE)
    work()
    assert "error" not in levels(job)
