from django.apps.registry import Apps
from django.db import migrations, models


def note_replaced_targets(apps: Apps, _editor: object) -> None:
    """A job that has succeeded is past its first replace."""
    mappings = apps.get_model("jobs", "TableMapping").objects
    replaces = mappings.filter(mode="replace", job__last_success_at__isnull=False)
    for pk, *parts in replaces.values_list("pk", "job__target", "target_schema", "target_table"):
        mappings.filter(pk=pk).update(replaced_target="/".join(map(str, parts)))


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_hide_raw_secrets")]

    operations = [
        migrations.AddField("tablemapping", "replaced_target", models.TextField(blank=True)),
        migrations.RunPython(note_replaced_targets, migrations.RunPython.noop),
    ]
