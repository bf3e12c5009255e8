from django.apps.registry import Apps
from django.db import migrations


def take_over(apps: Apps, _schema_editor: object) -> None:
    """A load in doubt becomes a pending record, and a restore's doubt becomes `was_reset`."""
    marks = apps.get_model("runs.WindowMark").objects.select_related("job").order_by("pk")
    # Nothing kept a raw job from having two, and its runs took the last.
    for mark in {(each.job_id, each.mapping_id): each for each in marks}.values():
        state = {"time": mark.time and mark.time.isoformat(), "last_id": mark.last_id}
        doubt = dict(mark.doubt)
        watermark = apps.get_model("increments.Watermark").objects.create(
            kind="window",
            job_id=mark.job_id,
            mapping_id=mark.mapping_id,
            state=state | {"spans": mark.spans},
            was_reset=doubt.pop("restored", False),
        )
        if doubt:
            # With no receipt to ask about, only the user knows whether its rows arrived.
            receipt = doubt.pop("receipt", None) or {"committing": True}
            run_id = mark.job.last_run_id or 0
            watermark.loads.create(run_id=run_id, receipt=receipt, next_state=doubt, mark_version=0)


class Migration(migrations.Migration):
    dependencies = [("increments", "0003_one_watermark"), ("runs", "0005_run_versions")]

    operations = [migrations.RunPython(take_over, migrations.RunPython.noop)]
