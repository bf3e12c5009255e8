import django.db.models.deletion
from django.db import migrations, models

import common.message_field


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_mirrors"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="purpose",
            field=models.CharField(
                choices=[("load", "Load"), ("compare", "Comparison"), ("repair", "Repair")],
                default="load",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="verdict",
            field=models.CharField(
                blank=True,
                choices=[
                    ("equal", "Equal"),
                    ("different", "Different"),
                    ("repaired", "Repaired"),
                    ("partial", "Partly compared"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="tablerun",
            name="compared",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="tablerun",
            name="remark",
            field=common.message_field.MessageField(blank=True),
        ),
        migrations.AddField(
            model_name="tablerun",
            name="verdict",
            field=models.CharField(
                blank=True,
                choices=[
                    ("equal", "Equal"),
                    ("different", "Different"),
                    ("repaired", "Repaired"),
                    ("partial", "Partly compared"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="trigger",
            field=models.CharField(
                choices=[
                    ("page", "Dashboard"),
                    ("api", "API"),
                    ("command", "Command line"),
                    ("schedule", "Schedule"),
                    ("parent", "After its parents"),
                    ("backfill", "Backfill"),
                    ("verify", "Scheduled comparison"),
                ],
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="Difference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("source_json", models.TextField()),
                ("target_json", models.TextField()),
                ("cells", models.JSONField(default=list)),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="differences",
                        to="runs.tablerun",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
