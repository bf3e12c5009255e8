"""What a person sees of a run on real DataX that is stopped, rejects rows or fails."""

import json
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, press
from tests.support import jobs, systems


@pytest.fixture
def run_on_datax(datax_home, visit, make_site, postgresql):
    """Saves a job and presses Run. Gives the run's page."""
    site = make_site(datax_home=str(datax_home))
    site.up()
    site.add_datasource("shop", postgresql)
    page = visit(site.url, site.password)

    def run(name, **job):
        if "raw_json" not in job:
            table = {"source_table": "people", "target_table": "copy"}
            job |= {"source": "shop", "target": "shop", "tables": [table]}
        site.api("POST", "jobs/", {"name": name, "engine": "datax", **job})
        follow(page, "Jobs")
        follow(page, name)
        press(page, "Run")
        return page

    return run


def test_stop_ends_datax_and_leaves_the_target(run_on_datax, postgresql):
    postgresql.execute(
        "create table people as select generate_series(1, 100000) id",
        "create table copy as select 0 id",
    )
    page = run_on_datax("slow", rows_per_second=200)
    expect(page.locator("#rows-read")).not_to_have_text("0")
    ours = psutil.Process().children(recursive=True)
    [java] = [each for each in ours if "com.alibaba.datax.core.Engine" in each.cmdline()]
    press(page, "Stop")
    expect(page.locator("#status")).to_contain_text("Stopped")
    assert not java.is_running()
    assert systems.rows_of(postgresql, "copy") == [(0,)]
    tables = postgresql.execute("select tablename from pg_tables where schemaname = 'public'")
    assert sorted(tables) == [("copy",), ("people",)]
    expect(page.locator("main")).not_to_contain_text("not known")


def test_rows_that_datax_rejects_are_listed_and_downloaded(run_on_datax, postgresql):
    postgresql.execute(
        "create table people (id int, name text)",
        "insert into people values (1, 'Li'), (2, '欧阳<b>'), (3, 'Wu')",
        "create table copy (id int, name varchar(2))",
    )
    ends = jobs.reader(postgresql, "people"), jobs.writer(postgresql, "copy")
    for name, job in {
        "built": {"error_limit": 1},
        "raw": {"raw_json": json.dumps(jobs.job(*ends, errors=1))},
    }.items():
        page = run_on_datax(name, **job)
        expect(page.locator("#status")).to_contain_text("Rows rejected")
        expect(page.locator("#rows-written")).to_have_text("2")
        expect(page.locator("#rejects")).to_contain_text("欧阳<b>")
        with page.expect_download() as download:
            follow(page, "Download CSV")
        assert "欧阳<b>" in Path(download.value.path()).read_text()
        assert "欧阳" not in page.inner_text("#log")


def test_the_cause_of_a_failure_on_datax_is_one_sentence(run_on_datax, postgresql):
    postgresql.execute(
        "create table people as select 1 id, '欧阳' as name", "create table copy (id int, name int)"
    )
    people, copy = jobs.reader(postgresql, "people"), jobs.writer(postgresql, "copy")
    causes = {
        "error limit": jobs.job(people, copy, errors=0),
        "nowhere": jobs.job(jobs.reader(postgresql, query=["select * from nowhere"]), copy),
        "oddwriter": jobs.job(people, {"name": "oddwriter", "parameter": {}}),
    }
    for number, (words, job) in enumerate(causes.items()):
        page = run_on_datax(f"job {number}", raw_json=json.dumps(job))
        expect(page.locator("#status")).to_contain_text("Failed")
        cause = page.locator("#run .notice").first.inner_text()
        assert words in cause
        assert not any(each in cause for each in ("com.alibaba", "欧阳", "s3cr3t"))
