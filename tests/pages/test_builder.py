import gzip
import json
from operator import attrgetter

import pytest

from jobs.builder.draft import Draft
from jobs.models import Job
from jobs.serializers.entries import current_settings
from teams.models import Project
from tests.pages.forms import Form, text_of
from tests.support import dashboard, jobs, systems


def edit(client, job):
    return Form(client, f"/jobs/{job.pk}/edit/")


STAMP = (
    "create trigger stamp after update on orders"
    " begin update orders set updated_at = current_timestamp where id = new.id; end"
)


def test_a_table_with_a_key_is_suggested_as_a_mirror_into_a_new_table(start, shop):
    shop.execute(STAMP)
    form = start()
    suggested = {name: form.values[f"t-{name}"] for name in ("target_table", "mode", "split_key")}
    assert suggested == {"target_table": "orders", "mode": "mirror", "split_key": "id"}
    assert form.values["name"] == "orders to sqlite-2"
    assert "CREATE TABLE" in form.text
    assert "updated_at (suggested)" in form.text


def test_a_chosen_mode_and_name_outlive_the_suggestions(start):
    form = start().fill({"t-mode": "append", "name": "mine"}).fill({"t-target_table": "other"})
    assert (form.values["t-mode"], form.values["name"]) == ("append", "mine")


def test_columns_match_by_name_and_never_by_position(start, warehouse):
    warehouse.execute("create table ORDERS (UpdatedAt datetime, extra text, ID integer)")
    warehouse.execute("insert into ORDERS (ID) values (9)")
    form = start()
    assert form.values["t-target_table"] == "ORDERS"
    assert [form.values[f"c{index}-target"] for index in range(3)] == ["ID", "", "UpdatedAt"]
    assert form.values["t-mode"] == "append"
    assert "Target columns that get no value: extra" in form.text


def test_renamed_dropped_constant_computed_and_masked_columns_arrive(start, warehouse, run_job):
    form = start().fill({"c0-target": "order id", "c2-copy": None})
    form.send("add-constant").fill({"c3-source": "it's <b>", "c3-target": "来源"})
    form.send("add-expression").fill({"c4-source": "id * 10", "c4-target": "tens"})
    form.send("add-transform:1").fill({"c1-t0": "dx_replace"}).send("")
    form.fill({"c1-t0-0": "1", "c1-t0-1": "2", "c1-t0-2": "#"})
    form.save({"t-where": "id < 3"})
    assert run_job(Job.objects.get()).status == "succeeded"
    assert systems.rows_of(warehouse, "orders", '"order id", item, 来源, tens || ""') == [
        (1, "k#tle", "it's <b>", "10"),
        (2, "茶#", "it's <b>", "20"),
    ]


def test_a_querys_columns_are_discovered(start, warehouse, run_job):
    query = "select a.id, b.item as next_item from orders a join orders b on b.id = a.id + 1"
    form = start(table="").fill({"t-reads": "query", "t-query": query, "t-target_table": "pairs"})
    assert form.values["c1-target"] == "next_item"
    form.save()
    run_job(Job.objects.get())
    assert systems.rows_of(warehouse, "pairs") == [(1, "茶壶"), (2, None)]


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("t-source_table", "ordres", "ordres"),
        ("t-where", "colour = 1", "colour"),
        ("channels", "many", "integer"),
        ("timeout", "-1", "greater"),
        ("alert_emails", "me@", "me@"),
    ],
)
def test_an_error_sits_beside_its_field_and_keeps_what_was_typed(start, name, typed, words):
    form = start().fill({name: typed})
    form = form if form.fault_of(name) else form.send("save")
    assert words in form.fault_of(name)
    assert form.values[name] == typed


def test_saving_an_empty_form_says_what_is_missing(start, signed_in):
    start()
    assert Form(signed_in, "/jobs/new/").send("save").fault_of("name")
    assert "Choose a table" in start(table="").send("save").fault_of("t-source_table")
    assert not Job.objects.exists()


def test_a_refused_save_opens_the_table_at_fault(start):
    form = start().send("add-table").send("open-table:0").send("save")
    assert form.values["t-source_table"] == ""
    assert "Choose a table" in form.fault_of("t-source_table")
    form.send("remove-table:1").save()


def test_check_reports_without_saving(start, warehouse):
    warehouse.execute("create table orders (id integer, must text not null)")
    form = start().fill({"t-mode": "upsert"}).send("check")
    assert "needs a value for must" in form.text
    assert "An upsert needs a primary or unique key" in form.text
    assert not Job.objects.exists()


