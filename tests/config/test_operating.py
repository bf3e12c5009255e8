"""What only a real web server, a real folder or a real outage shows."""

import http.client
import json
import logging
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from queue import Empty
from types import SimpleNamespace

import pytest
import requests
from axes.models import AccessAttempt
from django.contrib.auth.management.commands import changepassword
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.db.models import QuerySet
from kombu import Connection
from sqlalchemy import event

from common import outages
from common.keys import private_key
from config import environment
from jobs.models import Job
from maintenance.doctor import examine
from runs.models import Run, Status
from teams.models import Token
from tests.support.datax_jobs import stream_job
from tests.support.people import command
from tests.support.site import ROOT

MIB = 1 << 20


def test_up_serves_from_any_folder_and_reads_any_request(tmp_path, make_site):
    for stray in ("config.py", "secrets.py", "gunicorn.conf.py"):
        (tmp_path / stray).write_text("raise SystemExit('A stray file was run.')")
    site = make_site(SYNCDECK_HOME="home")
    start = [sys.executable, ROOT / "manage.py", "up", "--web-only", f"--port={site.port}"]
    with subprocess.Popen(start, cwd=tmp_path, env=site.environment, stdout=subprocess.PIPE) as up:
        try:
            assert any(b"Syncdeck is at" in line for line in up.stdout)
            assert requests.get(f"{site.url}/static/js/live.js", timeout=60).ok
            project = {"url": f"{site.url}/api/projects/", "auth": ("admin", site.password)}
            project |= {"headers": {"Content-Type": "application/json"}, "timeout": 60}
            chunks = iter([b'{"name": ', b'"sales"}'])
            assert requests.post(**project, data=chunks).json()["name"] == "sales"
            assert requests.post(**project, data=iter([bytes(MIB)] * 64)).status_code == 413
            # Like a browser, it sends everything before it reads.
            with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)) as client:
                client.request("POST", "/api/jobs/import/", bytes(64 * MIB))
                assert "32 MiB" in json.load(client.getresponse())["detail"]
        finally:
            up.terminate()


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (environment.flag, "enabled"),
        (lambda name: environment.url(name, "redis://host", ["redis"]), "host:6379"),
        (lambda name: environment.url(name, "redis://host", ["redis"]), "redis://:hunter2/@host"),
        (lambda name: environment.database(name, None), "postgresql://me:hunter2@host:5432"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is(monkeypatch, read, value):
    monkeypatch.setenv("A_SETTING", value)
    with pytest.raises(SystemExit, match=r"^A_SETTING (?!.*hunter2)"):
        read("A_SETTING")


def test_a_key_that_cannot_be_made_is_told_in_a_line(tmp_path):
    with pytest.raises(SystemExit, match=r"a\.key cannot be used: No such file"):
        private_key(tmp_path / "absent" / "a.key")


def test_a_full_disk_is_called_one(db, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _folder: SimpleNamespace(free=0))
    assert "is full" in outages.outage_cause(OperationalError("disk I/O error"))
    assert {each.level for each in examine(connect=False) if each.subject == "Folder"} == {"error"}


def test_the_embedded_broker_keeps_a_message_while_its_disk_is_full(tmp_path):
    def full(_cursor, statement, *args):
        if statement.startswith("UPDATE"):
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error

    with Connection(f"sqlite:///{tmp_path}/broker", transport="config.broker:Transport") as broker:
        queue, engine = broker.SimpleQueue("runs"), broker.default_channel.session.bind
        queue.put("wake")
        event.listen(engine, "do_execute", full)
        with pytest.raises(Empty):
            queue.get_nowait()
        event.remove(engine, "do_execute", full)
        assert queue.get_nowait().payload == "wake"


def test_an_upload_needs_no_temporary_folder(api, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "absent"
    file = SimpleUploadedFile("big.json", stream_job(note="x" * 3 * MIB).encode())
    api.post("/jobs/import/", {"files": file}, format="multipart")
    assert Job.objects.get().name == "big"


def test_a_token_still_reads_while_nothing_can_be_written(
    transactional_db, admin_user, client, monkeypatch
):
    def fail(*args, **kwargs):
        raise OperationalError("database or disk is full")

    Token.objects.create(user=admin_user, name="metrics", digest=Token.digest_of("key"))
    monkeypatch.setattr(QuerySet, "update", fail)
    assert client.get("/metrics", headers={"Authorization": "Bearer key"}).status_code == 200


def test_an_outage_is_logged_once_and_with_no_traceback(signed_in, caplog, monkeypatch):
    def fail(*args):
        raise OperationalError("it is away")

    monkeypatch.setattr(outages, "_REPEAT_SECONDS", float("inf"))
    signed_in.raise_request_exception = False
    with connection.execute_wrapper(fail):
        assert [signed_in.get("/jobs/").status_code for _ in range(3)] == [503] * 3
    assert [(each.levelno, each.exc_info) for each in caplog.records] == [(logging.WARNING, None)]


def test_waiting_for_a_run_outlasts_an_outage(transactional_db, make_job, monkeypatch):
    def away_once(run):
        if failures:
            raise failures.pop()
        run.status = Status.SUCCEEDED

    failures = [OperationalError("the server is restarting")]
    job = make_job(raw_json=stream_job())
    monkeypatch.setattr(Run, "refresh_from_db", away_once)
    assert "Succeeded" in command("run_job", job.name, "--wait")


def test_a_new_password_lifts_that_users_lock_out(admin_user, monkeypatch):
    for name in ("admin", "other"):
        AccessAttempt.objects.create(username=name, failures_since_start=5)
    monkeypatch.setattr(changepassword.Command, "_get_pass", lambda *args: "a new horse")
    command("changepassword", "admin")
    assert [each.username for each in AccessAttempt.objects.all()] == ["other"]
