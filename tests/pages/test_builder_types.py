"""The builder's part in a new table: types, comments, and what is left out."""

import pytest

from jobs.models import Job
from tests.pages.forms import Form, text_of
from tests.support.dashboard import log_of
from tests.support.systems import Folder, rows_of

# Each column's name and its cells.
CELLS = {
    "whole": ("1", "-20", ""),
    "price": ("1.50", "20.00", "-0.25"),
    "day": ("2024-01-31", "", "2024-02-29"),
    "moment": ("2024-01-31 10:00:00", "2024-02-01 00:00:00", ""),
    "padded": ("1", "2", "0010"),
    "power": ("1", "2", "1e5"),
    "signed": ("+1", "2", "3"),
    "long": ("1", "2", "12345678901234567890"),
    "places": ("1.50", "1.5", "2.25"),
    "zero": ("-0", "1", "2"),
    "spaced": ("1", "2 ", "3"),
    "quoted": ("1", '""', "3"),
    "no_day": ("2024-01-31", "2023-02-29", ""),
    "nothing": ("", "", ""),
}


@pytest.fixture
def inbox(file_root):
    (file_root / "inbox").mkdir()
    return Folder(file_root / "inbox")


def write(inbox, *lines):
    (inbox.path / "in.csv").write_text("".join(f"{line}\n" for line in lines))


def types_in(form, count):
    return [form.values[f"c{number}-type"] for number in range(count)]


@pytest.mark.parametrize(
    ("goal", "types"),
    [
        ("postgresql", ["bigint", "numeric(18,2)", "date", "timestamp(0)"]),
        ("mariadb", ["bigint", "decimal(18,2)", "date", "datetime(0)"]),
        ("warehouse", ["INTEGER", "", "DATE", "DATETIME"]),
    ],
)
def test_a_files_suggested_types_give_every_value_back(request, start, inbox, run_job, goal, types):
    rows = list(zip(*CELLS.values(), strict=True))
    write(inbox, ",".join(CELLS), *map(",".join, rows))
    form = start(inbox, target := request.getfixturevalue(goal), "in.csv")
    assert types_in(form, len(CELLS)) == types + [""] * (len(CELLS) - len(types))
    form.save({"t-target_table": "copied"})
    assert (run := run_job(Job.objects.get())).status == "succeeded", log_of(run)
    shown = {None: "", "": '""'}
    copied = {tuple(shown.get(v, str(v)) for v in row) for row in rows_of(target, "copied")}
    assert copied == set(rows)


@pytest.mark.parametrize("engine", ["builtin", "datax"])
def test_a_later_row_that_would_be_respelt_is_rejected(
    request, settings, start, inbox, postgresql, run_job, engine
):
    if engine == "datax":
        settings.DATAX_HOME = request.getfixturevalue("datax_home")
    write(inbox, "code,price,free", "1,1.50,1")
    form = start(inbox, postgresql, "in.csv").fill({"t-target_table": "copied"})
    form.fill({"c2-as-written": None, "engine": engine, "error_limit": "9"}).save()
    write(inbox, "code,price,free", "0010,1.50,1", "2,1.5,1", "1e3,1.50,1", "4,2.50,+007")
    run = run_job(Job.objects.get())
    assert (run.status, run.rows_rejected) == ("with_rejects", 3), log_of(run)
    assert rows_of(postgresql, "copied", "code, price::text, free") == [(4, "2.50", 7)]


def test_an_erased_type_stays_erased_and_a_saved_table_gets_no_suggestion(start, inbox, signed_in):
    write(inbox, "a,b", "1,2")
    start(inbox, table="in.csv").fill({"c0-type": ""}).fill({}).save()
    job = Job.objects.get()
    [table] = job.spec.tables
    assert [(c.type, c.as_written) for c in table.columns] == [("", False), ("INTEGER", True)]
    form = Form(signed_in, f"/jobs/{job.pk}/edit/")
    assert types_in(form, 2) == ["", "INTEGER"]
    form.save()
    assert Job.objects.get().spec.tables == (table,)


def test_a_typed_type_reaches_the_table_and_a_wrong_one_is_named(start):
    form = start().fill({"c1-type": "varchar(9)"})
    assert "`item` VARCHAR(9)" in form.text
    assert "The target has no type txet." in form.fill({"c1-type": "txet"}).text
    assert "Give only a type" in form.send("save", {"c1-type": "text); drop table x; --"}).text
    assert not Job.objects.exists()


def test_comments_and_omissions_show_as_text(start, postgresql, signed_in, make_datasource):
    postgresql.execute(
        "create table orders (id int constraint small check (id < 9))",
        "create index on orders (id)",
        "comment on table orders is 'All <b>orders'",
        "comment on column orders.id is 'Its <i>number'",
    )
    form = start(postgresql)
    page = signed_in.get(f"/datasources/{make_datasource(postgresql).pk}/?table=orders")
    for text in (form.text, text_of(page)):
        assert "All <b>orders" in text
        assert "Its <i>number" in text
    assert "CREATE INDEX `orders_id_idx`" in form.text
    assert "check constraints: small" in form.text
