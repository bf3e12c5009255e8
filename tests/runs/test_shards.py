"""Patterns that are kept, tables that are merged, and jobs that read several sources."""

from datetime import datetime

import pytest
import yaml

from datasources.models import Datasource
from engine.errors import SyncError
from jobs.clones import clone
from jobs.usage import table_usage
from runs import actions
from runs.models import Status, Trigger
from runs.queue.claims import claim
from teams.models import Project
from tests.runs.test_schema_changes import green, kinds
from tests.support import systems
from tests.support.dashboard import edit
from tests.support.people import client_of, command, member
from tests.support.systems import rows_of

MERGED = {"pattern": "orders_*", "target": "orders"}
ORDERS = {"source_table": "orders_1", "target_table": "orders", "mode": "mirror"}
LOADED_AT = [{"origin": "loaded_at", "target": "_loaded_at"}]


def shard(database, name, *ids):
    database.execute(
        f"create table {name} (id integer primary key, item text not null, stamp integer)",
        *(f"insert into {name} values ({id_}, 'pen', {id_})" for id_ in ids),
    )


@pytest.fixture
def east(file_root):
    shard(database := systems.SqliteFile(file_root / "east.db"), "orders_1", 1, 2)
    return database


@pytest.fixture
def west(file_root):
    shard(database := systems.SqliteFile(file_root / "west.db"), "orders_1", 1)
    return database


@pytest.fixture
def of_both(make_job, make_datasource, east, west, warehouse):
    names = [make_datasource(east, "east").name, make_datasource(west, "west").name]
    return lambda *tables: edit(
        make_job(east, warehouse, ["orders_1"]), source=names, tables=[*tables]
    )


def keys(target):
    return sorted(target.execute("select _source, id from orders"))


@pytest.mark.parametrize("target", ["warehouse", "postgresql", "mariadb"])
def test_each_shard_has_its_own_rows_deletes_and_columns(east, target, make_job, run_job, request):
    target = request.getfixturevalue(target)
    east.execute(
        "create table orders_2 (id integer primary key, source text, stamp integer)",
        "insert into orders_2 values (1, 'web', 1)",
    )
    job = make_job(east, target, [MERGED | {"cursor": "stamp", "key": ["id"]}])
    assert green(run_job(job)).tables.count() == 2
    assert sorted(target.execute("select _source, id, item, source from orders")) == [
        ("orders_1", 1, "pen", None),
        ("orders_1", 2, "pen", None),
        ("orders_2", 1, None, "web"),
    ]
    east.execute("delete from orders_1 where id = 1")
    shard(east, "orders_3", 1)
    assert green(run_job(job)).rows_deleted == 1
    assert keys(target) == [("orders_1", 2), ("orders_2", 1), ("orders_3", 1)]
    assert run_job(job).status == Status.UNCHANGED


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_shards_keep_their_own_watermarks_in_other_modes(east, warehouse, make_job, run_job, mode):
    shard(east, "orders_2", 1)
    entry = MERGED | {"mode": mode, "cursor": "id", "columns": LOADED_AT}
    green(run_job(job := make_job(east, warehouse, [entry])))
    east.execute("insert into orders_2 values (2, 'ink', 2)")
    assert green(run_job(job)).rows_written == 1
    assert run_job(job).status == Status.UNCHANGED
    assert len(keys(warehouse)) == 4
    assert warehouse.execute("select count(distinct _loaded_at) from orders") == [(2,)]


def test_tables_join_a_pattern_and_vanish_from_it(east, make_job, run_job, api):
    job = make_job(east, east, [{"pattern": "*", "target_prefix": "ods_", "mode": "mirror"}])
    green(run_job(job))
    shard(east, "fresh", 5)
    east.execute("drop table orders_1")
    for _ in range(2):
        assert [each.name for each in green(run_job(job)).tables.all()] == ["fresh → ods_fresh"]
    assert kinds() == ["table_joined", "table_vanished"]
    assert (len(rows_of(east, "ods_fresh")), len(rows_of(east, "ods_orders_1"))) == (1, 2)
    [entry] = api.get(f"/api/jobs/{job.pk}/").json()["tables"]
    gone, fresh = entry["members"]
    assert (entry["pattern"], gone["paused"]["remedy"], fresh["paused"]) == ("*", "forget", None)
    assert "Its source has vanished" in api.get(f"/jobs/{job.pk}/").text
    api.post(f"/api/jobs/{job.pk}/tables/{gone['id']}/resolve/", {"remedy": "forget"})
    shown = api.get(f"/api/jobs/{job.pk}/").json()
    assert [each["id"] for each in shown["tables"][0]["members"]] == [fresh["id"]]
    assert api.put(f"/api/jobs/{job.pk}/", shown).json()["version"] == shown["version"]


def test_a_table_does_not_join_if_its_target_is_anothers(east, west, warehouse, make_job, run_job):
    job = make_job(east, warehouse, [{"pattern": "*", "mode": "mirror"}])
    make_job(west, warehouse, [{"source_table": "orders_1", "target_table": "taken"}])
    for name in ("taken", "filled"):
        shard(east, name, 1)
    shard(warehouse, "filled", 7)
    for _ in range(2):
        assert green(run_job(job)).tables.count() == 1
    assert (kinds(), rows_of(warehouse, "filled", "id")) == (["table_refused"] * 2, [(7,)])


