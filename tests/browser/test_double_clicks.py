"""A double click asks for one run, wherever its second click lands."""

import pytest
from playwright.sync_api import expect

from runs.models import Run
from teams.models import Token
from tests.browser.steps import field, follow, press


def click(page, count):
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def double_click(page, name):
    """The second click comes while the first is being answered."""
    page.get_by_role("button", name=name, exact=True).hover()
    click(page, 1)
    page.wait_for_timeout(20)
    click(page, 2)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/jobs/{job.pk}/", "Run"),
        ("/jobs/{job.pk}/tables/{table.pk}/", "Run this table"),
        ("/jobs/", "Run orders"),
    ],
)
def test_a_double_click_on_run_queues_one_run(page, make_job, address, name):
    job = make_job(name="orders")
    page.goto(address.format(job=job, table=job.tables.get()))
    double_click(page, name)
    expect(page.locator("#status")).to_be_visible()
    assert list(Run.objects.values_list("status", flat=True)) == ["queued"]


def test_so_does_one_on_run_again(page, make_job):
    run = Run.objects.create(job=make_job(), trigger="page", status="succeeded")
    page.goto(run.get_absolute_url())
    double_click(page, "Run again")
    expect(page).not_to_have_url(run.get_absolute_url())
    assert list(Run.objects.exclude(pk=run.pk).values_list("status", flat=True)) == ["queued"]


def test_so_does_one_on_run_the_ticked_jobs(page, make_job):
    make_job()
    page.goto("/jobs/")
    field(page, "Tick all on this page").check()
    double_click(page, "Run the ticked jobs")
    expect(page.get_by_text("Queued 1 of 1 jobs.").first).to_be_visible()
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("status", "first", "second"),
    [(None, "Run", "Stop"), ("succeeded", "Run again", "Stop"), ("queued", "Stop", "Run again")],
)
def test_the_second_click_does_not_press_the_next_pages_button(
    page, make_job, status, first, second
):
    job = make_job()
    shown = Run.objects.create(job=job, trigger="page", status=status) if status else job
    page.goto(shown.get_absolute_url())
    page.get_by_role("button", name=first, exact=True).hover()
    # With the page's animations held still, a slow machine does not make two clicks of one.
    tools = page.context.new_cdp_session(page)
    tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    with page.expect_navigation():
        click(page, 1)
    button = page.get_by_role("button", name=second, exact=True)
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.evaluate("addEventListener('submit', (event) => (event.preventDefault(), sent += 1))")
    page.evaluate("sent = 0")
    click(page, 2)
    assert page.evaluate("sent") == 0
    tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    button.click()
    assert page.evaluate("sent") == 1


def test_a_double_click_makes_one_token_and_shows_it_and_a_reload_makes_none(page):
    page.goto("/account/")
    field(page, "Name").fill("cron")
    double_click(page, "Make a token")
    secret = page.locator("#secret").inner_text()
    page.reload()
    expect(page.get_by_text("sent already")).to_be_visible()
    assert Token.objects.get().digest == Token.digest_of(secret)


def test_a_double_click_adds_a_user_once_and_a_delete_still_asks(page):
    page.goto("/users/new/")
    field(page, "User name").fill("mia")
    field(page, "Password").fill("a long enough password")
    double_click(page, "Save")
    expect(page.get_by_text("Saved mia.")).to_be_visible()
    follow(page, "mia")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "Delete")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text("Deleted mia.")).to_be_visible()
