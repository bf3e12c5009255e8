from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_run_versions"), ("increments", "0004_window_watermarks")]

    operations = [migrations.DeleteModel("WindowMark")]
