"""What a job may say of when and how it runs."""

import json
from itertools import chain

import pytest
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from common.validation import sentences
from engine.errors import SyncError
from jobs.clones import clone
from jobs.dependencies import graph, layers
from jobs.models import Job, Schedule
from jobs.pauses import switch
from jobs.serializers.entries import current_settings
from jobs.serializers.job import JobSerializer
from runs import actions
from teams.models import Project
from tests.support import jobs, systems
from tests.support.dashboard import saved, stream_json


def edit(job, **changes):
    return JobSerializer(job, data={"name": job.name} | changes)


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"schedule": "0 0 1 15W * ?"}, "schedule", "nearest weekday"),
        ({"schedule": {"cron": "@daily", "time_zone": "Nowhere"}}, "schedule", "no time zone"),
        ({"schedule": {"cron": "@daily", "preset": "daily"}}, "schedule", "one of the two"),
        ({"schedule": {"preset": "hourly", "every": 2}}, "schedule", "does not use"),
        ({"schedule": 5}, "schedule", "Invalid data"),
        ({"after": ["nobody"]}, "after", "no job named nobody"),
        ({"after": ["job-1"]}, "after", "after itself"),
        ({"worker_group": "a b"}, "worker_group", "slug"),
        ({"timeout": 0}, "timeout", "greater than"),
        ({"alert_emails": "ann@example.com, bob"}, "alert_emails", "bob is no e-mail"),
        ({"first_start_time": "0002-01-01T00:00Z"}, "first_start_time", "between 1970"),
        ({"time_format": "yyyy-qq"}, "time_format", "letter q"),
        ({"variables": {"day": {"offset": "yesterday"}}}, "variables", "like -1d"),
        ({"variables": {"a day": {}}}, "variables", "no parameter name"),
        ({"variables": {"n": {"value": "end_id", "offset": "1d"}}}, "variables", "no offset"),
        ({"tables": [{"query": "select ${end_id}", "target_table": "t"}]}, "id_query", "query"),
        ({"tables": [{"source_table": "t", "mode": "replace", "cursor": "id"}]}, "tables", "only"),
        ({"tables": [{"source_table": "t", "look_back": 5}]}, "tables", "have a cursor"),
        ({"tables": [{"pattern": "none_*"}]}, "tables", "matches none_*"),
        ({"tables": [{"source_table": "${t}"}], "schedule": "@daily"}, "schedule", "a default"),
        ({"script": "select 1"}, "source", "only its script"),
    ],
)
def test_bad_settings_are_refused_at_their_field(make_job, changes, field, words):
    serializer = edit(make_job(), **changes)
    assert not serializer.is_valid()
    assert words in " ".join(sentences(serializer.errors[field]))


def test_a_folder_takes_no_cursor_and_no_script(make_job, make_datasource, file_root):
    folder = make_datasource(systems.Folder(file_root)).name
    serializer = edit(make_job(), source=folder, tables=[{"source_table": "a", "cursor": "id"}])
    assert not serializer.is_valid()
    assert "takes no SQL" in serializer.errors["tables"][0]["cursor"][0]
    serializer = JobSerializer(data={"name": "step", "target": folder, "script": "select 1"})
    assert not serializer.is_valid()
    assert "takes no SQL" in serializer.errors["target"][0]


def test_a_job_takes_its_own_output_and_stays_as_it_is(make_job):
    job = make_job(
        after=[make_job().name],
        schedule={"preset": "weekly", "at": "02:30", "weekday": 0, "time_zone": "Asia/Shanghai"},
        variables={"day": {"offset": "-1d"}},
        freshness=60,
    )
    shown = JobSerializer(job).data["schedule"]
    assert (shown["words"], len(shown["next_times"])) == ("At 02:30, only on Monday", 5)
    before = current_settings(job)
    saved(JobSerializer(job, data=before))
    assert current_settings(Job.objects.get(pk=job.pk)) == before


def test_saving_a_job_keeps_a_time_that_is_due_and_what_runs_noted(make_job):
    job, due = make_job(schedule="* * * * *"), timezone.now()
    Schedule.objects.update(next_at=due)
    Job.objects.update(last_status="failed")
    saved(edit(job, schedule="* * * * *", description="new"))
    assert (Schedule.objects.get().next_at, Job.objects.get().last_status) == (due, "failed")
    saved(edit(job, schedule=None))
    assert not Schedule.objects.exists()
    assert JobSerializer(job).data["schedule"] is None


