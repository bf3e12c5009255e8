from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("moving", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="movedjob",
            name="route",
            field=models.TextField(default=""),
        ),
    ]
