from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0003_past_periods"),
    ]

    operations = [
        migrations.AddField(
            model_name="windowmark",
            name="doubt",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="windowmark",
            name="spans",
            field=models.JSONField(default=dict),
        ),
    ]
