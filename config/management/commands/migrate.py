from django.core.management.commands import migrate

from common.migration_state import migration_state
from teams.commands import SiteCommand


class Command(SiteCommand, migrate.Command):
    help = "Set up the database, or bring it up to date. `up` does this too."

    def prepare_database(self) -> None:
        """Any state will do but a later release's, which this refuses."""
        migration_state()
