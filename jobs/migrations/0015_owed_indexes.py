from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0014_schema_changes_and_shards")]

    operations = [migrations.AddField("tablemapping", "owed", models.JSONField(default=list))]
