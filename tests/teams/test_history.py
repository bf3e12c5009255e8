"""Versions, the audit and the metrics."""

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from jobs.models import Job
from jobs.serializers.job import JobSerializer
from teams.models import Project
from tests.support.dashboard import saved
from tests.support.datax_jobs import stream_job
from tests.support.people import client_of, member

CURSOR = {"source_table": "orders", "mode": "upsert", "cursor": "updated_at"}


def test_each_change_is_a_version_with_its_author_and_its_diff(make_job):
    job, editor = make_job(), client_of(member("editor"))
    address = f"/api/jobs/{job.pk}/"
    for _twice in range(2):
        editor.patch(address, {"description": "<b>Nightly</b>"})
    versions = editor.get(f"{address}versions/").json()["results"]
    assert [(each["number"], each["author"]) for each in versions] == [(2, "editor"), (1, "")]
    lines = editor.get(f"{address}versions/2/").json()["diff"].splitlines()
    assert [line for line in lines if line[0] in "+-"] == ["+description: <b>Nightly</b>"]
    assert "+description: &lt;b&gt;Nightly" in editor.get(f"/jobs/{job.pk}/versions/2/").text
    assert "-description: &lt;b" in editor.get(f"/jobs/{job.pk}/versions/1/?restoring").text


def test_saving_from_another_time_zone_is_no_change(api, make_job):
    address = f"/api/jobs/{make_job(first_start_time='2025-01-01T00:00:00Z').pk}/"
    with timezone.override("Asia/Tokyo"):
        job = saved(JobSerializer(Job.objects.get(), data=api.get(address).json()))
    assert job.version == 1


def test_a_restore_is_a_new_version_that_leaves_the_mark_and_the_pause(api, make_job, run_job):
    job = make_job(tables=[CURSOR], schedule="0 3 * * *")
    address = f"/api/jobs/{job.pk}/"
    first = run_job(job)
    api.patch(address, {"channels": 4, "schedule": "0 5 * * *"})
    api.post(f"{address}pause/")
    assert api.post(f"/jobs/{job.pk}/versions/1/restore/").status_code == 302
    job = Job.objects.get()
    assert (job.version, job.spec.channels) == (3, 1)
    assert (job.schedule.cron, job.schedule.paused) == ("0 3 * * *", True)
    second = run_job(job)
    assert (first.job_version, second.job_version, second.status) == (1, 3, "unchanged")
    assert f"/jobs/{job.pk}/versions/1/" in api.get(f"/runs/{first.pk}/").text


def test_a_restore_brings_back_that_versions_secrets(api, make_job):
    job = make_job(raw_json=stream_job(password="first"), parameters={"token": "one"})
    address = f"/api/jobs/{job.pk}/"
    api.patch(address, {"raw_json": stream_job(password="second")})
    api.patch(address, {"parameters": {"token": "two"}})
    assert api.post(f"{address}versions/1/restore/").json()["version"] == 4
    job = Job.objects.get()
    assert ([*job.raw_secrets.values()], job.parameters) == (["first"], {"token": "one"})


def test_two_editors_do_not_overwrite_each_other_unawares(make_job):
    address = f"/api/jobs/{make_job().pk}/"
    mia, noor = (client_of(member("editor", name=name)) for name in ("mia", "noor"))
    seen = noor.get(address).json()
    assert mia.put(address, seen | {"channels": 2}).status_code == 200
    refused = noor.put(address, seen | {"description": "mine"})
    assert refused.status_code == 409
    assert refused.json()["version"][0].startswith("mia saved this job as version 2")
    assert (Job.objects.get().spec.channels, Job.objects.get().description) == (2, "")


def test_a_restore_does_not_undo_a_save_that_its_page_did_not_show(signed_in, api, make_job):
    job = make_job()
    api.patch(f"/api/jobs/{job.pk}/", {"channels": 2})
    page = f"/jobs/{job.pk}/versions/1/"
    assert 'name="version" value="2"' in signed_in.get(f"{page}?restoring").text
    api.patch(f"/api/jobs/{job.pk}/", {"channels": 3})
    answer = signed_in.post(f"{page}restore/", {"version": 2}, follow=True)
    assert "saved this job as version 3" in answer.text
    assert Job.objects.get().spec.channels == 3


