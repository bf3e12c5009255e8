"""However a load is asked for, and however often it is tried, its rows are appended once."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from runs import actions
from runs.history.retention import purge
from runs.models import Run, Status, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish, give_up_on_silent_runs
from tests.pages.forms import Form, text_of
from tests.support.people import client_of, member
from tests.support.systems import rows_of

pytestmark = pytest.mark.usefixtures("keyless_target")

APPEND = {"source_table": "orders", "mode": "append"}
ONCE = [(1,), (2,), (3,)]


def lose(run=None):
    run = run or claim("gone")
    Run.objects.filter(pk=run.pk).update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    give_up_on_silent_runs()
    return Run.objects.get(pk=run.pk)


@pytest.fixture
def lost(make_job):
    """An append's run, whose retry waits for an hour."""
    actions.queue_run(make_job(tables=[APPEND], retry_delay=3600), {}, Trigger.API)
    return lose()


@pytest.mark.parametrize(
    "address",
    [
        "/runs/{run.pk}/again/",
        "/jobs/{job.pk}/run/",
        "/jobs/{job.pk}/tables/{table.pk}/run/",
        "/jobs/many/",
        "/api/runs/{run.pk}/again/",
        "/api/jobs/{job.pk}/run/",
        "run_job",
    ],
)
def test_asking_while_a_retry_waits_starts_that_retry(api, lost, work, warehouse, address):
    job = lost.job
    if address == "run_job":
        call_command("run_job", job.name, stdout=StringIO())
    else:
        address = address.format(run=lost, job=job, table=job.tables.get())
        form = {"action": "run", "job": job.pk} if "many" in address else {}
        api.post(address, form, format="multipart" if form else "json")
    assert [run.retry_of_id for run in work()] == [lost.pk]
    assert rows_of(warehouse, "orders", "id") == ONCE


def test_run_again_after_the_retry_succeeded_leads_to_it(signed_in, api, lost, work, warehouse):
    Run.objects.update(not_before=None)
    (retry,) = work()
    answer = signed_in.post(f"/runs/{lost.pk}/again/", follow=True)
    assert api.post(f"/api/runs/{lost.pk}/again/").json()["id"] == retry.pk
    assert (work(), rows_of(warehouse, "orders", "id")) == ([], ONCE)
    assert f"Run #{retry.pk} Succeeded" in text_of(answer)
    assert "No other run was queued" in answer.text


def test_run_on_a_page_from_before_the_retry_succeeded_leads_to_it(
    signed_in, lost, work, warehouse
):
    form = Form(signed_in, lost.job.get_absolute_url(), "start")
    Run.objects.update(not_before=None)
    (retry,) = work()
    address = f"/jobs/{lost.job_id}/run/"
    assert signed_in.post(address, form.values).url == retry.get_absolute_url()
    assert (work(), rows_of(warehouse, "orders", "id")) == ([], ONCE)
    signed_in.post(address, Form(signed_in, lost.job.get_absolute_url(), "start").values)
    assert len(work()) == 1


def test_run_this_table_on_such_a_page_leads_to_the_retry_too(signed_in, lost, work, warehouse):
    page = f"/jobs/{lost.job_id}/tables/{lost.job.tables.get().pk}/"
    form = Form(signed_in, page, "start")
    Run.objects.update(not_before=None)
    (retry,) = work()
    assert signed_in.post(f"{page}run/", form.values).url == retry.get_absolute_url()
    assert (work(), rows_of(warehouse, "orders", "id")) == ([], ONCE)


def test_the_list_of_jobs_leaves_that_job_out_and_runs_its_ticked_child(
    signed_in, lost, make_stream, work
):
    child = make_stream(after=[lost.job.name])
    form = Form(signed_in, "/jobs/", "jobs")
    Run.objects.update(not_before=None)
    retry, _child = work()
    ticked = form.values | {"action": "run", "job": [lost.job_id, child.pk]}
    text = text_of(signed_in.post("/jobs/many/", ticked, follow=True))
    assert f"Run {retry.pk}, a retry, has loaded these rows" in text
    assert ("Queued 1 of 2 jobs." in text, [run.job for run in work()]) == (True, [child])


