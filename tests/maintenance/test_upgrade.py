"""A database that an earlier release made must still open, and its jobs must go on.

Each release has two files in releases/, which are never edited: what `sqlite3 .dump` gave, and
its backup, unzipped.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import systems
from tests.support.site import Site

KEY = "the key of the release fixtures"
RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
UPGRADE_AND_RUN = """
from django.core.management import call_command
from runs.queue import claims
from runs.execution.dispatch import execute
call_command("migrate", verbosity=0)
assert Watermark.objects.get().state["definitions"] == {}
call_command("run_job", "orders")
call_command("run_job", "raw")
while run := claims.claim("test"):
    execute(run)
assert Job.objects.get(name="raw").raw_secrets == {"1": "hunter2"}
assert User.objects.get(username="mia").memberships.get().role == "operator"
call_command("export")
"""


def test_there_is_a_release_to_upgrade_from():
    assert RELEASES


@pytest.mark.parametrize("dump", RELEASES, ids=lambda dump: dump.name)
def test_it_migrates_and_its_jobs_go_on_from_their_marks(tmp_path, dump):
    site = Site(tmp_path, SYNCDECK_ENCRYPTION_KEY=KEY)
    if dump.suffix == ".sql":
        with closing(sqlite3.connect(site.home / "syncdeck.sqlite3")) as database:
            database.executescript(dump.read_text())
    else:
        (tmp_path / "backup.gz").write_bytes(gzip.compress(dump.read_bytes()))
        site.manage("restore", tmp_path / "backup.gz", "--resume")
    shop, warehouse = (systems.SqliteFile(site.files / name) for name in ("shop.db", "dw.db"))
    # The watermark is at order 2.
    shop.execute(
        "create table orders (id integer primary key)", "insert into orders values (1), (2), (3)"
    )
    warehouse.execute("create table orders (id integer primary key)", "create table totals (n)")

    assert "cron: 0 3 * * *" in site.manage("shell", "-v0", "-c", UPGRADE_AND_RUN).stdout
    assert systems.rows_of(warehouse, "orders") == [(3,)]
    assert systems.rows_of(warehouse, "totals") == [(1,)]
    statuses = systems.SqliteFile(site.home / "syncdeck.sqlite3").execute(
        "select status from runs_run"
    )
    assert statuses == [("succeeded",)] * 5
