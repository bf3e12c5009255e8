from django.apps import AppConfig


class ImportExportConfig(AppConfig):
    name = "import_export"
    # Its tables, migrations and backups are stored under this label.
    label = "moving"
