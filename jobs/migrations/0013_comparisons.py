from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0012_schema_changes"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="verify_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="tablemapping",
            name="compared_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="tablemapping",
            name="compared_version",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="tablemapping",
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
    ]
