"""An edit in the builder changes only what the user changed."""

import random
import re

import pytest

from jobs.models import Job
from jobs.serializers.entries import current_settings
from tests.pages.forms import Form
from tests.support.systems import Folder, rows_of

MASK = {"name": "dx_replace", "arguments": ["1", "2", "#"]}
CHOSEN = {
    "source_table": "orders",
    "target_table": "sales",
    "mode": "upsert",
    "cursor": "updated_at",
    "split_key": "id",
    "columns": [
        {"source": "item", "transforms": [MASK]},
        {"source": "id", "target": "order_id"},
        {"source": "updated_at", "target": ""},
        {"origin": "constant", "source": "shop", "target": "origin"},
    ],
}


def edit(client, job, query=""):
    return Form(client, f"/jobs/{job.pk}/edit/{query}")


def saved_settings():
    return current_settings(Job.objects.get())


def columns():
    return [(each["source"], each["target"]) for each in saved_settings()["tables"][0]["columns"]]


@pytest.mark.parametrize("passing", ["", "orde", "order"])
def test_retyping_the_source_table_leaves_the_same_job(signed_in, make_job, shop, passing):
    shop.execute('create table "order" (code text primary key, item text)')
    job = make_job(tables=[CHOSEN])
    before, form = saved_settings(), edit(signed_in, job)
    form.fill({"t-source_table": passing}).fill({"t-source_table": "orders"}).save()
    assert saved_settings() == before


def test_an_unticked_column_stays_out_while_the_targets_name_is_typed(start, warehouse):
    warehouse.execute("create table order_ (id integer)")
    form = start().fill({"c1-copy": None})
    form.fill({"t-target_table": "order_"}).fill({"t-target_table": "order_log"}).save()
    assert columns() == [("id", "id"), ("item", ""), ("updated_at", "updated_at")]


@pytest.mark.parametrize("end", ["source", "target"])
def test_a_schema_outlasts_a_switch_of_datasource(
    signed_in, make_job, make_datasource, postgresql, shop, end
):
    postgresql.execute("create schema sales", "create table sales.orders (id int primary key)")
    table = {"source_table": "orders", "target_table": "copy"}
    table |= {"source_schema": "sales", "target_schema": "sales"}
    job = make_job(postgresql, postgresql, [table])
    other, before = make_datasource(shop), saved_settings()
    form = edit(signed_in, job).fill({end: other.name})
    assert form.values[f"t-{end}_schema"] == ""
    form.fill({end: job.source.name}).save()
    assert saved_settings() == before


def test_renaming_the_key_column_into_a_new_table_keeps_the_upsert(start, run_job, warehouse):
    # With a parameter, no mirror is suggested.
    start().fill({"c0-target": "order_id", "t-where": "updated_at < '${date}'"}).save()
    job = Job.objects.get()
    assert [run_job(job).status for _twice in range(2)] == ["succeeded"] * 2
    assert (job.tables.get().spec.mode, len(rows_of(warehouse, "orders"))) == ("upsert", 3)


def test_a_schedule_and_a_parameter_outlast_their_controls(signed_in, make_job):
    where = "item <> '${item}' and '${day}' <> '${token}'"
    job = make_job(
        tables=[{"source_table": "orders", "where": where}],
        schedule={"cron": "30 5 * * *", "time_zone": "Asia/Tokyo", "catch_up": "all"},
        parameters={"item": "pot", "token": "s3cr3t"},
        variables={"day": {"offset": "-2d"}},
    )
    before, form = saved_settings(), edit(signed_in, job)
    form.fill({"t-where": "", "when-preset": ""}).fill({"description": ""})
    form.fill({"t-where": where, "when-preset": "daily"}).save()
    assert (saved_settings(), Job.objects.get().parameters["token"]) == (before, "s3cr3t")


def test_a_typed_secret_is_not_sent_back_once_its_parameter_has_gone(start):
    form = start().fill({"t-where": "item = '${password}'"})
    assert "s3cr3t" not in form.fill({"p-password": "s3cr3t", "t-where": ""}).html


@pytest.fixture
def grown(make_job, run_job, shop):
    """A job that has run, and whose source has gained a column since."""
    names = ("id", "item", "updated_at")
    table = {"source_table": "orders", "mode": "upsert"}
    job = make_job(tables=[table | {"columns": [{"source": name} for name in names]}])
    run_job(job)
    shop.execute("alter table orders add column phone text default '13812345678'")
    return job


def follow(client, job, words):
    page = client.get(job.get_absolute_url()).text
    return Form(client, re.search(f'href="([^"#]*)[^"]*">{words}', page)[1].replace("&amp;", "&"))


@pytest.mark.parametrize("way", ["option", "link"])
@pytest.mark.parametrize("is_masked", [False, True])
def test_a_new_source_column_arrives(signed_in, grown, run_job, warehouse, way, is_masked):
    if way == "option":
        form = edit(signed_in, grown).fill({"add_new_columns": "on"})
    else:
        run_job(grown)
        form = follow(signed_in, grown, "Map them")
    form.send("mask-phone:3" if is_masked else "").send("check")
    assert not form.faults
    form.save()
    assert run_job(Job.objects.get()).status == "succeeded"
    phone = "138****5678" if is_masked else "13812345678"
    assert rows_of(warehouse, "orders", "phone") == [(phone,)] * 3