def test_the_builtin_engine_is_preselected_with_the_reason(start, settings, postgresql):
    settings.DATAX_HOME = "/datax"
    postgresql.execute("create table plain (id int)", "create table odd (id int, token uuid)")
    assert start(postgresql, postgresql, "plain").values["engine"] == "datax"
    form = start(postgresql, postgresql, "odd")
    assert form.values["engine"] == "builtin"
    assert "in the column token (uuid)" in form.text
    form.save()
    assert Job.objects.get().engine == "builtin"


def test_a_file_that_datax_would_alter_says_so_even_where_there_is_no_datax(start, postgresql):
    postgresql.execute("create table fine (at timestamp(6))")
    form = start(postgresql, postgresql, "fine").fill({"t-mode": "replace"})
    assert "on DataX by itself" in form.text


def test_the_download_has_no_secret_and_runs_as_it_is(start, postgresql, engine, settings):
    postgresql.execute(
        'create table "order" (id int, "名 字" text)',
        "insert into \"order\" values (1, '茶')",
        'create table order_copy (like "order")',
    )
    form = start(postgresql, postgresql, "order").fill({"t-mode": "append"})
    assert "s3cr3t" not in form.html
    text = form.send("download").response.getvalue().decode()
    password = json.dumps(postgresql.settings["password"])[1:-1]
    assert "s3cr3t" not in text
    for end in ("source", "target"):
        text = text.replace(f"${{{end}_password}}", password)
    assert jobs.run(json.loads(text), datax_home=settings.DATAX_HOME or None).code == 0
    assert systems.rows_of(postgresql, "order_copy") == [(1, "茶")]


def test_many_tables_by_pattern_and_by_tick(start, shop, warehouse):
    for name in ("ods_order_notes", "ods_orders"):
        warehouse.execute(f"create table {name} as select 1 as id, 1 as n")
    shop.execute(STAMP)
    shop.execute(*(f"create table {name} (n int)" for name in ("order_notes", "orders_old", "z")))
    form = start(table="").send("pick").fill({"pick-pattern": "order", "pick-exclude": "*_old"})
    assert {name for name in form.values if name.startswith("tick-")} == {
        "tick-orders",
        "tick-order_notes",
    }
    form.send("add-picked", {"pick-target_prefix": "ods_", "pick-suggest_cursors": "on"})
    form.send("pick").send("add-picked")
    assert form.faults == ["Tick at least one table."]
    assert "tick-orders" not in form.names
    form.save({"tick-z": "on"})
    saved = map(
        attrgetter("target_table", "mode", "cursor", "split_key"), Job.objects.get().spec.tables
    )
    assert list(saved) == [
        ("ods_order_notes", "replace", "", ""),
        ("ods_orders", "upsert", "updated_at", "id"),
        ("z", "mirror", "", ""),
    ]
    assert [each.max_shrink for each in Job.objects.get().spec.tables] == [0.5, None, None]


def test_picked_files_whose_names_differ_after_a_dot_get_a_table_each(start, file_root):
    (folder := file_root / "in").mkdir()
    for name in ("sales.2024-01.csv", "sales.2024-02.csv.gz", "stock.dat"):
        data = b"id\n1\n"
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    start(systems.Folder(folder), table="").send("pick").send("tick-all").save()
    targets = Job.objects.get().tables.values_list("target_table", flat=True)
    assert list(targets) == ["sales_2024-01", "sales_2024-02", "stock"]


def test_picked_tables_never_replace_themselves(start, shop):
    form = start(shop, shop, "").send("pick").send("tick-all").send("save")
    assert "its own target" in form.faults[0]
    assert not Job.objects.exists()


def test_of_many_tables_the_page_holds_fifty_and_finds_the_rest(start, shop):
    shop.execute("begin", *(f"create table t{n:03} (id int)" for n in range(150)), "commit")
    form = start(table="").send("pick").fill({"pick-pattern": "t*"}).send("add-picked")
    assert form.html.count('value="open-table:') == 50
    assert form.fill({"find-table": "T149"}).html.count('value="open-table:') == 1
    assert form.send("open-table:149").values["t-source_table"] == "t149"
    form.fill({"find-table": "t0"}).send("remove-found").save()
    assert Job.objects.get().tables.first().source_table == "t100"


@pytest.mark.parametrize(
    ("preset", "typed", "cron"),
    [
        ("minutes", {"when-every": "15"}, "*/15 * * * *"),
        ("hourly", {"when-minute": "7"}, "7 * * * *"),
        ("weekly", {"when-weekday": "6", "when-at": "03:30"}, "30 3 * * 0"),
        ("cron", {"when-cron": "0 0 1 ? * 6#3"}, "0 0 1 ? * 6#3"),
    ],
)
def test_a_schedule_is_previewed_saved_and_shown_again(start, signed_in, preset, typed, cron):
    form = start().fill({"when-preset": preset}).fill(typed | {"when-time_zone": "Asia/Shanghai"})
    assert form.html.count("<li><time") == 5
    form.save()
    job = Job.objects.get()
    assert (job.schedule.cron, job.schedule.time_zone) == (cron, "Asia/Shanghai")
    assert (typed | {"when-preset": preset}).items() <= edit(signed_in, job).values.items()


