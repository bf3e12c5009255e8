"""The watermarks of windows had a table of their own, whose rows must go on as they were."""

from datetime import UTC, datetime

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from common.migration_state import upgrade_database
from tests.support.systems import rows_of
from watermarks.models import Watermark

BY_ID = "id > ${start_id} and id <= ${end_id}"
NOON = datetime(2025, 1, 1, 12, 0, 0, 123456, tzinfo=UTC)


def test_each_doubt_is_kept(transactional_db, make_job, run_job, warehouse, api):
    names = ("sure", "arrived", "lost", "unknown", "restored")
    tables = [{"source_table": "orders", "target_table": name, "where": BY_ID} for name in names]
    job = make_job(tables=tables, id_query="select max(id) from orders")
    run_job(job)
    # Each watermark is put back to order 2, and some targets have order 3 all the same.
    warehouse.execute(
        *(f"delete from {name} where id = 3" for name in ("sure", "lost")),
        "insert into syncdeck_receipts values ('arrived', 'published')",
    )
    spans = Watermark.objects.first().state["spans"]
    Watermark.objects.all().delete()

    def cut_off(name):
        receipt = {"target": job.target_id, "table": [name, ""], "number": name, "committing": True}
        return {"time": None, "last_id": 3, "spans": spans, "receipt": name and receipt}

    doubts = [{}, cut_off("arrived"), cut_off("lost"), cut_off(None), {"restored": True}]
    try:
        state = MigrationExecutor(connection).migrate([("increments", "0003_one_watermark")])
        for table, doubt in zip(job.tables.all(), doubts, strict=True):
            state.apps.get_model("runs.WindowMark").objects.create(
                job_id=job.pk, mapping_id=table.pk, time=NOON, last_id=2, doubt=doubt
            )
    finally:
        upgrade_database()

    shown = api.get(f"/api/jobs/{job.pk}/window/").json()
    assert [each["is_in_doubt"] for each in shown] == [False, True, True, True, True]
    assert {(datetime.fromisoformat(each["time"]), each["last_id"]) for each in shown} == {
        (NOON, 2)
    }
    sure, arrived, lost, unknown, restored = run_job(job).tables.all()
    assert (sure.rows_written, arrived.status, lost.rows_written) == (1, "unchanged", 1)
    assert "next window to 3. If not, or once you have deleted them, move it to 2." in unknown.cause
    assert "restored from a backup" in restored.cause
    assert [rows_of(warehouse, name, "id") for name in names] == [[(1,), (2,), (3,)]] * 5
