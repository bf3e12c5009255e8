"""Patterns, further sources and load times in the builder."""

from jobs.models import Job
from jobs.serializers.entries import current_settings, to_entry
from tests.pages.forms import Form
from tests.runs.test_shards import LOADED_AT, shard
from tests.support import systems


def entries():
    return to_entry(current_settings(Job.objects.get()), {})["tables"]


def test_a_new_mirror_lists_no_columns_even_with_a_load_time(start):
    form = start().send("add-load-time")
    assert "`_loaded_at` TIMESTAMPTZ" in form.text
    form.save()
    [entry] = entries()
    assert (entry["mode"], entry["columns"]) == ("mirror", LOADED_AT)


def test_the_picker_keeps_a_pattern_less_what_is_unticked(start, shop, signed_in):
    for name in ("orders_1", "orders_2"):
        shard(shop, name)
    form = start(table="").send("pick").fill({"pick-pattern": "orders_*", "pick-keep": "on"})
    form.send("add-picked", {"tick-orders_2": None})
    assert "It matches 1 table: orders_1" in form.text
    form.save()
    assert entries() == [{"pattern": "orders_*", "exclude": "orders_2", "mode": "mirror"}]
    job = Job.objects.get()
    Form(signed_in, f"/jobs/{job.pk}/edit/?table={job.tables.get().pk}").save()
    assert Job.objects.get().version == job.version


def test_a_pattern_of_several_sources_is_merged_and_edited(
    start, shop, file_root, make_datasource, signed_in
):
    shard(other := systems.SqliteFile(file_root / "other.db"), "orders_9")
    name = make_datasource(other, "other").name
    form = start().send("add-source").fill({"source-0": name, "t-reads": "pattern"})
    form.fill({"t-pattern": "orders*", "t-target_table": "merged"})
    assert "PRIMARY KEY (`_source`, `id`)" in form.text
    form.send("mask-phone:1").save()
    job = Job.objects.get()
    assert [each.shard for each in job.spec.tables] == [f"{job.source}/orders", "other/orders_9"]
    form = Form(signed_in, f"/jobs/{job.pk}/edit/")
    form.send("remove-transform:1:0").send("save")
    assert "loses its mask" in form.text
    Form(signed_in, f"/jobs/{job.pk}/edit/").save({"source-0": ""})
    assert [each.shard for each in Job.objects.get().spec.tables] == ["orders"]
