"""A double click asks for one run, wherever its second click lands."""

import pytest
from playwright.sync_api import expect

from runs import lifecycle
from runs.models import Run
from tests.browser.steps import field

# The second click comes while the first is answered, or once the next page is there.
pytestmark = pytest.mark.parametrize("gap", [20, 300])


def double_click(page, name, gap):
    button = page.get_by_role("button", name=name, exact=True)
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(gap)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/jobs/{job.pk}/", "Run"),
        ("/jobs/{job.pk}/tables/{table.pk}/", "Run this table"),
        ("/jobs/", "Run orders"),
    ],
)
def test_a_double_click_on_run_queues_one_run_and_does_not_stop_it(
    page, make_job, address, name, gap
):
    job = make_job(name="orders")
    page.goto(address.format(job=job, table=job.tables.get()))
    double_click(page, name, gap)
    expect(page.locator("#status")).to_be_visible()
    assert list(Run.objects.values_list("status", flat=True)) == ["queued"]


def test_so_does_one_on_run_again(page, make_job, gap):
    run = Run.objects.create(job=make_job(), trigger="page", status="succeeded")
    page.goto(run.get_absolute_url())
    double_click(page, "Run again", gap)
    expect(page).not_to_have_url(run.get_absolute_url())
    assert list(Run.objects.exclude(pk=run.pk).values_list("status", flat=True)) == ["queued"]


def test_so_does_one_on_run_the_ticked_jobs(page, make_job, gap):
    make_job()
    page.goto("/jobs/")
    field(page, "Tick all on this page").check()
    double_click(page, "Run the ticked jobs", gap)
    expect(page.get_by_text("Queued 1 of 1 jobs.").first).to_be_visible()
    assert Run.objects.count() == 1


def test_a_double_click_on_stop_does_not_run_it_again(page, make_job, gap):
    page.goto(lifecycle.queue_run(make_job(), {}, "page").get_absolute_url())
    double_click(page, "Stop", gap)
    expect(page.locator("#again")).to_be_visible()
    assert list(Run.objects.values_list("status", flat=True)) == ["stopped"]
