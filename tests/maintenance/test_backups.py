"""Backup and restore, the move from SQLite to PostgreSQL, and changing the key."""

import gzip
import shutil
import stat

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from common.keys import private_key, saved_key
from common.migration_state import own_labels
from datasources.models import Datasource
from jobs.models import Job, JobVersion
from maintenance import key_rotation
from runs import actions
from runs.models import Run, Trigger, Worker
from runs.scheduling.windows import reset_window
from tests.support import systems
from tests.support.datax_jobs import stream_job
from tests.support.people import PASSWORD, command, member
from tests.support.site import ROOT, Site
from watermarks.marks import reset_mark

APPEND = {"source_table": "orders", "mode": "append", "cursor": "id"}


def everything(settings):
    models = [each for app in own_labels() for each in apps.get_app_config(app).get_models()]
    return {
        model: [
            {name: value for name, value in row.items() if not key_rotation.is_sealed(name)}
            for row in model.objects.order_by("pk").values()
        ]
        for model in models
    }


def empty_the_site():
    call_command("flush", interactive=False, verbosity=0)


@pytest.fixture
def backup(make_job, run_job, tmp_path):
    member("editor")
    run_job(make_job(name="orders", tables=[APPEND], schedule="0 3 * * *"))
    make_job(name="raw", raw_json=stream_job(password="hunter2"), after=["orders"])
    command("backup", tmp_path / "backup.gz")
    return tmp_path / "backup.gz"


def test_a_restore_gives_everything_back_under_the_new_sites_key(backup, settings, client):
    before = everything(settings)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert b"hunter2" not in gzip.decompress(backup.read_bytes())
    with pytest.raises(CommandError, match="exists already"):
        command("backup", backup)
    with pytest.raises(CommandError, match="has jobs or datasources already"):
        command("restore", backup)
    empty_the_site()
    settings.ENCRYPTION_KEY = "the new site's key"
    command("restore", backup, "--resume")
    assert everything(settings) == before
    assert Job.objects.get(name="raw").raw_secrets == {"1": "hunter2"}
    assert client.post("/sign-in/", {"username": "editor", "password": PASSWORD}).status_code == 302


def test_an_old_backup_starts_nothing_and_doubles_no_row(backup, run_job, shop, warehouse):
    backup.unlink()
    actions.queue_run(Job.objects.get(name="orders"), {}, Trigger.API)
    command("backup", backup)
    shop.execute("insert into orders values (4, 'cup', null)")
    run_job(Job.objects.get(name="orders"))
    empty_the_site()
    assert "Schedules paused: 1" in command("restore", backup)
    job = Job.objects.get(name="orders")
    assert (job.schedule.paused, Run.objects.filter(status="queued").count()) == (True, 0)
    assert run_job(job).status == "succeeded"
    assert systems.rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize("into", ["table", "folder"])
def test_a_backup_from_before_an_appends_first_run_doubles_no_row(
    make_job, run_job, warehouse, file_root, into
):
    warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
    (file_root / "out").mkdir()
    target = warehouse if into == "table" else systems.Folder(file_root / "out")
    job = make_job(target=target, tables=[APPEND])
    command("backup", file_root / "backup.gz")
    assert run_job(job).rows_written == 3
    empty_the_site()
    command("restore", file_root / "backup.gz")
    job = Job.objects.get()
    assert "would be doubled" in run_job(job).cause
    reset_mark(job.tables.get(), "3")
    assert run_job(job).status == "unchanged"


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_restored_job_does_not_append_its_windows_again(make_job, run_job, file_root, mode):
    table = {"source_table": "orders", "mode": mode, "where": "id > ${start_id}"}
    job = make_job(tables=[table], id_query="select max(id) from orders")
    command("backup", file_root / "backup.gz")
    run_job(job)
    empty_the_site()
    command("restore", file_root / "backup.gz")
    job = Job.objects.get()
    if mode == "append":
        assert "restored from a backup" in run_job(job).cause
        reset_window(job, last_id=3)
    assert run_job(job).status == ("unchanged" if mode == "append" else "succeeded")


def test_a_damaged_backup_restores_nothing(backup):
    whole = backup.read_bytes()
    text = gzip.decompress(whole)
    empty_the_site()
    for content, words in [
        (whole[:-30], "damaged"),
        (whole[:-8] + bytes(8), "damaged"),
        (gzip.compress(text.removesuffix(b'"end"\n')), "damaged"),
        (b"jobs: {}", "no backup"),
        (gzip.compress(text.replace(b"0001_initial", b"0099_later")), "later release"),
    ]:
        backup.write_bytes(content)
        with pytest.raises(CommandError, match=words):
            command("restore", backup)
        assert not Job.objects.exists()


def test_a_backups_rows_go_through_the_migrations_that_came_after_it(
    backup, settings, tmp_path, monkeypatch
):
    later = shutil.copytree(ROOT / "import_export/migrations", tmp_path / "later_migrations")
    leaf = max(path.stem for path in later.glob("0*.py"))
    (later / "9999_later.py").write_text(f"""
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = [("moving", "{leaf}")]
    operations = [migrations.RunSQL("UPDATE jobs_job SET description = 'migrated'", "")]
""")
    monkeypatch.syspath_prepend(tmp_path)
    settings.MIGRATION_MODULES = {"moving": later.name}
    empty_the_site()
    try:
        command("restore", backup)
    finally:
        command("migrate", "moving", leaf)
    assert set(Job.objects.values_list("description", flat=True)) == {"migrated"}


