"""Targets that keep no receipts of their own: folders and Hive."""

import pytest

from runs.models import Status
from tests.support.systems import Folder
from tests.watermarks.support import refusing
from watermarks.marks import reset_mark

ORDERS = {"source_table": "orders", "cursor": "id"}


@pytest.fixture
def folder(file_root):
    (file_root / "out").mkdir()
    return Folder(file_root / "out")


def drain(folder):
    files = list(folder.path.glob("orders*"))
    for file in files:
        file.unlink()
    return len(files)


def test_a_folder_can_be_drained(shop, folder, make_job, run_job):
    job = make_job(shop, folder, [ORDERS])
    run_job(job)
    assert (drain(folder), run_job(job).status) == (1, Status.UNCHANGED)
    shop.execute("insert into orders (id) values (4)")
    assert (run_job(job).rows_written, drain(folder)) == (1, 1)


@pytest.mark.parametrize("is_drained", [False, True])
def test_a_file_that_is_published_in_a_crash_is_not_written_again(
    shop, folder, make_job, run_job, is_drained
):
    job = make_job(shop, folder, [ORDERS])
    with refusing("increments_loadrecord", "outcome = 'published'"):
        assert run_job(job).status == Status.FAILED
    if is_drained:
        assert drain(folder) == 1
        assert "reset the watermark to 3." in run_job(job).cause
        reset_mark(job.tables.get(), "3")
    assert (run_job(job).status, drain(folder)) == (Status.UNCHANGED, not is_drained)


def test_a_hive_table_that_is_dropped_gets_every_row_again(shop, hive, make_job, run_job):
    hive.execute("create table orders (id bigint) stored as orc")
    job = make_job(shop, hive, [ORDERS])
    run_job(job)
    assert run_job(job).status == Status.UNCHANGED
    hive.execute("drop table orders")
    assert run_job(job).rows_written == 3
    assert hive.execute("select count(*) from orders") == [(3,)]
