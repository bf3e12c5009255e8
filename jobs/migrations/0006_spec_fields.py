from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0005_replaced_target")]

    operations = [
        migrations.AddField("jobversion", "spec_json", models.TextField(default=""), False),
        migrations.AddField(
            "job",
            "kind",
            models.CharField(
                choices=[("form", "Tables"), ("raw", "Raw JSON"), ("script", "SQL step")],
                default="form",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            "tablemapping",
            "job",
            models.ForeignKey("jobs.job", models.CASCADE, related_name="tables", null=True),
        ),
        migrations.AddField(
            "tablemapping",
            "removed_from",
            models.ForeignKey("jobs.job", models.CASCADE, related_name="+", null=True),
        ),
    ]
