"""Next month's file, as another person saves it."""

from datetime import date

import pytest

from tests.support.systems import Folder, rows_of


@pytest.mark.parametrize("names", [(), ("id", "day")], ids=["matched", "mapped"])
def test_a_header_in_other_letters_and_named_months_load(
    file_root, postgresql, make_job, run_job, names
):
    postgresql.execute("create table days (id int, day date)")
    columns = [{"source": name, "target": name} for name in names]
    table = {"source_table": "days.csv", "target_table": "days", "columns": columns}
    (file_root / "days.csv").write_text("id,day\n1,2026-02-14\n")
    job = make_job(Folder(file_root), postgresql, [table | {"mode": "replace"}])
    assert run_job(job).status == "succeeded"
    days = ["14 Mar 2026", "14-MAR-2026", '"March 14th, 2026"', "14 Mar. 2026 00:00"]
    (file_root / "days.csv").write_text("ID,Day\n" + "".join(f"2,{day}\n" for day in days))
    run = run_job(job)
    assert run.status == "succeeded", run.cause
    assert rows_of(postgresql, "days") == [(2, date(2026, 3, 14))] * 4
    assert not job.tables.get().new_columns
