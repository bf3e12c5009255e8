"""A cure's button shows its statement, and asks before it runs."""

from playwright.sync_api import expect


def test_a_cure_asks_first_and_its_finding_goes(page, make_job, warehouse):
    warehouse.execute("create table orders (id integer, item text, updated_at datetime)")
    page.goto(make_job().get_absolute_url())
    indexes, asked = "select count(*) from pragma_index_list('orders')", []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Add the key").click()
    assert "CREATE UNIQUE INDEX `orders_id_key` ON `orders` (`id`);" in asked[0]
    assert warehouse.execute(indexes) == [(0,)]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Add the key").click()
    expect(page.get_by_text("The target was altered")).to_be_visible()
    expect(page.locator("#findings")).to_have_count(0)
    assert warehouse.execute(indexes) == [(1,)]
