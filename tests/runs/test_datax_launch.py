"""DataX starts whatever its release's launcher is, and whichever Java is installed."""

import json
import time
from pathlib import Path

import pytest

from runs.process.datax import datax_command
from tests.support import jobs
from tests.support.dashboard import log_of
from tests.support.files import plugin

JAVAS = sorted({each.resolve().parents[1] for each in Path("/usr/lib/jvm").glob("*/bin/java")})


@pytest.fixture
def old_release(datax_home, tmp_path, settings):
    home = tmp_path / "data x"
    (home / "bin").mkdir(parents=True)
    (home / "bin" / "datax.py").write_text("print 'DataX'\n")
    for name in ("lib", "conf", "plugin"):
        (home / name).symlink_to(datax_home / name)
    settings.DATAX_HOME = str(home)


@pytest.mark.usefixtures("old_release")
@pytest.mark.parametrize("java", [None, *JAVAS], ids=lambda home: home.name if home else "default")
def test_groovy_runs_on_datax_with_a_python_2_launcher(make_job, run_job, monkeypatch, java):
    if java:
        monkeypatch.setenv("JAVA_HOME", str(java))
    rows = plugin("streamreader", sliceRecordCount=1, column=[{"type": "string", "value": "名a"}])
    code = "record.setColumn(0, new StringColumn(record.getColumn(0).asString() * 2));return record"
    script = {"name": "dx_groovy", "parameter": {"code": code}}
    document = jobs.job(rows, plugin("streamwriter", print=True), transformers=[script])
    run = run_job(make_job(raw_json=json.dumps(document), engine="datax"))
    assert run.status == "succeeded", log_of(run)
    assert "名a名a" in log_of(run)


def test_a_speed_limit_holds_on_datax(postgresql, make_job, run_job, settings, datax_home):
    settings.DATAX_HOME = str(datax_home)
    postgresql.execute("create table t as select generate_series(1, 800) id")
    table = {"source_table": "t", "target_table": "copy"}
    job = make_job(postgresql, postgresql, [table], engine="datax", rows_per_second=100)
    started = time.monotonic()
    assert run_job(job).rows_written == 800
    assert time.monotonic() - started > 7


def test_the_lite_release_goes_through_the_launcher_that_fetches_its_libraries(
    tmp_path, settings, monkeypatch
):
    for name in ("lib/datax-core-1.jar", "plugin/reader/mysqlreader/deps-pom.xml", "bin/java"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch(0o700)
    settings.DATAX_HOME = str(tmp_path)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    _python, launcher, options, _logs = datax_command(512)
    assert launcher == str(tmp_path / "bin" / "datax.py")
    assert {"-Xmx512m", "--add-opens=java.base/java.lang=ALL-UNNAMED"} <= set(options.split())
