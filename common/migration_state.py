"""Whether the site's database is of this release."""

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from engine.errors import SyncError


def own_labels() -> set[str]:
    return {each.label for each in apps.get_app_configs() if each.name in settings.OWN_APPS}


def require_current_database() -> None:
    applied, missing = migration_state()
    if missing:
        state = "is of an earlier release" if applied else "is not set up yet"
        raise SyncError(f"Syncdeck's database {state}: run manage.py up, or manage.py migrate.")


def migration_state() -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
    """The migrations that the database has, and those that it lacks."""
    loader = MigrationLoader(connection)
    applied, known = set(loader.applied_migrations), set(loader.graph.nodes)
    if any(app in own_labels() for app, _name in applied - known):
        raise SyncError("Syncdeck's database is of a later release: upgrade Syncdeck.")
    return applied, known - applied


def upgrade_database() -> None:
    if migration_state()[1]:
        call_command("migrate", verbosity=0)