def test_the_times_of_a_pause_are_not_owed(make_job):
    job = make_job(schedule="* * * * *")
    assert [switch(Job.objects.all(), paused=True).schedules for _ in range(2)] == [1, 0]
    saved(edit(job, schedule="*/5 * * * *"))
    assert Schedule.objects.get().next_at is None
    assert switch(Job.objects.all(), paused=False).schedules == 1
    assert Schedule.objects.get().next_at > timezone.now()


def test_a_cycle_is_refused_and_a_parent_cannot_be_deleted(make_job):
    first = make_job(name="a")
    make_job(name="b", after=["a"])
    make_job(name="c", after=["b"])
    serializer = edit(first, after=["c"])
    assert not serializer.is_valid()
    assert "cycle" in serializer.errors["after"][0]
    with pytest.raises(SyncError, match="run after it: b"):
        actions.delete_job(first)


def test_the_graph_has_what_follows_a_job_and_all_that_those_wait_for(make_job):
    for name, after in {"a": "", "b": "a", "c": "a", "d": "bc", "apart": "a"}.items():
        make_job(name=name, after=list(after))
    found = graph(Job.objects.get(name="b"))
    assert [[job.name for job in layer] for layer in found.layers] == [["a"], ["b", "c"], ["d"]]
    assert len(found.edges) == 4


def test_layers_cut_a_cycle_and_keep_the_rest_in_order():
    found = list(chain(*layers({"leaf": ["x"], "x": ["y", "x"], "y": ["x", "root"], "root": []})))
    assert found.index("x") < found.index("leaf")
    assert found.index("root") < found.index("y")


def test_a_clone_has_the_settings_and_secrets_and_does_not_run_by_itself(make_job):
    reader = {"name": "mysqlreader", "parameter": {"password": "hunter2-x"}}
    text = json.dumps(jobs.job(reader, {"name": "streamwriter"}))
    job = make_job(raw_json=text, parameters={"token": "t0ken"}, schedule="@daily", retries=7)
    first, second = clone(job), clone(job)
    assert (first.name, second.name, first.spec.retries) == ("job-1 copy", "job-1 copy (2)", 7)
    assert (first.raw_secrets, first.parameters) == ({"1": "hunter2-x"}, {"token": "t0ken"})
    assert (first.schedule.paused, Schedule.objects.get(job=job).paused) == (True, False)
    with pytest.raises(SyncError, match="already exists"):
        clone(job, "job-1")


def test_a_clone_has_tables_of_its_own(make_job):
    job = make_job(tables=[{"source_table": "orders", "columns": [{"source": "id"}]}])
    table = clone(job).tables.get()
    assert table != job.tables.get()
    assert table.spec.columns[0].source == job.spec.tables[0].columns[0].source == "id"


def test_a_new_job_starts_from_its_projects_defaults(make_job):
    Project.objects.update(job_defaults={"retries": 9, "timeout": 60, "channels": 3})
    job, step = make_job(timeout=5), make_job(script="select 1")
    assert (job.spec.retries, job.spec.timeout, job.spec.channels) == (9, 5, 3)
    assert (step.spec.retries, step.spec.channels) == (9, 1)


def test_a_save_keeps_the_json_that_was_saved_while_it_was_validated(make_stream):
    job = make_stream()
    slow = edit(job, description="slow")
    assert slow.is_valid()
    saved(edit(Job.objects.get(pk=job.pk), raw_json=stream_json("newer")))
    spec = slow.save().spec
    assert (spec.description, "newer" in spec.raw_json) == ("slow", True)


def test_two_saves_that_are_valid_only_apart_are_not_both_made(make_job):
    job = make_job()
    slow = edit(job, schedule="@daily")
    assert slow.is_valid()
    saved(edit(Job.objects.get(pk=job.pk), tables=[{"source_table": "${t}"}]))
    with pytest.raises(ValidationError, match="give it a default"):
        slow.save()


def test_a_patch_keeps_a_name_that_was_given_during_its_check(api, make_job, during_check):
    job = make_job()
    during_check(lambda: saved(edit(job, name="renamed")))
    answer = api.patch(f"/api/jobs/{job.pk}/", {"description": "patched"}).json()
    assert (answer["name"], answer["description"]) == ("renamed", "patched")


def test_a_projects_default_worker_group_must_suit_a_job(api):
    answer = api.put("/api/projects/1/defaults/", {"worker_group": "a b"})
    assert (answer.status_code, list(answer.json())) == (400, ["worker_group"])
