"""A child runs once for each round of its parents, and after them."""

from datetime import UTC, datetime, timedelta

import pytest

from jobs.models import Job
from runs import actions
from runs.models import Run, Status, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish
from tests.pages.forms import text_of


@pytest.fixture
def family(make_stream):
    def make(**parents):
        for name, after in parents.items():
            make_stream(name=name, after=list(after), retry_delay=0)

    return make


@pytest.fixture
def tick(signed_in):
    def run(names):
        ids = Job.objects.filter(name__in=list(names)).values_list("pk", flat=True)
        signed_in.post("/jobs/many/", {"action": "run", "job": list(ids)})

    return run


def waves():
    """The jobs that as many workers as it takes would run side by side, one set after another."""
    found = []
    while runs := list(iter(lambda: claim("test"), None)):
        found.append("".join(sorted(run.job.name for run in runs)))
        for run in runs:
            finish(run, Status.SUCCEEDED)
    return found


@pytest.mark.parametrize(
    ("parents", "ticked", "expected"),
    [
        ({"z": "", "a": "z"}, "az", ["z", "a"]),
        ({"a": "", "b": "a", "c": "b"}, "ac", ["a", "b", "c"]),
        ({"a": "", "b": "a", "c": "a", "d": "bc"}, "abcd", ["a", "bc", "d"]),
        ({"a": "", "b": "", "c": "ab"}, "ac", ["a", "c"]),
    ],
)
def test_a_ticked_child_runs_once_after_its_ticked_parent(family, tick, parents, ticked, expected):
    family(**parents)
    tick(ticked)
    assert waves() == expected


def test_so_does_a_child_that_the_api_asks_for_after_its_parent(family, api):
    family(a="", b="a")
    runs = [api.post(f"/api/jobs/{job.pk}/run/").json() for job in Job.objects.all()]
    assert waves() == ["a", "b"]
    assert "the jobs that it runs after" in runs[1]["waiting_for"]


def test_a_ticked_child_waits_for_its_parents_retry(family, tick, end_next):
    family(a="", b="a")
    tick("ab")
    end_next(Status.FAILED, transient=True)
    assert waves() == ["a", "b"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_ticked_child_does_not_run_if_its_parent_does_not_succeed(
    family, tick, end_next, is_stopped
):
    family(a="", b="a")
    tick("ab")
    if is_stopped:
        actions.request_stop(Run.objects.get(job__name="a"))
    else:
        end_next(Status.FAILED)
    assert waves() == []
    assert Run.objects.get(job__name="b").cause == "A job that it runs after did not succeed."


def at(day, hour):
    return datetime(2025, 1, day, tzinfo=UTC) + timedelta(hours=hour)


@pytest.fixture
def parents(make_stream):
    def make(first, second):
        for name, cron in (("a", first), ("b", second)):
            make_stream(name=name, schedule={"cron": cron, "time_zone": "UTC"})
        return make_stream(name="child", after=["a", "b"])

    return make


@pytest.fixture
def ran(end_next):
    """End a job's run for that time. Gives the time of each run of the child that follows."""

    def run(name, time, status=Status.SUCCEEDED):
        actions.queue_run(Job.objects.get(name=name), {}, Trigger.SCHEDULE, scheduled_for=time)
        end_next(status)
        return [each.scheduled_for for each in iter(end_next, None) if each.job.name == "child"]

    return run


@pytest.mark.parametrize(("first", "second"), [(2, 3), (23, 25), (2, 20), (0, 12)])
@pytest.mark.parametrize("mishap", ["a fails", "b fails", "a is missed", "b is missed"])
def test_a_child_waits_for_both_runs_of_the_same_round(parents, ran, first, second, mishap):
    parents(f"0 {first} * * *", f"0 {second % 24} * * *")
    for name, hour in (("a", first), ("b", second)):
        if mishap != f"{name} is missed":
            status = Status.FAILED if mishap == f"{name} fails" else Status.SUCCEEDED
            assert ran(name, at(1, hour), status) == []
    for day in (2, 3):
        assert (ran("a", at(day, first)), ran("b", at(day, second))) == ([], [at(day, second)])


def test_a_round_follows_the_schedules_further_up(make_stream, ran):
    for name, hour in (("a", 2), ("b", 3)):
        make_stream(name=name, schedule={"cron": f"0 {hour} * * *", "time_zone": "UTC"})
        make_stream(name=f"after {name}", after=[name])
    make_stream(name="child", after=["after a", "after b"])
    assert ran("b", at(1, 3)) == ran("a", at(2, 2)) == []
    assert ran("b", at(2, 3)) == [at(2, 3)]


def test_a_run_by_hand_makes_up_for_the_one_that_failed(parents, ran):
    parents("0 2 * * *", "0 3 * * *")
    assert ran("a", at(1, 2), Status.FAILED) == ran("b", at(1, 3)) == []
    assert ran("a", at(1, 23)) == [at(1, 23)]


def test_any_success_of_a_quicker_parent_will_do(parents, ran):
    parents("0 * * * *", "45 3 * * *")
    assert (ran("a", at(1, 3)), ran("b", at(1, 3.75))) == ([], [at(1, 3.75)])


def test_a_parent_that_always_lags_does_not_starve_the_child(parents, ran):
    parents("0 * * * *", "0 * * * *")
    assert ran("a", at(1, 3)) == ran("b", at(1, 2)) == ran("a", at(1, 4)) == []
    assert ran("b", at(1, 3)) == [at(1, 4)]


def test_the_graph_shows_which_parent_is_awaited(parents, ran, signed_in):
    address = parents("0 2 * * *", "0 3 * * *").get_absolute_url()
    assert "awaits" not in text_of(signed_in.get(address))
    ran("b", at(1, 3))
    assert "child awaits a success of a." in text_of(signed_in.get(address))
    ran("a", at(2, 2))
    page = signed_in.get(address)
    assert "child awaits the run of b for 2025-01-02 03:00 UTC." in text_of(page)
    assert [edge.words for edge in page.context["graph"].edges if edge.is_awaited] == ["b → child"]
