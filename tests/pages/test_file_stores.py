"""Browsing and building on the systems that take no SQL."""

import pytest

from jobs.models import Job
from tests.pages.forms import text_of
from tests.support import systems


@pytest.mark.parametrize("kind", ["s3", "sftp"])
def test_a_remote_file_is_browsed_and_loaded_into_a_table(
    request, kind, signed_in, make_datasource, start, warehouse, run_job
):
    store = request.getfixturevalue(kind)
    store.put("cities.csv", "id,name\n1,杭州\n".encode())
    page = signed_in.get(make_datasource(store).get_absolute_url(), {"table": "cities.csv"})
    assert "1 杭州" in text_of(page)
    form = start(store, table="cities.csv")
    assert form.values["t-target_table"] == "cities"
    assert 'id="t-where-field" class="" hidden' in form.html
    form.save()
    assert run_job(Job.objects.get()).status == "succeeded"
    assert systems.rows_of(warehouse, "cities", "name") == [("杭州",)]


def test_a_partitioned_hive_target_is_named_with_the_runs_date(start, hive, run_job):
    hive.execute("create table orders (id bigint) partitioned by (dt string) stored as orc")
    form = start(target=hive)
    assert form.values["t-target_table"] == "orders/dt=${date}"
    form.save()
    assert run_job(Job.objects.get(), {"date": "2025-01-31"}).status == "succeeded"
    assert hive.execute("select dt, count(*) from orders group by dt") == [("2025-01-31", 3)]


def test_an_export_to_a_folder_is_a_csv_file_that_a_second_run_does_not_double(
    start, file_root, run_job
):
    (file_root / "out").mkdir()
    folder = systems.Folder(file_root / "out")
    start(target=folder).save()
    run_job(Job.objects.get()), run_job(Job.objects.get())
    [file] = (each for each in folder.path.iterdir() if not each.name.startswith("."))
    assert (file.suffix, len(file.read_text().splitlines())) == (".csv", 4)
    # Files that are there already may be another job's.
    assert start(target=folder).values["t-mode"] == "append"


def test_a_search_that_finds_no_table_says_so(signed_in, make_datasource, shop):
    page = signed_in.get(make_datasource(shop).get_absolute_url(), {"q": "absent"})
    assert ("No table matches." in page.text, "Ready to be" in page.text) == (True, False)
