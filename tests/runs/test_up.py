"""`manage.py up` with nothing but Python, and the commands that go with it."""

import re
import signal
import socket
from io import StringIO

import psutil
import pytest
import requests
from django.core.management import CommandError, call_command

from runs.models import Run
from tests.support.dashboard import stream_json


def service(launcher, word):
    children = psutil.Process(launcher.pid).children()
    return next((each for each in children if is_alive(each) and word in each.cmdline()), None)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_up_runs_jobs_keeps_its_processes_up_and_ends_them_together(make_site, wait_for):
    site = make_site(SYNCDECK_SHUTDOWN_SECONDS="0")
    del site.environment["SYNCDECK_ADMIN_PASSWORD"]
    launcher = site.up("--demo")
    site.password = re.search(r"shown once: (\S+)", site.output)[1]
    assert (site.home / "encryption.key").stat().st_mode & 0o077 == 0
    assert requests.get(f"{site.url}/api/jobs/").status_code == 401

    done = site.manage("run_job", "demo", "--wait")
    assert "Starting customers" in done.stdout
    assert done.stdout.endswith(
        "Succeeded: 5200 read, 5200 written, 0 rejected; 5200 inserted, 0 updated, 0 deleted.\n"
    )
    site.api("POST", "jobs/", {"name": "bad", "raw_json": stream_json(rows="many")})
    failed = site.manage("run_job", "bad", "--wait", check=False)
    assert (failed.returncode, "sliceRecordCount" in failed.stderr) == (1, True)

    service(launcher, "scheduler").kill()
    endless = {"name": "endless", "raw_json": stream_json(rows=10**6, per_second=10)}
    site.api("POST", "jobs/", endless | {"schedule": "@every 1s", "overlap": "skip"})
    (run,) = wait_for(lambda: site.api("GET", "runs/?status=running")["results"])
    wait_for(lambda: site.api("GET", f"runs/{run['id']}/")["rows_read"])
    family = psutil.Process(launcher.pid).children(recursive=True)
    assert site.stop(launcher, signal.SIGINT) == 0
    wait_for(lambda: not any(map(is_alive, family)))
    assert "Traceback" not in site.output

    # What was interrupted is taken up again, and the password is not shown twice.
    site.up("--demo")
    (again,) = wait_for(lambda: site.api("GET", "runs/?status=running")["results"])
    assert (again["retry_of"], site.output.count("shown once")) == (run["id"], 1)


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CommandError, match=f"{port}.*--port"):
            call_command("up", port=port)


def test_run_job_queues_a_run_with_its_parameters(make_stream):
    make_stream("${a}", name="greet")
    call_command("run_job", "greet", "--param", "a=x=y z", stdout=StringIO())
    run = Run.objects.get()
    assert (run.status, run.trigger, run.parameters) == ("queued", "command", {"a": "x=y z"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nobody"], "no job named 'nobody'"),
        (["greet"], "a has no default"),
        (["greet", "--param", "a"], "NAME=VALUE"),
        (["greet", "--param", "a b=1"], "no parameter name"),
    ],
)
def test_run_job_says_what_is_wrong(make_stream, arguments, words):
    make_stream("${a}", name="greet")
    with pytest.raises(CommandError, match=words):
        call_command("run_job", *arguments)
