from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0008_settings_in_specs")]

    operations = [migrations.AddField("job", "after_paused", models.BooleanField(default=False))]