def test_a_runs_page_and_the_api_show_its_retry(signed_in, api, lost):
    retry = Run.objects.get(retry_of=lost)
    text = text_of(signed_in.get(lost.get_absolute_url()))
    assert f"Its retry is run #{retry.pk} Queued Waiting" in text
    shown = [api.get(f"/api/runs/{run.pk}/").json()["retried_by"] for run in (lost, retry)]
    assert shown == [retry.pk, None]


def test_a_run_that_was_asked_for_before_the_loss_was_known_is_the_retry(make_job, work, warehouse):
    job = make_job(tables=[APPEND], retry_delay=0)
    actions.queue_run(job, {}, Trigger.API)
    dead, asked = claim("gone"), actions.queue_run(job, {}, Trigger.API)
    lose(dead)
    assert [(run.pk, run.retry_of_id) for run in work()] == [(asked.pk, dead.pk)]
    assert rows_of(warehouse, "orders", "id") == ONCE


def test_run_again_does_not_repeat_a_later_run_of_the_same_load(api, make_job, run_job, work):
    job = make_job(tables=[APPEND], retries=0)
    actions.queue_run(job, {}, Trigger.API)
    failed, later = lose(), run_job(job)
    assert (api.post(f"/api/runs/{failed.pk}/again/").json()["id"], work()) == (later.pk, [])


def test_another_day_or_parameter_is_another_load(make_stream, end_next):
    job = make_stream("${date} ${region}", parameters={"region": "east"}, retry_delay=3600)
    yesterday = timezone.now() - timedelta(days=1)
    actions.queue_run(job, {}, Trigger.API, scheduled_for=yesterday)
    end_next(Status.FAILED, transient=True)
    asked = [
        actions.queue_run(job, given, Trigger.API, scheduled_for=time)
        for given, time in (({}, None), ({"region": "west"}, yesterday), ({}, yesterday))
    ]
    assert [run.attempt for run in asked] == [1, 1, 2]


@pytest.fixture
def partly_done(make_job, run_job):
    """A run that appended one table and upserted another, and failed on the third."""
    tables = [APPEND, {**APPEND, "target_table": "mirror", "mode": "upsert"}]
    return run_job(make_job(tables=[*tables, {**APPEND, "source_table": "late"}]))


def test_a_retry_that_is_joined_also_refreshes_the_tables_that_cannot_double(
    partly_done, shop, warehouse, work
):
    actions.retry_failed(partly_done)
    shop.execute("create table late as select * from orders", "insert into orders (id) values (4)")
    actions.queue_run(partly_done.job, {}, Trigger.API)
    assert [run.status for run in work()] == ["succeeded"]
    counts = [len(rows_of(warehouse, table)) for table in ("orders", "mirror", "late")]
    assert counts == [3, 4, 3]


@pytest.mark.parametrize("status", [Status.STOPPED, Status.FAILED])
def test_run_again_finishes_what_is_left(signed_in, partly_done, shop, warehouse, work, status):
    Run.objects.update(status=status)
    partly_done.tables.filter(status=Status.FAILED).update(status=status)
    for _try in range(2):
        signed_in.post(f"/runs/{partly_done.pk}/again/")
        (run,) = work()
        shop.execute("create table if not exists late as select * from orders")
    assert list(run.tables.values_list("name", "status")) == [("late → late", "succeeded")]
    assert rows_of(warehouse, "orders", "id") == rows_of(warehouse, "late", "id") == ONCE


def test_run_again_after_a_stop_in_the_second_table_leaves_the_first_alone(
    api, make_job, shop, warehouse, work, work_aside, wait_for
):
    shop.execute("create table slow as select * from orders")
    shop.execute(*["insert into slow select * from slow"] * 9)
    job = make_job(tables=[APPEND, {**APPEND, "source_table": "slow"}], rows_per_second=10)
    run, join = actions.queue_run(job, {}, Trigger.API), work_aside()
    wait_for(run.tables.filter(name="slow → slow", status=Status.RUNNING).exists)
    api.post(f"/api/runs/{run.pk}/stop/")
    assert [each.status for each in join()] == ["stopped"]
    api.patch(f"/api/jobs/{job.pk}/", {"rows_per_second": None})
    api.post(f"/api/runs/{run.pk}/again/")
    work()
    assert (rows_of(warehouse, "orders", "id"), len(rows_of(warehouse, "slow"))) == (ONCE, 1536)