def test_a_bad_schedule_and_a_cycle_are_refused_beside_their_fields(signed_in, make_job):
    first = make_job()
    second = make_job(after=[first.name])
    form = edit(signed_in, first).fill({"when-preset": "cron"}).fill({"when-cron": "61 * * * *"})
    assert "minute" in form.fault_of("when-cron")
    form.send("save", {"when-preset": "", "after-0": second.name})
    assert "cycle" in form.fault_of("after-0")


def test_a_parameter_is_a_default_or_a_date(start):
    form = start().fill({"t-where": "item = '${item}' and updated_at < '${day}'"})
    form.fill({"p-item": "kettle", "v-day": "date"})
    form.fill({"offset-day": "-1d", "format-day": "'the year' yyyy"})
    assert "Now: the year 20" in form.text
    form.save()
    job = Job.objects.get()
    assert job.parameters == {"item": "kettle"}
    assert job.spec.variables == {
        "day": {"value": "date", "offset": "-1d", "format": "'the year' yyyy"}
    }


def test_opening_and_saving_changes_nothing(signed_in, make_job):
    signed_in.cookies["syncdeck_zone"] = "Asia/Kolkata"
    where = "updated_at >= '${start_time}' and id > ${least} and '${day}' > ''"
    tables = [
        {"source_table": "orders", "where": where, "cursor": "id", "look_back": 0},
        {"query": "select 1 as n", "target_table": "ones", "mode": "replace"},
    ]
    job = make_job(
        tables=tables,
        after=[make_job().name],
        schedule={"cron": "@every 7m", "paused": True, "catch_up": "all"},
        parameters={"least": "0"},
        variables={"day": {"offset": "-2d"}},
        first_start_time="2024-05-06T07:08:09Z",
        **{"retries": 0, "stall_limit": None, "allow_empty": True, "time_format": "yyyy-MM-dd"},
    )
    before = current_settings(Job.objects.get(pk=job.pk))
    edit(signed_in, job).send("open-table:1").save()
    job = Job.objects.get(pk=job.pk)
    assert current_settings(job) == before
    assert job.schedule.paused


def test_a_second_editor_is_told_before_saving_over_the_first(signed_in, make_job):
    job = make_job()
    first, second = edit(signed_in, job), edit(signed_in, job)
    first.save({"description": "first"})
    second.send("save", {"description": "second"})
    assert "while you were editing" in second.faults[0]
    assert Job.objects.get().description == "first"
    second.save()
    assert Job.objects.get().description == "second"


def test_a_new_job_starts_from_its_projects_defaults(start):
    defaults = {"channels": 4, "timeout": 60, "schedule": "@every 7m"}
    Project.objects.create(name="sales", job_defaults=defaults)
    form = start().fill({"timeout": "5"}).fill({"project": "sales"})
    assert [form.values[name] for name in ("channels", "timeout", "when-every")] == ["4", "5", "7"]
    form.save()
    assert Job.objects.get().project.name == "sales"


def test_a_clone_opens_in_the_editor(signed_in, make_job):
    job = make_job(name="orders")
    assert "orders copy" in text_of(signed_in.post(f"/jobs/{job.pk}/clone/", follow=True))
    assert Job.objects.get(name="orders copy").tables.count() == 1


def test_a_name_that_is_taken_during_the_check_is_refused(start, make_job, during_check):
    form = start()
    during_check(lambda: make_job(name="mine"))
    form.send("save", {"name": "mine"})
    assert "already exists" in form.faults[0]
    form.save({"name": "other"})
    assert Job.objects.count() == 2


def test_a_job_opens_though_an_edit_has_just_taken_out_a_table(make_job):
    job = make_job(tables=[{"source_table": "orders"}, {"source_table": "late"}])
    dashboard.edit(Job.objects.get(), tables=[{"source_table": "orders"}])
    assert [each["source_table"] for each in Draft.start(job, {}).tables] == ["orders", "late"]


def test_a_space_after_a_typed_name_does_not_reach_the_new_table(start, run_job, warehouse):
    start().fill({"c1-target": "name "}).save()
    run_job(Job.objects.get())
    assert ("name",) in warehouse.execute("select name from pragma_table_info('orders')")


def test_a_table_whose_name_looks_like_a_parameter_is_picked(start, shop, warehouse, run_job):
    shop.execute('create table "price_${usd}" as select * from orders')
    start(table="price_${usd}").save()
    assert run_job(Job.objects.get()).rows_written == 3
    assert len(systems.rows_of(warehouse, '"price_${usd}"')) == 3