def test_a_site_moves_from_sqlite_to_postgresql(
    backup, postgresql, tmp_path, file_root, shop, warehouse
):
    exported = command("export")
    shop.execute("insert into orders values (4, 'cup', null)")
    script = """
from io import StringIO
from django.core.management import call_command
from runs.queue import claims
from runs import actions
from runs.execution.dispatch import execute
call_command("restore", %r, "--resume", stdout=StringIO())
call_command("export")
call_command("backup", %r, stdout=StringIO())
assert Job.objects.get(name="raw").raw_secrets == {"1": "hunter2"}
actions.queue_run(Job.objects.get(name="orders"), {}, "api")
execute(claims.claim("test"))
"""
    again = tmp_path / "again.gz"
    with Site(tmp_path / "home", database=postgresql, SYNCDECK_FILE_ROOTS=file_root) as site:
        moved = site.manage("shell", "-v0", "-c", script % (str(backup), str(again)))
    assert moved.stdout == exported
    assert systems.rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (4,)]
    assert postgresql.execute("select status, rows_written from runs_run order by id")[:2] == [
        ("succeeded", 3),
        ("succeeded", 1),
    ]
    empty_the_site()
    command("restore", again, "--resume")
    assert command("export") == exported


@pytest.fixture
def restart(settings, tmp_path):
    """Read the keys from their files, as a new process would."""
    settings.ENCRYPTION_KEY_FILE = tmp_path / "encryption.key"
    settings.OLD_ENCRYPTION_KEY_FILE = tmp_path / "encryption.key.old"

    def read():
        settings.ENCRYPTION_KEY = private_key(settings.ENCRYPTION_KEY_FILE)
        settings.OLD_ENCRYPTION_KEY = saved_key(settings.OLD_ENCRYPTION_KEY_FILE)
        return settings.ENCRYPTION_KEY

    read()
    return read


def secrets():
    return [each.objects.get().raw_secrets["1"] for each in (Job, JobVersion)]


def test_a_rotation_that_is_cut_short_loses_nothing_and_can_be_finished(
    restart, make_job, settings, monkeypatch
):
    make_job(raw_json=stream_job(password="hunter2"))
    old_key = restart()
    with monkeypatch.context() as patch:
        patch.setattr(key_rotation, "reencrypted", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            command("rotate_key")
    new_key = restart()
    assert secrets() == ["hunter2"] * 2
    assert "new key: 2" in command("rotate_key")
    assert (restart(), settings.OLD_ENCRYPTION_KEY, secrets()) == (new_key, "", ["hunter2"] * 2)
    settings.ENCRYPTION_KEY = old_key
    assert key_rotation.unreadable().total() == 2


def test_a_key_in_the_environment_is_rotated_while_the_site_runs(restart, make_job, settings):
    Worker.objects.create(name="busy")
    with pytest.raises(CommandError, match="Stop Syncdeck first"):
        command("rotate_key")
    settings.ENCRYPTION_KEY = "first"
    make_job(raw_json=stream_job(password="hunter2"))
    stray = Datasource.objects.create(name="stray", kind="sqlite", sealed_secrets="of a lost key")
    with pytest.raises(CommandError, match="SYNCDECK_OLD_ENCRYPTION_KEY"):
        command("rotate_key")
    settings.ENCRYPTION_KEY, settings.OLD_ENCRYPTION_KEY = "second", "first"
    with pytest.raises(CommandError, match=r"new key: 2\. Neither key opens the others: 1 in data"):
        command("rotate_key")
    settings.OLD_ENCRYPTION_KEY = ""
    assert secrets() == ["hunter2"] * 2
    assert Datasource.objects.get().sealed_secrets == stray.sealed_secrets


def test_a_mistyped_old_key_fails_the_rotation_and_the_right_one_is_kept(
    restart, make_job, settings
):
    make_job(raw_json=stream_job(password="hunter2"))
    settings.ENCRYPTION_KEY_FILE.replace(settings.OLD_ENCRYPTION_KEY_FILE)
    restart()
    settings.OLD_ENCRYPTION_KEY = "mistyped"
    with pytest.raises(CommandError, match="Neither key opens the others: 1 in jobs"):
        command("rotate_key")
    restart()
    assert "needed no more" in command("rotate_key")
    restart()
    assert secrets() == ["hunter2"] * 2


def test_a_backup_does_not_claim_a_key_that_is_lost(transactional_db, make_job, settings, tmp_path):
    make_job(raw_json=stream_job(password="hunter2"))
    settings.ENCRYPTION_KEY = "made when the file was lost"
    with pytest.raises(CommandError, match="lacks the key to some of its secrets: 1 in jobs"):
        command("backup", tmp_path / "backup.gz")
    assert (tmp_path / "backup.gz").exists()