def test_a_new_source_column_arrives_in_a_folder_of_files(signed_in, make_job, run_job, file_root):
    (path := file_root / "exports").mkdir()
    table = {"source_table": "orders", "target_table": "orders.csv", "mode": "replace"}
    job = make_job(target=Folder(path), tables=[table | {"columns": [{"source": "id"}]}])
    run_job(job)
    follow(signed_in, job, "Map them").save()
    assert run_job(Job.objects.get()).status == "succeeded"
    (written,) = path.rglob("*.csv")
    assert "kettle" in written.read_text()


def test_it_arrives_too_if_the_option_is_ticked_as_the_job_is_saved(
    signed_in, grown, run_job, warehouse
):
    edit(signed_in, grown).save({"add_new_columns": "on"})
    run_job(Job.objects.get())
    assert rows_of(warehouse, "orders", "phone") == [("13812345678",)] * 3


@pytest.mark.parametrize("is_in_target", [False, True])
def test_another_edit_neither_maps_a_new_column_nor_leaves_it_out(
    signed_in, grown, run_job, warehouse, is_in_target
):
    run_job(grown)
    if is_in_target:
        warehouse.execute("alter table orders add column phone text")
    before = columns()
    edit(signed_in, grown).save({"description": "Nightly"})
    assert (columns(), grown.tables.get().new_columns) == (before, ["phone"])
    follow(signed_in, grown, "Leave them out").save()
    assert (columns(), grown.tables.get().new_columns) == ([*before, ("phone", "")], [])


def test_a_target_column_that_was_dropped_is_not_taken_for_a_new_one(
    signed_in, grown, run_job, warehouse
):
    edit(signed_in, grown).save({"add_new_columns": "on"})
    run_job(Job.objects.get())
    warehouse.execute("alter table orders rename column phone to mobile")
    assert "phone" in run_job(Job.objects.get()).cause


@pytest.mark.parametrize(
    ("action", "typed", "words"),
    [
        ("remove-transform:0:0", {}, "orders: The column item loses its mask"),
        ("", {"t-cursor": ""}, "orders: The cursor updated_at is dropped"),
        ("", {"t-mode": "replace"}, "orders: The cursor updated_at is dropped"),
        ("", {"t-source_table": "other"}, "orders: The column item loses its mask"),
    ],
)
def test_a_save_that_drops_a_mask_or_a_cursor_says_so_first(
    signed_in, make_job, shop, action, typed, words
):
    shop.execute("create table other (id integer primary key, updated_at datetime)")
    form = edit(signed_in, make_job(tables=[CHOSEN])).send(action, typed)
    for _twice in range(2):
        assert (form.send("save").response.status_code, Job.objects.get().version) == (200, 1)
    assert words in form.text
    form.send(re.search('value="(save:[^"]*)">Save anyway', form.html)[1])
    assert Job.objects.get().version == 2


def test_leaving_a_masked_column_out_needs_no_warning(signed_in, make_job):
    edit(signed_in, make_job(tables=[CHOSEN])).save({"c0-copy": None})


def _choose_at_random(form, dice):
    index = dice.randrange(3)
    name, value = dice.choice(
        [
            (f"c{index}-copy", None if f"c{index}-copy" in form.values else "on"),
            (f"c{index}-target", f"name{dice.randrange(1000)}"),
            ("t-mode", dice.choice(["append", "upsert", "replace"])),
            ("t-cursor", dice.choice(["", "id", "updated_at"])),
            ("t-split_key", dice.choice(["", "updated_at"])),
            ("name", f"job {dice.randrange(1000)}"),
            (f"mask-phone:{index}", ""),
            ("add-constant", ""),
        ]
    )
    return form.fill({name: value}) if name in form.names else form.send(name)


@pytest.mark.parametrize("seed", range(12))
def test_no_run_of_edits_that_ends_on_the_same_source_and_target_loses_a_choice(
    signed_in, start, make_job, make_datasource, shop, warehouse, seed
):
    shop.execute('create table "order" (item text, code text primary key)')
    warehouse.execute(
        'create table "order" (ID integer primary key, note text)', "create table sale (item text)"
    )
    dice = random.Random(seed)
    datasources = [make_datasource(each).name for each in (shop, warehouse)]
    form = edit(signed_in, make_job(tables=[CHOSEN])) if seed % 2 else start()
    detours = {
        "source": ["", *datasources],
        "target": ["", *datasources],
        "t-source_table": ["", "orde", "order", "sale"],
        "t-target_table": ["", "sal", "sale", "order"],
        "t-reads": ["query"],
        "t-query": ["select", "select item, 1 as n from orders"],
    }
    for _round in range(2):
        for _edit in range(4):
            _choose_at_random(form, dice)
        before, moved = dict(form.values), {}
        for _edit in range(5):
            name = dice.choice([name for name in detours if name in form.names])
            moved.setdefault(name, before[name])
            form.fill({name: dice.choice(detours[name])})
        # Without both datasources, the table's controls are not drawn.
        for name in sorted(moved, key=lambda name: name.startswith("t-")):
            form.fill({name: moved[name]})
        unstable = {"state": "", "csrfmiddlewaretoken": ""}
        assert form.values | unstable == before | unstable
