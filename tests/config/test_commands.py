"""What every command does about the state of the database."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version

from tests.support.dashboard import stream_json
from tests.support.servers import free_port
from tests.support.site import ROOT, Site


def refusal(site, *arguments):
    done = site.manage(*arguments, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    return done.stderr


def test_an_import_sets_a_new_site_up_and_nothing_runs_on_a_later_ones_database(tmp_path):
    site = Site(tmp_path)
    assert "not set up yet: run manage.py up" in refusal(site, "worker")
    assert "1 new" in site.manage("apply", "-", input="projects: {sales: }").stdout
    with closing(sqlite3.connect(site.home / "syncdeck.sqlite3")) as database, database:
        database.execute("insert into django_migrations values (999, 'jobs', '9999_later', '')")
    assert "later release: upgrade Syncdeck" in refusal(site, "up", "--port=0")


def test_a_database_that_is_down_is_told_in_one_line(tmp_path):
    site = Site(tmp_path, DATABASE_URL=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x")
    told = refusal(site, "migrate")
    assert ("DATABASE_URL" in told, "hunter2" in told) == (True, False)


def test_the_help_and_the_version_are_syncdecks(tmp_path):
    site = Site(tmp_path)
    assert site.manage("--version").stdout.strip() == version("syncdeck")
    listed = site.manage("--help").stdout
    assert ("import_datax_web" in listed, "startapp" in listed) == (True, False)


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-u", ROOT / "manage.py", "doctor"]
    streams = {"stdout": writing, "stderr": subprocess.PIPE}
    done = subprocess.run(command, env=Site(tmp_path).environment, check=False, **streams)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_commands_print_where_the_output_is_ascii(make_site):
    site = make_site()
    site.environment["PYTHONIOENCODING"] = "ascii"
    site.manage("apply", "-", input=f"jobs: {{订单: {{raw_json: '{stream_json()}'}}}}")
    assert "of \\u8ba2\\u5355." in site.manage("run_job", "订单").stdout
    assert "  订单:" in site.manage("export").stdout
