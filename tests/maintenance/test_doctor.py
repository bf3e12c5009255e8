from importlib import metadata

import pytest

from datasources.models import Datasource
from jobs.models import Job
from maintenance.doctor import examine
from runs.models import Worker
from tests.support.datax_jobs import stream_job
from tests.support.people import command
from tests.support.ports import closed_port
from tests.support.site import Site


@pytest.fixture
def healthy(make_job):
    make_job(raw_json=stream_job(password="hunter2"))
    Worker.objects.create(name="worker", groups=["default"])
    Worker.objects.create(name="scheduler", role="scheduler")


def errors(connect=False):
    return {each.subject: each.text for each in examine(connect=connect) if each.level == "error"}


def test_a_healthy_site_passes(healthy):
    printed = command("doctor")
    for subject in ("Database", "Broker", "Keys", "Workers", "Scheduler", "DataX", "Drivers"):
        assert f"ok      {subject}" in printed


def test_each_fault_comes_with_its_cure(healthy, settings, monkeypatch, tmp_path):
    Job.objects.update(worker_group="east", engine="datax")
    Worker.objects.filter(role="scheduler").delete()
    Datasource.objects.create(name="erp", kind="oracle")
    settings.ENCRYPTION_KEY, settings.FILE_ROOTS = "another", [tmp_path / "absent"]
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(metadata, "version", lambda name: metadata.distribution(f"no-{name}"))
    cures = {
        "Workers": "worker --group east",
        "Scheduler": "manage.py scheduler",
        "Keys": "SYNCDECK_OLD_ENCRYPTION_KEY",
        "Folder": "SYNCDECK_FILE_ROOTS",
        "DataX": "set DATAX_HOME",
        "Java": "Install Java",
        "Drivers": "[oracle]",
    }
    found = errors()
    assert {subject: cures.get(subject, "?") in text for subject, text in found.items()} == (
        dict.fromkeys(cures, True)
    )


def test_datasources_are_tried_on_request(healthy, make_datasource, shop):
    make_datasource(shop, "shop")
    shop.path.unlink()
    assert errors() == {}
    assert errors(connect=True)["Datasource"].startswith("shop: ")


def test_a_database_and_a_broker_that_are_away_get_a_line_each(tmp_path):
    with closed_port() as port:
        urls = {
            "DATABASE_URL": f"postgresql://etl:hunter2@127.0.0.1:{port}/x",
            "REDIS_URL": f"redis://:hunter2@127.0.0.1:{port}/0",
        }
        done = Site(tmp_path, **urls).manage("doctor", check=False)
    assert (done.returncode, done.stderr) == (1, "CommandError: Things to mend: 2.\n")
    assert all(f"correct {name}" in done.stdout for name in urls)
    assert "hunter2" not in done.stdout


def test_behind_an_https_proxy_djangos_deployment_check_is_clean(tmp_path):
    site = Site(tmp_path, SYNCDECK_BEHIND_HTTPS_PROXY="1", SYNCDECK_URL="https://sync.example")
    assert "no issues" in site.manage("check", "--deploy", "--fail-level=WARNING").stdout
