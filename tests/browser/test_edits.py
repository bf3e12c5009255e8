"""An edit changes only what the user changed, however they type it."""

import pytest
from playwright.sync_api import expect

from jobs.models import Job
from tests.browser.steps import field, follow, press, save_job, start_job
from tests.pages.test_builder_choices import CHOSEN, columns, saved_settings
from tests.support.systems import rows_of


def settle(page, act):
    """Do something, and wait until the form has been drawn for it."""
    with page.expect_response(lambda response: response.request.method == "POST"):
        act()
    expect(page.locator("#builder")).not_to_have_attribute("aria-busy", "true")


def type_slowly(page, label, *keys):
    field(page, label).focus()
    page.keyboard.press("End")
    for key in keys:
        settle(page, lambda key=key: page.keyboard.press(key))


@pytest.fixture
def new_job(page, make_datasource, shop, warehouse):
    start_job(page, make_datasource(shop).name, make_datasource(warehouse).name)
    field(page, "Source table").fill("orders")
    expect(page.locator("#ddl")).to_be_visible()


def test_backspace_in_the_source_table_and_the_same_letter_leave_the_same_job(page, make_job, shop):
    shop.execute('create table "order" (code text primary key)')
    job = make_job(tables=[CHOSEN])
    before = saved_settings()
    page.goto(f"/jobs/{job.pk}/edit/")
    type_slowly(page, "Source table", "Backspace")
    expect(field(page, "Copy code")).to_be_checked()
    type_slowly(page, "Source table", "Backspace", "r", "s")
    save_job(page)
    assert saved_settings() == before


@pytest.mark.usefixtures("new_job")
def test_an_unticked_column_and_the_mode_outlast_the_typing_of_names(page, warehouse):
    warehouse.execute("create table orders_ (id integer)")
    settle(page, field(page, "Copy item").uncheck)
    type_slowly(page, "Target table", "_", "2")
    type_slowly(page, "Target of id", "Backspace", "Backspace", "n", "o")
    save_job(page)
    assert columns() == [("id", "no"), ("item", ""), ("updated_at", "updated_at")]
    assert Job.objects.get().tables.get().spec.mode == "mirror"


def test_a_switch_of_the_source_and_back_keeps_the_schema(
    page, make_job, make_datasource, postgresql, shop
):
    postgresql.execute(
        "create schema sales",
        *(f"create table {schema}.orders (id int)" for schema in ("public", "sales")),
    )
    job = make_job(postgresql, tables=[{"source_schema": "sales", "source_table": "orders"}])
    other, before = make_datasource(shop), saved_settings()
    page.goto(f"/jobs/{job.pk}/edit/")
    for name in (other.name, job.source.name):
        settle(page, lambda name=name: field(page, "Source").select_option(name))
    save_job(page)
    assert saved_settings() == before


def test_map_them_brings_a_new_column_to_the_target(page, make_job, run_job, warehouse):
    table = {"source_table": "orders", "mode": "upsert", "columns": [{"source": "id"}]}
    job = make_job(tables=[table])
    run_job(job)
    page.goto(job.get_absolute_url())
    follow(page, "Map them")
    expect(page.locator("#c1 .pill")).to_have_text("New")
    save_job(page)
    run_job(Job.objects.get())
    assert rows_of(warehouse, "orders", "id, item")[0] == (1, "kettle")


def test_a_save_that_drops_a_mask_waits_for_a_second_button(page, make_job):
    page.goto(f"/jobs/{make_job(tables=[CHOSEN]).pk}/edit/")
    settle(page, lambda: press(page, "Remove this transformer"))
    page.get_by_role("button", name="Save", exact=True).dblclick()
    expect(page.locator("#losses")).to_contain_text("The column item loses its mask")
    expect(page.locator("#losses")).to_be_in_viewport()
    assert Job.objects.get().version == 1
    press(page, "Save anyway")
    expect(page.get_by_role("status").filter(has_text="Saved")).to_be_visible()
    assert Job.objects.get().version == 2
