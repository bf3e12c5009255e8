"""Column names that are too long for the target stay apart, and are found again by each run."""

import pytest

from runs.models import Status
from tests.support.dashboard import log_of
from tests.support.systems import insert, rows_of


@pytest.mark.parametrize(
    ("name", "start"), [("postgresql", "a" * 63), ("postgresql", "金" * 30), ("mariadb", "A" * 64)]
)
def test_names_that_start_alike_both_arrive(request, shop, make_job, run_job, name, start):
    target = request.getfixturevalue(name)
    shop.execute(f"create table wide (id integer primary key, {start}1 text, {start}2 text)")
    job = make_job(target=target, tables=["wide"], add_new_columns=False)
    for row in [(1, "a", "b"), (2, "c", "d")]:
        insert(shop, "wide", [row])
        run = run_job(job)
        assert run.status == Status.SUCCEEDED, log_of(run)
        assert rows_of(target, "wide") == rows_of(shop, "wide")


def test_a_new_column_with_a_long_name_is_added_once(shop, postgresql, make_job, run_job):
    job = make_job(target=postgresql, add_new_columns=True)
    for ending in "123":
        shop.execute(f"alter table orders add {'a' * 63}{ending} text default '{ending}'")
        run = run_job(job)
        assert run.status == Status.SUCCEEDED, log_of(run)
    assert rows_of(postgresql, "orders")[0][3:] == ("1", "2", "3")
