from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="dependency",
            name="awaited_for",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="was_paused",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="tablemapping",
            name="columns_to_add",
            field=models.JSONField(default=list),
        ),
    ]
