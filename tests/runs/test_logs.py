"""A log's limits, and how long runs are kept."""

import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from jobs.models import Job
from runs.history.logs import LONGEST_LINE, LogWriter, log_length, read_log
from runs.history.retention import purge
from runs.models import LogChunk, RejectedRow, Run, TableRun
from runs.process.launch import launch
from tests.support.dashboard import log_of
from tests.support.datax_jobs import stream_job


@pytest.fixture
def run(make_stream):
    return Run.objects.create(job=make_stream())


def test_a_log_is_read_back_from_any_place(run):
    log, lines = LogWriter(run), [f"行 {number} \0" for number in range(20_000)]
    for line in lines:
        log.write(line)
    log.store()
    text = "\n".join(lines).replace("\0", "\ufffd") + "\n"
    assert (log_of(run), log_length(run)) == (text, len(text))
    assert read_log(run, 63_990, 64_100) == (text[63_990:64_100], 64_100)


def test_a_full_log_keeps_its_head_and_each_steps_tail(run, settings):
    settings.MAX_LOG_MIB = 0.2
    log = LogWriter(run)
    for step in "ab":
        for number in range(50_000):
            log.relay(f"{step} line {number}")
        log.end_relay()
    log.store()
    text = log_of(run)
    assert len(text) <= 0.2 * (1 << 20)
    assert text.startswith("a line 0\n")
    assert "\na line 49999\n" in text
    assert text.endswith("\nb line 49999\n")
    assert text.count("lines are left out here") == 2


def test_a_huge_line_is_cut_and_shows_no_half_of_a_secret(run):
    log = LogWriter(run)
    log.learn_secrets(["t0p-s3cret"])
    program = f"print('x' * {LONGEST_LINE - 5} + 't0p-s3cret' + 'y' * 20_000_000); print('next')"
    listener = SimpleNamespace(on_line=log.relay, keep_going=lambda: True)
    assert launch([sys.executable, "-c", program], {}, listener, builtin=False) == 0
    log.store()
    assert log_of(run).endswith("x***** [cut after 100000 characters]\nnext\n")


@pytest.mark.django_db(transaction=True)
def test_a_log_outlasts_a_disk_that_is_full_for_a_while(run):
    log, lines = LogWriter(run), [f"{number:03}" * 20_000 for number in range(300)]
    with connection.cursor() as cursor:
        # SQLite's own way to say that there is no more room. It lasts as long as the connection.
        cursor.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OperationalError, match="disk is full"):
        LogChunk.objects.create(run=run, start=0, end=0, text="x" * 50_000_000)
    for line in lines:
        log.write(line)
    log.store()
    assert log_of(run).split() == lines


def test_old_runs_go_and_quiet_ones_go_early(run, settings, make_stream):
    def add(status, **age):
        facts = {"queued_at": timezone.now() - timedelta(**age), "quiet": status == "unchanged"}
        return Run.objects.create(job=run.job, status=status, **facts)

    kept = [run, add("queued", days=99), add("failed", days=29), add("unchanged", minutes=5)]
    kept += [add("succeeded", minutes=62), add("succeeded", days=99)]
    Job.objects.update(last_run_id=kept[-1].pk)
    Run.objects.create(job=make_stream(), status="unchanged", queued_at=kept[-1].queued_at)
    TableRun.objects.bulk_create(
        TableRun(run=kept[-2], status=status) for status in ("unchanged", "succeeded")
    )
    add("unchanged", hours=2)
    old = add("failed", days=31)
    RejectedRow.objects.create(table=TableRun.objects.create(run=old))
    LogChunk.objects.create(run=old, start=0, end=1, text="x")
    settings.RETENTION_DAYS = 0
    purge()
    assert list(Run.objects.order_by("pk")) == [*kept, old]
    settings.RETENTION_DAYS = 30
    purge()
    assert list(Run.objects.order_by("pk")) == kept
    assert TableRun.objects.get().status == "succeeded"
    assert not LogChunk.objects.exists()


def test_datax_keeps_no_log_of_its_own(make_job, run_job, settings, datax_home):
    settings.DATAX_HOME = str(datax_home)
    job = make_job(raw_json=stream_job(note="only-in-our-log"), engine="datax")
    run = run_job(job)
    assert "only-in-our-log" in log_of(run)
    kept = [
        path
        for path in datax_home.glob("log/*/*")
        if path.stat().st_mtime > run.queued_at.timestamp()
    ]
    assert not any(b"only-in-our-log" in path.read_bytes() for path in kept)
