"""Incremental loads between tables of older and newer servers."""

import pytest

from runs.models import Status
from tests.support.live import fetch
from tests.support.releases import RELEASES
from tests.support.systems import rows_of
from tests.watermarks.support import ids


@pytest.mark.parametrize("name", RELEASES)
def test_each_row_arrives_once_though_it_commits_late(request, make_sync, name):
    database = request.getfixturevalue(name)
    database.execute(
        "create table src (id int primary key, at timestamp(6) null)",
        "insert into src values (1, '2024-01-01 09:00:00'), (2, '2024-01-01 10:00:00')",
    )
    sync = make_sync(database, database, "at", "append")
    sync()
    with database.connect() as slow:
        fetch(slow, "begin", "insert into src values (3, '2024-01-01 11:00:00')")
        database.execute("insert into src values (4, '2024-01-01 12:00:00')")
        sync()
        assert ids(database) == [1, 2, 4]
        fetch(slow, "commit")
    sync()
    assert (rows_of(database, "dst"), sync().status) == (rows_of(database, "src"), Status.UNCHANGED)
