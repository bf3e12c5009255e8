"""An import says when a job cannot run yet, and why."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import jobs
from tests.support.people import command

REASONS = {
    "table": "nowhere does not exist",
    "password": "refused the password",
    "plugin": "has the plugin mongodbreader",
}


def job_text(database, fault, **more):
    reader = jobs.reader(database, "nowhere" if fault == "table" else "a", **more)
    writer = jobs.writer(database, "b")
    for plugin in (reader, writer):
        plugin["parameter"]["password"] = "${pw}" if fault == "unset" else "right"
    if fault == "password":
        writer["parameter"]["password"] = "hunter2"
    if fault == "plugin":
        reader = {"name": "mongodbreader", "parameter": {}}
    return json.dumps(jobs.job(reader, writer))


@pytest.fixture
def database(postgresql):
    name = f"owner_{postgresql.name}"
    postgresql.execute(
        "create table a (id int)",
        "create table b (id int)",
        f"create user {name} password 'right'",
        f"grant all on a, b to {name}",
    )
    return type(postgresql)(postgresql.kind, postgresql.port, postgresql.name, name)


@pytest.mark.parametrize("raw", [False, True])
def test_the_api_names_each_obstacle(api, database, raw):
    def obstacles(name, text):
        answer = api.post("/api/jobs/import/", {"name": name, "text": text, "raw": raw})
        assert "hunter2" not in answer.text
        return " ".join(answer.json()["obstacles"])

    assert obstacles("sound", job_text(database, "")) == ""
    assert obstacles("unset", job_text(database, "unset")) == ""
    for fault, reason in REASONS.items():
        assert reason in obstacles(fault, job_text(database, fault))
        # A parameter with no default hides none of them.
        assert reason in obstacles(f"{fault} 2", job_text(database, fault, where="id > ${least}"))


def test_the_page_and_the_command_say_so_too(signed_in, database, tmp_path):
    def page(fault):
        file = SimpleUploadedFile(f"{fault}.json", job_text(database, fault).encode())
        return signed_in.post("/jobs/import/", {"files": [file]}).text

    assert "tone-success" in page("sound")
    for fault, reason in REASONS.items():
        shown = page(fault)
        assert ("cannot run yet" in shown, reason in shown) == (True, True)
        assert "tone-success" not in shown
    (tmp_path / "stuck.json").write_text(job_text(database, "table"))
    told = command("import_jobs", tmp_path / "stuck.json")
    assert ("cannot run yet" in told, REASONS["table"] in told) == (True, True)
