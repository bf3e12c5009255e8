import threading

import pytest
from django.db import connection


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
