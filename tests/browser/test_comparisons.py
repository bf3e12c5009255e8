"""From a damaged copy to a verified one, by the buttons on the pages."""

from playwright.sync_api import expect

from tests.browser.steps import follow, press
from tests.browser.test_every_page import faults_of


def test_a_difference_is_shown_and_repaired(page, make_job, run_job, work, warehouse):
    run_job(job := make_job(tables=[{"source_table": "orders", "mode": "mirror"}]))
    warehouse.execute(
        "update orders set item = 'kettle ' where id = 1", "insert into orders (id) values (9)"
    )
    page.on("dialog", lambda dialog: dialog.accept())

    def start(button, outcome):
        press(page, button)
        expect(page.locator("#status")).to_contain_text("Queued")
        work()
        expect(page.locator("#status")).to_contain_text(outcome)

    page.goto(job.get_absolute_url())
    start("Compare", "Different")
    expect(page.locator("#differences mark")).to_have_text(["kettle", "kettle·"])
    assert faults_of(page) == []
    start("Repair", "Repaired")
    follow(page, job.name)
    start("Compare", "Equal")
    follow(page, job.name)
    expect(page.locator("#verified")).to_contain_text("Verified equal at")