def test_the_audit_of_a_project_says_who_took_something_out_of_it(world, api):
    for address in (f"/api/jobs/{world.job.pk}/", f"/api/datasources/{world.datasource.pk}/"):
        api.patch(address, {"project": "default", "name": address})
    reader = client_of(member("admin", world.project))
    events = reader.get("/api/audit/", {"verb": "changed"}).json()["results"]
    assert [(each["name"], each["detail"]) for each in events] == [
        ("sales-shop", "project"),
        ("sales-job", "project"),
    ]


def test_the_api_lists_a_tables_jobs_their_followers_and_their_next_run(api, make_job):
    tables = [{"source_table": "orders", "target_table": name} for name in ("a", "b")]
    first = make_job(name="first", tables=tables, schedule="0 3 * * *")
    make_job(name="second", after=["first"])

    def found(**filters):
        jobs = api.get("/api/jobs/", filters).json()["results"]
        return [(job["name"], bool(job["next_run_at"])) for job in jobs]

    both = [("first", True), ("second", False)]
    assert found(source=first.source.name, source_table="orders") == both
    assert found(target=first.target.name, target_table="a") == both[:1]
    assert found(after="first") == both[1:]
    assert found(source=first.target.name) == found(target=first.source.name) == []


def test_marks_and_windows_can_be_read_reset_and_run_again(api, make_job, run_job, work):
    job = make_job(tables=[CURSOR])
    base = f"/api/jobs/{job.pk}/tables/{job.tables.get().pk}/"
    run_job(job)
    assert api.get(f"{base}marks/").json()[0]["value"] == "2025-01-03 09:00:00"
    api.post(f"{base}range/", {"after": "2025-01-01 09:00:00", "through": "2025-01-02 09:00:00"})
    assert work()[0].rows_written == 1
    assert api.put(f"{base}marks/", {"after": "2025-01-01 09:00:00"}).status_code == 200
    assert run_job(job).rows_written == 2
    windows = api.get(f"{base}windows/").json()["results"]
    assert [(each["rows"], each["is_repeat"]) for each in windows] == [
        (2, False),
        (1, True),
        (3, False),
    ]


def test_the_audit_lists_who_did_what_and_outlives_it(make_job):
    job, user = make_job(name="nightly", schedule="0 3 * * *"), member("admin", name="mia")
    mia, address = client_of(user), f"/api/jobs/{job.pk}/"
    mia.patch(f"/api/datasources/{job.source_id}/", {"max_runs": 2})
    mia.patch(address, {"channels": 2})
    mia.post(f"{mia.post(f'{address}run/')['Location']}stop/")
    mia.post(f"{address}pause/")
    mia.delete(address)
    user.delete()
    reader = client_of(member("admin"))
    events = reader.get("/api/audit/", {"user": "mia"}).json()["results"][::-1]
    assert [(each["verb"], each["name"]) for each in events] == [
        ("changed", job.source.name),
        *((verb, "nightly") for verb in ("changed", "ran", "stopped", "paused", "deleted")),
    ]
    assert [each["detail"] for each in events[:2]] == ["max_runs", "channels"]
    assert "nightly" in reader.get("/audit/?verb=deleted").text
    assert "nightly" not in reader.get("/audit/?verb=resumed").text


@pytest.mark.parametrize("name", ["orders", 'a "quoted"\\name'])
def test_prometheus_reads_the_figures_with_a_token(make_job, run_job, name):
    run_job(make_job(name=name))

    def figures(user):
        token = client_of(user).post("/api/tokens/", {"name": "prometheus"}).json()["token"]
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/openmetrics-text"}
        families = text_string_to_metric_families(
            client_of(None).get("/metrics", headers=headers).text
        )
        samples = (sample for family in families for sample in family.samples)
        return {(each.name, *each.labels.values()): each.value for each in samples}

    found = figures(member("viewer"))
    assert found["syncdeck_rows_written_total", "default"] == 3
    assert found["syncdeck_runs_total", "default", "succeeded"] == 1
    assert found["syncdeck_job_failing", name, "default"] == 0
    assert not any(figures(member("admin", Project.objects.create(name="other"))).values())
