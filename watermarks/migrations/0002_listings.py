import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

from watermarks.definitions import definitions_of


def note_definitions(apps: Apps, _schema_editor: object) -> None:
    """Take each table's columns as those that were copied, so that the next edit shows."""
    marks = apps.get_model("increments.Mark").objects
    for mark in marks.select_related("mapping"):
        if mark.state:
            state = mark.state | {"definitions": definitions_of(mark.mapping.columns.all())}
            marks.filter(pk=mark.pk).update(state=state)


class Migration(migrations.Migration):
    dependencies = [
        ("increments", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Listing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hashes", models.TextField()),
                (
                    "mark",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="listings",
                        to="increments.mark",
                    ),
                ),
            ],
        ),
        migrations.RunPython(note_definitions, migrations.RunPython.noop),
    ]
