from django.apps import AppConfig


class WatermarksConfig(AppConfig):
    name = "watermarks"
    # Its tables, migrations and backups are stored under this label.
    label = "increments"