@pytest.mark.parametrize("is_alone", [True, False])
@pytest.mark.parametrize("route", ["again", "retry"])
def test_run_again_leaves_out_a_table_that_a_later_run_has_appended(
    api, make_job, run_job, shop, warehouse, work, is_alone, route
):
    job = make_job(tables=[{**APPEND, "source_table": name} for name in ("early", "late")])
    failed = run_job(job)
    shop.execute("create table early as select id from orders")
    run_job(job, only_tables=[job.tables.first().pk] if is_alone else [])
    shop.execute("create table late as select id from orders")
    api.post(f"/api/runs/{failed.pk}/{route}/")
    work()
    assert rows_of(warehouse, "early") == rows_of(warehouse, "late") == ONCE


def test_run_again_takes_the_table_that_an_edit_put_in_the_failed_ones_place(
    api, partly_done, warehouse, work
):
    address = f"/api/jobs/{partly_done.job_id}/"
    kept = api.get(address).json()["tables"][:2]
    api.patch(address, {"tables": [*kept, {**APPEND, "target_table": "late"}]})
    api.post(f"/api/runs/{partly_done.pk}/again/")
    work()
    assert rows_of(warehouse, "orders", "id") == rows_of(warehouse, "late", "id") == ONCE


def test_a_form_that_is_sent_twice_queues_one_run(signed_in, make_job):
    job = make_job()
    for count in (1, 2):
        typed = Form(signed_in, job.get_absolute_url(), "start").values
        first, second = (signed_in.post(f"/jobs/{job.pk}/run/", typed).url for _twice in "12")
        assert (first, Run.objects.count()) == (second, count)


@pytest.mark.parametrize("route", ["jobs/{job}/run", "runs/{run}/again", "jobs/{job}/backfill"])
def test_the_api_takes_an_idempotency_key(api, make_stream, end_next, route):
    job = make_stream("${date}")
    actions.queue_run(job, {}, Trigger.API)
    address = f"/api/{route.format(job=job.pk, run=end_next().pk)}/"
    days = {"since": "2025-01-01T00:00Z", "until": "2025-01-01T00:00Z", "again": True}

    def ask(key, client=api):
        body = days if "backfill" in route else {}
        answer = client.post(address, body, headers={"Idempotency-Key": key}).json()
        while end_next():
            pass
        return answer.get("id") or answer["runs"][0]

    first = ask("a")
    assert ask("a") == first
    assert len({first, ask("b"), ask("a", client_of(member("admin")))}) == 3


def test_a_key_is_for_one_request_and_outlives_its_run(api, make_stream):
    job = make_stream("${a}")

    def ask(value):
        body, headers = {"parameters": {"a": value}}, {"Idempotency-Key": "nightly"}
        return api.post(f"/api/jobs/{job.pk}/run/", body, headers=headers).json()

    number = ask("1")["id"]
    assert "other values" in ask("2")["detail"]
    Run.objects.update(status=Status.UNCHANGED, queued_at=timezone.now() - timedelta(hours=2))
    purge()
    assert (f"run {number}, which" in ask("1")["detail"], Run.objects.count()) == (True, 0)


def test_run_job_takes_a_key(make_stream):
    job = make_stream()
    for key in "aab":
        call_command("run_job", job.name, "--key", key, stdout=StringIO())
    assert Run.objects.count() == 2


def test_run_job_waits_for_the_retry_too(make_stream, transactional_db):
    job, output = make_stream(retry_delay=0), StringIO()
    call_command("run_job", job.name, "--key", "a", stdout=output)
    finish(claim("test"), Status.FAILED, transient=True)
    finish(claim("test"), Status.SUCCEEDED)
    call_command("run_job", job.name, "--key", "a", "--wait", stdout=output, stderr=output)
    assert output.getvalue().endswith("Succeeded: 0 read, 0 written, 0 rejected.\n")
