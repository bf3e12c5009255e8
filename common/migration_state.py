"""What the commands that use the site's database share."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from common.outages import OUTAGES, outage_cause
from engine.errors import SyncError


class SiteCommand(BaseCommand):
    """It tells an expected failure in one line, and not in a traceback."""

    requires_system_checks = []
    # It may be the first thing that a new site is asked to do.
    sets_up_database = False

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare_database()
            return super().execute(*args, **options)
        except SyncError as error:
            raise CommandError(str(error)) from None
        except OUTAGES as error:
            raise CommandError(f"Cannot use Syncdeck's database: {outage_cause(error)}") from None

    def prepare_database(self) -> None:
        if self.sets_up_database and not migration_state()[0]:
            call_command("migrate", verbosity=0)
        else:
            require_current_database()


def require_current_database() -> None:
    applied, missing = migration_state()
    if missing:
        state = "is of an earlier release" if applied else "is not set up yet"
        raise SyncError(f"Syncdeck's database {state}: run manage.py up, or manage.py migrate.")


def migration_state() -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
    """The migrations that the database has, and those that it lacks."""
    loader = MigrationLoader(connection)
    applied, known = set(loader.applied_migrations), set(loader.graph.nodes)
    if any(app in settings.OWN_APPS for app, _name in applied - known):
        raise SyncError("Syncdeck's database is of a later release: upgrade Syncdeck.")
    return applied, known - applied


def upgrade_database() -> None:
    if migration_state()[1]:
        call_command("migrate", verbosity=0)
