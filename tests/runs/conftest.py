import threading

import pytest
from django.db import connection

from runs.models import Status
from runs.queue.claims import claim
from runs.queue.completion import finish
from tests.support.dashboard import stream_json


@pytest.fixture
def make_stream(make_job):
    def make(value="x", rows=1, per_second=None, **fields):
        return make_job(raw_json=stream_json(value, rows, per_second), **fields)

    return make


@pytest.fixture
def end_next(db):
    """Claim the next run and end it so, with no subprocess. Gives the run, or None."""

    def end(status=Status.SUCCEEDED, **facts):
        if run := claim("test"):
            finish(run, status, **facts)
        return run

    return end


@pytest.fixture
def work_aside(work):
    """Start `work` in a thread. Gives a function that waits for the runs that it did."""
    threads, done = [], []

    def do():
        try:
            done.extend(work(forked=False))
        finally:
            connection.close()

    def join():
        for thread in threads:
            thread.join(90)
            assert not thread.is_alive()
        return done

    def start():
        threads.append(threading.Thread(target=do, daemon=True))
        threads[-1].start()
        return join

    yield start
    join()


@pytest.fixture
def keyless_target(warehouse):
    """With a key, rows that came twice would fail the run and not show."""
    warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
