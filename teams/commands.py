"""The base of the commands that use the site's database."""

from typing import Any

from django.core.management import BaseCommand, CommandError

from common.migration_state import migration_state, require_current_database, upgrade_database
from common.outages import OUTAGES, outage_cause
from engine.errors import SyncError
from teams.access import acting_as_site


class SiteCommand(BaseCommand):
    """It tells an expected failure in one line, and not in a traceback."""

    requires_system_checks = []
    # It may be the first thing that a new site is asked to do.
    sets_up_database = False

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with acting_as_site():
                self.prepare_database()
                return super().execute(*args, **options)
        except SyncError as error:
            raise CommandError(str(error)) from None
        except OUTAGES as error:
            raise CommandError(f"Cannot use Syncdeck's database: {outage_cause(error)}") from None

    def prepare_database(self) -> None:
        if self.sets_up_database and not migration_state()[0]:
            upgrade_database()
        else:
            require_current_database()
