"""What version 1 stored opens whole, and its jobs go on from their watermarks.

The files of version_1/ were written by commit f9353e3 in the home /srv/syncdeck, and are never
edited. Orders 1 and 2 had been copied by two cursors, into a file and by a window of ids.
"""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.site import Site
from tests.support.systems import SqliteFile, rows_of

STORED = Path(__file__).with_name("version_1")
OLD_HOME = "/srv/syncdeck"
RUN_ALL = """
from django.core.management import call_command
from runs.execution.dispatch import execute
from runs.queue.claims import claim
call_command("migrate", verbosity=0)
call_command("apply", %r)
for job in Job.objects.all():
    assert job.version == 1
    call_command("run_job", job.name)
while run := claim("test"):
    execute(run)
assert not Run.objects.exclude(status="succeeded").exists(), list(Run.objects.values("cause"))
"""


def load(script, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("metadata", ["sqlite", "postgresql"])
@pytest.mark.parametrize("form", ["home", "backup"])
def test_its_jobs_go_on_with_no_row_doubled(request, tmp_path, metadata, form):
    server = request.getfixturevalue("postgresql") if metadata == "postgresql" else None
    site = Site(
        tmp_path, database=server, SYNCDECK_ENCRYPTION_KEY="the key of the release fixtures"
    )

    def here(name):
        return (STORED / name).read_text().replace(OLD_HOME, str(tmp_path))

    shop, warehouse = (SqliteFile(site.files / name) for name in ("shop.db", "dw.db"))
    load(here("shop.sql"), shop.path)
    load(here("dw.sql"), warehouse.path)
    (out := site.files / "out").mkdir()
    shutil.copy(*STORED.glob("*.csv"), out)
    if form == "backup":
        # It still names the old home.
        (tmp_path / "backup.gz").write_bytes(gzip.compress((STORED / "backup.jsonl").read_bytes()))
        site.manage("restore", tmp_path / "backup.gz", "--resume")
        assert OLD_HOME not in site.manage("export").stdout
    elif server:
        server.execute(here("postgresql.sql"))
    else:
        load(here("sqlite.sql"), site.home / "syncdeck.sqlite3")
    (export := tmp_path / "export.yaml").write_text(here("export.yaml"))
    shop.execute("insert into orders values (3, '2025-01-03 09:00:00')")

    site.manage("shell", "-v0", "-c", RUN_ALL % str(export))

    for table in ("appended", "upserted", "windowed"):
        assert rows_of(warehouse, table, "id") == [(1,), (2,), (3,)]
    lines = [line for file in out.iterdir() for line in file.read_text().splitlines()[1:]]
    assert sorted(line[0] for line in lines) == ["1", "2", "3"]
