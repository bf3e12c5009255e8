from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("increments", "0002_listings"), ("jobs", "0008_settings_in_specs")]

    operations = [
        migrations.RemoveConstraint("mark", "one_mark_per_table"),
        migrations.RenameModel("Mark", "Watermark"),
        migrations.RenameModel("Window", "LoadRecord"),
        migrations.RenameField("listing", "mark", "watermark"),
        migrations.RenameField("loadrecord", "mark", "watermark"),
        migrations.AlterField(
            "loadrecord",
            "watermark",
            models.ForeignKey("increments.watermark", models.CASCADE, related_name="loads"),
        ),
        migrations.AddField(
            "watermark",
            "kind",
            models.CharField(
                max_length=10,
                choices=[("cursor", "Cursor"), ("window", "Window")],
                default="cursor",
            ),
        ),
        migrations.AddField(
            "watermark",
            "job",
            models.ForeignKey(
                "jobs.job", models.CASCADE, related_name="window_watermarks", null=True
            ),
        ),
        migrations.AlterField(
            "watermark",
            "mapping",
            models.ForeignKey(
                "jobs.tablemapping", models.CASCADE, related_name="marks", null=True, db_index=False
            ),
        ),
        migrations.AddConstraint(
            "watermark",
            models.UniqueConstraint(
                fields=["mapping", "kind", "source_table"], name="one_watermark_per_table"
            ),
        ),
        migrations.AddConstraint(
            "watermark",
            models.UniqueConstraint(
                fields=["job"], condition=models.Q(mapping=None), name="one_watermark_per_job"
            ),
        ),
    ]
