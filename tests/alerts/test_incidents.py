"""What is told, to whom and how often."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts import delivery, incidents, outbox
from alerts.models import Delivery, Incident
from jobs.models import Job
from runs import actions
from runs.models import Status, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish
from teams.models import Project
from tests.support import servers


@pytest.fixture
def told(make_channel, web, settings):
    """Does the housekeeping, and gives the messages that the webhook got since the last time."""
    settings.ALERT_GATHER_SECONDS, settings.SITE_URL = 0, "https://syncdeck.example.com/"
    make_channel("webhook", {"url": web.url})

    def housekeeping():
        web.received.clear()
        incidents.find_stale()
        outbox.compose()
        delivery.send_due()
        return [f"{each['title']}\n{each['message']}" for each in web.received]

    return housekeeping


def end(job, status=Status.FAILED, **facts):
    if not job.runs.filter(status=Status.QUEUED).exists():
        actions.queue_run(job, {}, Trigger.API)
    run = claim("test")
    finish(run, status, **facts)
    return run


def titles(messages):
    return [message.splitlines()[0].removeprefix("Syncdeck: ") for message in messages]


def test_a_job_that_fails_every_minute_alerts_once_and_once_more_when_it_recovers(make_job, told):
    job = make_job(name="orders")
    run = end(job, cause="The disk is full.")
    assert told() == [
        "Syncdeck: orders has failed\norders has failed\nThe disk is full.\n"
        f"https://syncdeck.example.com/runs/{run.pk}/"
    ]
    end(job)
    assert told() == []
    end(job, Status.UNCHANGED)
    assert titles(told()) == ["orders has recovered"]
    assert (told(), Incident.objects.count()) == ([], 0)
    end(job, Status.LOST)
    assert titles(told()) == ["orders has failed"]


def test_only_the_last_try_alerts_and_a_stop_does_not(make_job, told):
    job = make_job(retries=1, retry_delay=0)
    end(job, Status.STOPPED)
    end(job, transient=True)
    assert told() == []
    end(job, transient=True)
    assert len(told()) == 1


def test_eighty_jobs_that_fail_on_one_datasource_make_one_alert(make_job, told):
    first = make_job()
    ends = {"source": first.source, "target": first.target}
    jobs = Job.objects.bulk_create(Job(name=f"n{number}", **ends) for number in range(80))
    messages = []
    for wave in (jobs[:50], jobs[50:]):
        for job in wave:
            end(job, blamed=first.source)
        messages += told()
    assert titles(messages) == [f"{first.source} cannot be reached"]
    for job in jobs[:2]:
        end(job, Status.SUCCEEDED)
        messages += told()
    assert titles(messages[1:]) == [f"{first.source} answers again"]


def test_a_real_outage_is_laid_at_its_datasource(make_job, run_job, told):
    away = servers.Database("postgresql", servers.free_port(), "shop")
    jobs = [make_job(away, retries=0), make_job(target=away, script="select 1", retries=0)]
    for job in jobs:
        run_job(job)
    (message,) = told()
    assert f"{jobs[0].source} cannot be reached\nJobs (2): job-1, job-2\n" in message


def test_failures_that_come_together_are_told_together(make_job, told, settings):
    settings.ALERT_GATHER_SECONDS = 60
    for _ in range(3):
        end(make_job())
        assert told() == []
    settings.ALERT_GATHER_SECONDS = 0
    assert titles(told()) == ["3 jobs need attention"]


def test_a_job_with_no_success_for_too_long_is_stale_once(make_job, told):
    job = make_job(name="orders", freshness=3600)
    assert told() == []
    Job.objects.update(stale_at=timezone.now() - timedelta(seconds=1))
    assert (titles(told()), told()) == (["orders is stale"], [])
    end(job, Status.UNCHANGED)
    assert titles(told()) == ["orders is fresh again"]


def test_a_limit_that_is_lifted_ends_its_incident(make_job, told):
    make_job(freshness=1)
    Job.objects.update(stale_at=timezone.now())
    told()
    Job.objects.update(stale_at=None)
    assert (told(), Incident.objects.count()) == ([], 0)


def test_messages_wait_in_order_for_a_channel_that_is_down(make_job, told, web):
    job, web.status = make_job(name="orders"), 503
    for status in (Status.FAILED, Status.SUCCEEDED):
        end(job, status)
        assert told() == []
    web.status = 200
    assert told() == []
    first = Delivery.objects.earliest("pk")
    assert (first.attempts, "503" in first.error) == (1, True)
    Delivery.objects.update(due_at=timezone.now())
    assert titles(told()) == ["orders has failed", "orders has recovered"]


def test_a_message_survives_its_senders_crash(make_job, told, monkeypatch):
    end(make_job())
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(delivery, "_send", lambda _delivery: exit_now())
        told()
    assert Delivery.objects.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())
    assert len(told()) == 1


def exit_now():
    raise SystemExit


def test_a_channel_hears_only_of_its_projects_and_a_job_has_its_own_addresses(
    make_job, make_channel, told, mail, web
):
    other = Project.objects.create(name="other")
    make_channel("webhook", {"url": web.url}, name="theirs", projects=[other.name])
    make_channel("webhook", {"url": web.url}, name="off", enabled=False)
    make_channel("email", mail.settings)
    end(make_job(alert_emails="ann@example.com; ops@example.com"))
    assert len(told()) == 1
    assert sorted(to for to, _ in mail.received) == [["ann@example.com"], ["ops@example.com"]]


def test_a_job_that_recovers_and_fails_again_is_last_heard_of_as_failing(make_job, told):
    job = make_job(name="orders")
    failed, recovered = "orders has failed", "orders has recovered"
    for status in (Status.FAILED, Status.SUCCEEDED, Status.FAILED):
        end(job, status)
    assert titles(told()) == [failed, recovered, failed]
    for status in (Status.SUCCEEDED, Status.FAILED):
        end(job, status)
    assert titles(told()) == [recovered, failed]
