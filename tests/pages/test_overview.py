"""The home page and the job list."""

import re
from datetime import UTC, datetime, time, timedelta
from html import unescape
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from jobs.models import Job, Schedule
from runs import actions
from runs.history.retention import purge
from runs.models import Run, Tally, Worker
from teams.models import Membership, Project
from tests.pages.forms import text_of


@pytest.fixture
def fleet(make_job, past_run):
    """A job in each state, named after it."""
    jobs = {name: make_job(name=name) for name in ("down-1", "down-2", "typo", "stale", "running")}
    jobs["waiting"] = make_job(name="waiting")
    jobs["scheduled"] = make_job(name="scheduled", schedule="@daily")
    jobs["paused"] = make_job(name="paused", schedule={"cron": "@daily", "paused": True})
    for name, cause in (("down-1", "No <db> & co"), ("down-2", "No <db> & co"), ("typo", "Typo")):
        run = past_run(jobs[name], "failed", cause=cause)
        state = {"last_status": "failed", "last_cause": cause, "last_run_id": run.pk}
        Job.objects.filter(name=name).update(**state)
    Job.objects.filter(name="stale").update(stale_at=timezone.now() - timedelta(minutes=1))
    past_run(jobs["running"], "running", finished_at=None)
    actions.queue_run(jobs["waiting"], {}, "page")
    return jobs


def listed(client, address):
    response = client.get(unescape(address))
    return [getattr(each, "job", each).name for each in response.context["page"].items]


def test_with_no_jobs_it_says_what_to_do_first(signed_in):
    assert "Add a datasource" in text_of(signed_in.get("/"))


def test_each_figure_links_to_the_list_that_it_counts(signed_in, fleet):
    tiles = re.findall(r'tile[^"]*" href="([^"]+)".*?<strong>(\d+)', signed_in.get("/").text, re.S)
    found = [(int(figure), listed(signed_in, address)) for address, figure in tiles]
    assert found == [
        (3, ["down-1", "down-2", "typo"]),
        *((1, [name]) for name in ("stale", "running", "waiting", "scheduled")),
    ]


def test_failures_are_grouped_by_cause(signed_in, fleet):
    response = signed_in.get("/")
    assert "down-1 and 1 more No <db> & co" in text_of(response)
    links = re.findall(r'href="([^"]*cause=[^"]*)"', response.text)
    assert [listed(signed_in, link) for link in links] == [["down-1", "down-2"], ["typo"]]


def test_it_warns_while_no_worker_or_scheduler_is_alive(signed_in, fleet):
    assert text_of(signed_in.get("/")).count("is alive") == 2
    Worker.objects.create(name="w", groups=["default"], slots=4)
    Worker.objects.create(name="s", role="scheduler", heartbeat_at=datetime(2020, 1, 1, tzinfo=UTC))
    text = text_of(signed_in.get("/"))
    assert "No worker is alive" not in text
    assert "No scheduler is alive" in text
    assert re.search("Scheduler · s Silent.* Worker · w Alive", text_of(signed_in.get("/workers/")))


def test_days_are_the_viewers(signed_in, make_job):
    make_job()
    zone = ZoneInfo("Asia/Shanghai")
    signed_in.cookies["syncdeck_zone"] = "Asia%2FShanghai"
    midnight = datetime.combine(timezone.localdate(timezone=zone) - timedelta(3), time(), zone)
    Tally.objects.create(project_id=1, hour=midnight - timedelta(hours=1), succeeded=2, failed=1)
    Tally.objects.create(project_id=1, hour=midnight, succeeded=5, rows_written=12_345)
    html = signed_in.get("/").text
    assert f"{midnight.date() - timedelta(1)}: 2 succeeded, 1 failed" in html
    assert f"{midnight.date()}: 5 succeeded, 0 failed" in html
    assert f"{midnight.date()}: 12,345 rows" in html


def test_the_filters_combine_in_the_address(signed_in, fleet, make_job, make_datasource, shop):
    Project.objects.create(name="sales")
    make_job(name="down under", project="sales", target=make_datasource(shop, "copy"))
    assert listed(signed_in, "/jobs/?q=DOWN&state=failing") == ["down-1", "down-2"]
    assert listed(signed_in, "/jobs/?project=sales") == ["down under"]
    assert listed(signed_in, "/jobs/?datasource=copy") == ["down under"]
    assert listed(signed_in, "/jobs/?state=paused") == ["paused"]
    assert "valid choice" in text_of(signed_in.get("/jobs/?state=odd&q=%00"))


def test_the_strip_has_the_last_ten_runs_that_did_something(signed_in, make_job, past_run):
    job = make_job()
    runs = [past_run(job, ago=ago) for ago in range(30, 18, -1)]
    past_run(job, "unchanged")
    strip = re.findall(r'<a class="tone-\w+" href="/runs/(\d+)/"', signed_in.get("/jobs/").text)
    assert strip == [str(run.pk) for run in runs[-10:]]


def test_many_jobs_are_run_paused_and_resumed(signed_in, fleet, make_job):
    needy = make_job(tables=[{"source_table": "orders", "where": "id > ${least}"}])

    def act(action, query="", **fields):
        posted = signed_in.post(f"/jobs/many/{query}", {"action": action, **fields}, follow=True)
        return text_of(posted)

    text = act("run", job=[fleet["typo"].pk, needy.pk])
    assert "Queued 1 of 2 jobs" in text
    assert "least has no default" in text
    assert Run.objects.filter(job=fleet["typo"], status="queued").count() == 1
    assert "Tick at least one" in act("pause")
    act("pause", job=fleet["scheduled"].pk)
    assert "Resumed 1 schedule." in act("resume", "?q=paused", everything="on")
    assert dict(Schedule.objects.values_list("job__name", "paused")) == {
        "scheduled": True,
        "paused": False,
    }


def test_an_operator_of_another_project_sees_and_moves_none_of_it(client, fleet, django_user_model):
    user = django_user_model.objects.create_user("outsider")
    sales = Project.objects.create(name="sales")
    Membership.objects.create(project=sales, user=user, role="operator")
    Job.objects.filter(name="stale").update(project=sales)
    Tally.objects.create(project_id=1, hour=timezone.now(), rows_written=777)
    client.force_login(user)
    for address in ("/", "/jobs/", "/runs/", "/workers/"):
        assert not re.search("down-1|typo|777", text_of(client.get(address)))
    client.post("/jobs/many/", {"action": "pause", "everything": "on"})
    assert not Schedule.objects.get(job=fleet["scheduled"]).paused


def test_the_counters_of_metrics_outlive_the_hours_that_they_were_counted_in(signed_in):
    def counters():
        return [line for line in signed_in.get("/metrics").text.splitlines() if "_total{" in line]

    for days in (900, 500, 100, 0):
        hour = timezone.now() - timedelta(days=days)
        Tally.objects.create(project_id=1, hour=hour, succeeded=2, failed=1, rows_written=10)
        before = counters()
        purge()
        assert counters() == before
    assert 'syncdeck_rows_written_total{project="default"} 40.0' in before
    assert Tally.objects.count() == 2
