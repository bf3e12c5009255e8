from django.apps.registry import Apps
from django.db import migrations, models


def name_versions(apps: Apps, _schema_editor: object) -> None:
    """A run took its version as it started, so those that wait have none."""
    for job in apps.get_model("jobs.Job").objects.all():
        job.runs.filter(status="queued").update(job_version=job.version, engine=job.engine)
        # Its retry copies these, and a run that was cut off has not ended yet.
        active = job.runs.filter(status__in=("queued", "running"))
        active.update(source=job.source_id, target=job.target_id)
        active.filter(job_version=0).update(job_version=job.version)


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_window_spans"), ("jobs", "0008_settings_in_specs")]

    operations = [
        *(
            migrations.AddField(
                "run",
                name,
                models.ForeignKey(
                    "datasources.datasource",
                    models.DO_NOTHING,
                    related_name="+",
                    null=True,
                    db_constraint=False,
                    db_index=False,
                ),
            )
            for name in ("source", "target")
        ),
        migrations.RunPython(name_versions, migrations.RunPython.noop),
    ]
