"""What every API route shares, and a sync from start to end as a website would ask for it."""

import pytest
from django.db import OperationalError, connection

from jobs.models import Job
from tests.support import systems
from tests.support.datax_jobs import stream_job


def test_a_website_can_set_up_start_and_follow_a_sync(api, shop, warehouse, work):
    for name, database in (("shop", shop), ("warehouse", warehouse)):
        api.post("/api/datasources/", {"name": name, "url": database.jdbc_url})
    table = {"source_table": "orders", "where": "id >= ${first}"}
    body = {"name": "orders", "source": "shop", "target": "warehouse", "tables": [table]}
    job = api.post("/api/jobs/", body | {"parameters": {"first": "1"}}).json()
    base = f"/api/jobs/{job['id']}/"
    table = f"{base}tables/{job['tables'][0]['id']}/"
    assert "CREATE TABLE" in api.get(f"{table}definition/").json()["sql"]
    assert "id >= 1" in api.get(f"{table}json/").text

    queued = api.post(f"{base}run/", {"parameters": {"first": "2"}})
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    assert api.get(f"{queued['Location']}log/").json()["finished"] is False
    work()
    run = api.get(queued["Location"]).json()
    assert (run["status"], run["rows_written"], run["requested_by"]) == ("succeeded", 2, "admin")
    assert systems.rows_of(warehouse, "orders", "id") == [(2,), (3,)]
    log = api.get(f"{queued['Location']}log/").json()
    assert log["finished"]
    rest = api.get(f"{queued['Location']}log/", {"offset": 10}).json()
    assert rest["text"] == log["text"][10:] != ""
    assert api.get(f"{table}definition/").json()["sql"] == ""

    assert api.post(f"{queued['Location']}stop/").status_code == 400
    second = api.post(f"{base}run/")["Location"]
    assert api.delete(base).status_code == 400
    assert api.post(f"{second}stop/").json()["status"] == "stopped"
    listed = api.get("/api/runs/", {"job": "orders", "status": "succeeded"}).json()["results"]
    assert [each["id"] for each in listed] == [run["id"]]
    assert api.delete(base).status_code == 204


def test_a_job_takes_its_own_answer_back_and_a_patch_leaves_the_rest(api, make_job):
    address = f"/api/jobs/{make_job(schedule='0 3 * * *', channels=3).pk}/"
    before = api.get(address).json()
    assert api.put(address, before).json()["version"] == before["version"]
    after = api.patch(address, {"description": "Nightly"}).json()
    assert after["description"] == "Nightly"
    assert [after[key] for key in ("tables", "channels", "schedule")] == [
        before[key] for key in ("tables", "channels", "schedule")
    ]


def test_lists_are_filtered_and_paged(api, make_job):
    for name in "abcde":
        make_job(name=name, raw_json=stream_job())
    page, names = {"next": "/api/jobs/?limit=2"}, []
    while page["next"]:
        page = api.get(page["next"]).json()
        names.append("".join(job["name"] for job in page["results"]))
    assert names == ["ab", "cd", "e"]
    assert [job["name"] for job in api.get("/api/jobs/?name=c").json()["results"]] == ["c"]
    assert "state" in api.get("/api/jobs/?state=odd").json()
    assert "since" in api.get("/api/runs/?since=yesterday").json()
    assert api.get("/api/jobs/?cursor=odd").status_code == 404


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"source": "absent"}, "source"),
        ({"source": {"name": "x"}}, "source"),
        ({"channels": 0}, "channels"),
        ({"chanels": 2}, "chanels"),
        ({"tables": []}, "tables"),
        ({"tables": [{"source_table": "orders", "mode": "merge"}]}, "tables"),
        ({"tables": ["orders"]}, "tables"),
        ({"schedule": "61 * * * *"}, "schedule"),
        ({"after": ["absent"]}, "after"),
        ({"parameters": {"a b": "1"}}, "parameters"),
        ({"raw_json": "{"}, "raw_json"),
    ],
)
def test_a_bad_job_is_refused_by_its_field(api, make_job, change, field):
    answer = api.patch(f"/api/jobs/{make_job().pk}/", change)
    assert (answer.status_code, list(answer.json())) == (400, [field])


@pytest.mark.parametrize("moment", ["0001-01-01T00:00:00", "9999-12-31T23:59:59-12:00"])
def test_a_time_at_the_end_of_the_calendar_gets_400(api, make_job, settings, moment):
    settings.TIME_ZONE = "Asia/Shanghai"
    job = f"/api/jobs/{make_job().pk}/"
    answers = [
        api.get("/api/runs/", {"since": moment}),
        api.get("/api/audit/", {"until": moment}),
        api.patch(job, {"first_start_time": moment}),
        api.put(f"{job}window/", {"time": moment}),
        api.post(f"{job}run/", {"scheduled_for": moment}),
        api.post(f"{job}backfill/", {"since": moment, "until": moment}),
    ]
    assert [answer.status_code for answer in answers] == [400] * len(answers)


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"null", b'"x"', b"\xff", b'{"\\ud800": 1}', b"[" * 100_000, b"NaN"]
)
def test_a_body_that_is_no_json_object_gets_400(api, body):
    for address in ("/api/jobs/", "/api/datasources/", "/api/users/"):
        assert api.post(address, body, content_type="application/json").status_code == 400


def test_an_oversized_body_is_refused_with_the_limit(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1 << 20
    answer = api.post("/api/jobs/", {"raw_json": " " * (1 << 20)})
    assert (answer.status_code, "1 MiB" in answer.json()["detail"]) == (413, True)


@pytest.mark.parametrize("address", ["/api/nothing/", "/api/jobs/x/", f"/api/jobs/{10**30}/"])
def test_an_unknown_address_gets_json(api, address):
    answer = api.get(address)
    assert (answer.status_code, list(answer.json())) == (404, ["detail"])


def test_a_full_disk_gets_503_and_a_sentence(api, monkeypatch):
    def fail(*args, **kwargs):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(Job, "save", fail)
    api.raise_request_exception = False
    answer = api.post("/api/jobs/", {"name": "x", "raw_json": stream_job()})
    assert (answer.status_code, "away or full" in answer.json()["detail"]) == (503, True)


@pytest.mark.parametrize("address", ["/jobs/", "/api/jobs/", "/sign-in/"])
def test_a_database_that_is_away_is_named_even_before_the_user_is_known(signed_in, address):
    def fail(*args):
        raise OperationalError("connection refused")

    signed_in.raise_request_exception = False
    with connection.execute_wrapper(fail):
        answer = signed_in.get(address)
    assert (answer.status_code, "away or full" in answer.text) == (503, True)
