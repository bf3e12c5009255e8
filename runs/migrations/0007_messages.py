from django.db import migrations, models

from common.message_field import MessageField


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_delete_windowmark")]

    operations = [
        migrations.AddField("logchunk", "messages", models.JSONField(null=True)),
        # The columns stay as they are, and SQLite need not copy a million runs.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("run", "cause", MessageField(blank=True)),
                migrations.AlterField("tablerun", "cause", MessageField(blank=True)),
                migrations.AlterField("rejectedrow", "reason", MessageField()),
            ]
        ),
    ]
