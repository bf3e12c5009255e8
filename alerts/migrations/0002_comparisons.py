from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="incident",
            name="kind",
            field=models.CharField(
                choices=[
                    ("failure", "Failure"),
                    ("outage", "Outage"),
                    ("stale", "Stale"),
                    ("different", "Different"),
                    ("unverified", "Unverified"),
                ],
                max_length=10,
            ),
        ),
    ]