def test_a_renamed_source_keeps_its_rows_even_through_an_export(
    of_both, warehouse, run_job, tmp_path
):
    green(run_job(job := of_both(ORDERS)))
    before = keys(warehouse)
    assert before == [("east/orders_1", 1), ("east/orders_1", 2), ("west/orders_1", 1)]
    Datasource.objects.filter(name="west").update(name="asia")
    (file := tmp_path / "jobs.yaml").write_text(command("export"))
    entry = yaml.safe_load(file.read_text())["jobs"][job.name]
    assert (entry["source"], entry["source_labels"]) == (["east", "asia"], {"asia": "west"})
    assert entry["tables"] == [{"source": "orders_1", "target": "orders", "mode": "mirror"}]
    actions.delete_job(job)
    command("apply", file)
    job = type(job).objects.get()
    assert (green(run_job(job)).rows_written, keys(warehouse)) == (0, before)
    command("apply", file)
    assert type(job).objects.get().version == job.version


def test_a_second_source_leaves_the_shards_of_the_first_as_they_are(
    east, west, warehouse, make_job, make_datasource, run_job
):
    green(run_job(job := make_job(east, warehouse, [MERGED | {"mode": "upsert"}])))
    edit(job, source=[make_datasource(west, "west").name, job.source.name])
    green(run_job(job))
    assert keys(warehouse) == [("orders_1", 1), ("orders_1", 2), ("west/orders_1", 1)]
    assert [each.shard for each in clone(job).spec.tables] == ["west/orders_1", "orders_1"]


def test_a_source_that_is_down_fails_only_its_own_shards(of_both, east, warehouse, run_job):
    job = of_both(MERGED)
    east.path.unlink()
    run = run_job(job)
    assert [each.status for each in run.tables.all()] == [Status.FAILED, Status.SUCCEEDED]
    assert (keys(warehouse), kinds()) == ([("west/orders_1", 1)], [])


def test_a_further_source_counts_as_one_in_use(of_both, west, make_job, api):
    job, further = of_both(ORDERS), Datasource.objects.get(name="west")
    with pytest.raises(SyncError, match=job.name):
        further.delete()
    assert [each.source for each in table_usage(further, "").values()] == [{job.pk: job.name}]
    [listed] = api.get("/api/jobs/?source=west").json()["results"]
    assert listed["source"] == ["east", "west"]
    Datasource.objects.filter(name="west").update(max_runs=1)
    for first, second in ((job, other := make_job(west, tables=["orders_1"])), (other, job)):
        for each in (first, second):
            actions.queue_run(each, {}, Trigger.API)
        assert (claim("one").job, claim("two")) == (first, None)
        actions.Run.objects.all().delete()
    Datasource.objects.filter(name="west").update(project=Project.objects.create(name="asia"))
    editor = client_of(member("editor"))
    assert editor.patch(f"/api/jobs/{job.pk}/", {"description": "x"}).status_code == 403


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({"mode": "replace"}, "rows of the other shards"),
        ({"target_prefix": "x"}, "Name one target"),
        ({"columns": [{"source": "id", "target": "_source"}]}, "itself fills _source"),
        ({"columns": LOADED_AT, "key": ["_loaded_at"]}, "cannot be part of the key"),
    ],
)
def test_what_shards_cannot_be_is_refused_on_their_entry(east, make_job, api, more, told):
    shard(east, "orders_2")
    job = make_job(east, tables=["orders_1"])
    answer = api.patch(f"/api/jobs/{job.pk}/", {"tables": [MERGED | more]})
    assert answer.status_code == 400
    assert (len(answer.json()["tables"]), told in answer.text) == (1, True)


@pytest.mark.parametrize("target", ["postgresql", "mariadb"])
def test_a_row_keeps_its_load_time_until_it_changes(
    postgresql, target, engine, make_job, run_job, request
):
    shard(postgresql, "orders_1", 1, 2)
    target = request.getfixturevalue(target)
    job = make_job(postgresql, target, [MERGED | {"columns": LOADED_AT}], engine=engine)
    green(run_job(job))
    before = rows_of(target, "orders", "id, _loaded_at")
    postgresql.execute("update orders_1 set item = 'ink' where id = 2")
    assert green(run_job(job)).rows_updated == 1
    first, second = rows_of(target, "orders", "id, _loaded_at")
    assert isinstance(first[1], datetime)
    assert (first, second[1] > first[1]) == (before[0], True)


def test_each_shard_is_compared_and_repaired_by_its_own_source(of_both, warehouse, run_job, work):
    green(run_job(job := of_both(MERGED | {"columns": LOADED_AT})))
    before = keys(warehouse)
    warehouse.execute(
        "update orders set _loaded_at = null",
        "update orders set id = 2 where _source = 'west/orders_1'",
    )
    for repair, verdict in ((True, "repaired"), (False, "equal")):
        actions.queue_comparison(job, Trigger.API, repair=repair)
        [run] = work()
        assert [each.verdict for each in green(run).tables.all()] == ["equal", verdict]
    assert keys(warehouse) == before


def test_a_source_that_was_added_by_mistake_can_be_taken_out(
    east, west, make_job, make_datasource, run_job
):
    green(run_job(job := make_job(east, tables=[ORDERS])))
    first = job.source.name
    assert (
        "lacks the column _source"
        in run_job(edit(job, source=[first, make_datasource(west).name])).cause
    )
    assert green(run_job(edit(job, source=first))).rows_written == 0
