"""The filters of the history and of the audit, on the pages and in the API."""

import pytest

from runs.models import Run
from teams.models import Event, Project
from tests.support.people import client_of, member


def test_the_history_takes_a_jobs_exact_name_or_part_of_any(make_job):
    Project.objects.create(name="hidden")
    jobs = [make_job(name=name) for name in ("orders", "Orders daily", "Été 100%")]
    jobs.append(make_job(name="daily", project="hidden"))
    runs = [Run.objects.create(job=job, trigger="page", status="failed").pk for job in jobs]
    client = client_of(member("viewer"))

    def found(text):
        listed = client.get("/api/runs/", {"job": text}).json()["results"]
        page = client.get("/runs/", {"job": text}).context["page"]
        assert [each["id"] for each in listed] == [run.pk for run in page.items]
        return sorted(runs.index(each["id"]) for each in listed)

    texts = ("orders", "ORDER", "daily", "éTÉ 100%", "%", "_")
    assert [found(text) for text in texts] == [[0], [0, 1], [1], [2], [2], []]


def test_the_audit_takes_part_of_a_name_in_any_case(api):
    for user, name in (("Margaretha", "Orders daily"), ("li", "Été")):
        Event.objects.create(user=user, verb="ran", kind="jobs.job", name=name)
    for query, user in (
        ("user=GARET", "Margaretha"),
        ("name=order", "Margaretha"),
        ("name=é", "li"),
    ):
        assert [each["user"] for each in api.get(f"/api/audit/?{query}").json()["results"]] == [
            user
        ]


@pytest.mark.parametrize("address", ["/runs/", "/audit/"])
@pytest.mark.parametrize(
    ("since", "until", "field"),
    [("2026-02-01T00:00", "2026-01-01T00:00", "until"), ("soon", "", "since")],
)
def test_a_reversed_or_junk_range_is_refused_at_its_field(api, address, since, until, field):
    query = {"since": since, "until": until}
    assert list(api.get(f"/api{address}", query).json()) == [field]
    notes = api.get(address, query).text.split(f'id="{field}-notes">')[1]
    assert notes.strip().startswith('<div class="fault"')
