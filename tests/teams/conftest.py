from types import SimpleNamespace

import pytest

from alerts.serializers import ChannelSerializer
from jobs.models import Job
from runs import actions
from runs.models import RejectedRow, Run, Status, TableRun, Trigger, Worker
from teams.models import Project
from tests.support.dashboard import saved
from tests.support.datax_jobs import stream_job
from tests.support.ports import closed_port


@pytest.fixture
def world(make_datasource, make_job, shop, warehouse):
    """A project named `sales`, with one of everything. Each name in it starts with `sales`."""
    project = Project.objects.create(name="sales")
    source = make_datasource(shop, "sales-shop", project="sales")
    target = make_datasource(warehouse, "sales-warehouse", project="sales")
    table = {"source_table": "orders", "mode": "upsert", "cursor": "updated_at"}
    job = make_job(source, target, [table], name="sales-job", project="sales", schedule="0 3 * * *")
    raw = make_job(name="sales-raw", project="sales", raw_json=stream_job())
    run = actions.queue_run(job, {}, Trigger.API)
    Run.objects.update(status=Status.FAILED, cause="sales-cause", rows_rejected=1)
    Job.objects.update(last_status=Status.FAILED, last_cause="sales-cause", last_run_id=run.pk)
    Worker.objects.create(name="worker", groups=["default"], slots=1)
    busy = actions.queue_run(raw, {}, Trigger.API)
    Run.objects.filter(pk=busy.pk).update(status=Status.RUNNING, worker="worker")
    actions.queue_run(raw, {}, Trigger.API)
    mapping = job.tables.get()
    table_run = TableRun.objects.create(run=run, mapping=mapping, name="orders", rows_rejected=1)
    RejectedRow.objects.create(table=table_run, reason="too long", values_json='["private-value"]')
    with closed_port() as port:
        hook = {"kind": "webhook", "settings": {"url": f"http://127.0.0.1:{port}/"}}
        channel = saved(ChannelSerializer(data={"name": "sales-channel", **hook}))
        yield SimpleNamespace(
            project=project,
            datasource=source,
            job=job,
            raw=raw,
            mapping=mapping,
            run=run,
            table_run=table_run,
            channel=channel,
        )
