from django.db import migrations

from common.message_field import MessageField


class Migration(migrations.Migration):
    dependencies = [("jobs", "0009_after_paused")]

    operations = [migrations.AlterField("job", "last_cause", MessageField(blank=True))]
