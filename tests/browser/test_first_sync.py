"""The newcomer's path, through `manage.py up`, a Celery worker and the engine's own process."""

from datetime import datetime
from decimal import Decimal

from playwright.sync_api import expect

from tests.browser.steps import (
    add_datasource,
    field,
    follow,
    press,
    run_to_success,
    save_job,
    start_job,
)
from tests.support import systems
from tests.support.servers import PASSWORD

_ORDERS = [
    (number, note, "13812345678", Decimal(number) / 4, datetime(2025, 3, 9, 2, 30, number % 60))
    for number, note in enumerate(["茶壶 🍵", "", None, "tab\tand\nline", "O'Brien \\ \""] * 60, 1)
]


def test_from_mariadb_to_postgresql_on_redis(
    visit, make_site, mariadb, postgresql, engine, settings
):
    mariadb.execute(
        "create table `order` (id int primary key, `备注 note` varchar(40), phone varchar(20),"
        " total decimal(10, 2), PlacedAt datetime)"
    )
    systems.insert(mariadb, "`order`", _ORDERS)
    site = make_site(shared=True, datax_home=settings.DATAX_HOME)
    site.up()
    page = visit(site.url, site.password)
    add_datasource(page, "shop", mariadb)
    add_datasource(page, "warehouse", postgresql)

    start_job(page, "shop", "warehouse")
    field(page, "Source table").fill("order")
    field(page, "Target of PlacedAt").fill("placed_at")
    press(page, "Mask phone as a phone number")
    expect(page.locator("#preview")).to_contain_text("mask_phone")
    page.get_by_role("radio", name="Upsert").check()
    expect(page.locator("#preview")).to_contain_text("dx_groovy")
    expect(page.locator("#ddl")).to_contain_text('"placed_at" timestamp')
    assert "s3cr3t" in PASSWORD
    assert "s3cr3t" not in page.content()
    save_job(page)

    run_to_success(page)
    expect(page.locator("#rows-written")).to_have_text("300")
    expect(page.locator("#figures")).to_contain_text("DataX" if engine == "datax" else "Built-in")
    expect(page.locator("#log")).to_contain_text("300 rows written")
    assert ("JobContainer" in page.inner_text("#log")) == (engine == "datax")
    copied = systems.rows_of(postgresql, '"order"', 'id, "备注 note", phone, total, placed_at')
    assert copied == [(*row[:2], "138****5678", *row[3:]) for row in _ORDERS]

    follow(page, "Runs")
    line = page.get_by_role("row").filter(has_text="order to warehouse")
    expect(line).to_contain_text("Succeeded")
    expect(line).to_contain_text("300")


def test_the_demo_runs_with_no_server(visit, make_site):
    site = make_site()
    site.up("--demo")
    page = visit(site.url, site.password)
    follow(page, "Jobs")
    follow(page, "demo")
    run_to_success(page)
    expect(page.locator("#rows-written")).to_have_text("5,200")
    shop, warehouse = (
        systems.SqliteFile(site.files / "demo" / f"{name}.sqlite3")
        for name in ("shop", "warehouse")
    )
    for table in ("customers", "orders"):
        assert systems.rows_of(warehouse, table) == systems.rows_of(shop, table)
    with page.expect_download() as download:
        follow(page, "Download log")
    assert "5000 rows written" in download.value.path().read_text()

    follow(page, "Jobs")
    follow(page, "demo-compare")
    press(page, "Compare")
    expect(page.get_by_role("cell", name="3990")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Repair")
    expect(page.get_by_text("Repaired").first).to_be_visible()
    assert systems.rows_of(warehouse, "products") == systems.rows_of(shop, "products")
