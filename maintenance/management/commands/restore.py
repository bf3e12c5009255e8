from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import DatabaseError

from common.migration_state import upgrade_database
from engine.errors import SyncError
from maintenance.key_rotation import IN_USE, unreadable
from maintenance.restore import restore
from teams.commands import SiteCommand


class Command(SiteCommand):
    help = "Fill an empty site, on SQLite or PostgreSQL, from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--resume",
            action="store_true",
            help="leave schedules and queued runs on; only if nothing has run since the backup",
        )

    def prepare_database(self) -> None:
        upgrade_database()

    def handle(self, *_args: str, file: Path, resume: bool, **_options: Any) -> None:
        try:
            rows, paused = restore(file, resume=resume)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}.") from None
        except (DatabaseError, SyncError) as error:
            raise CommandError(f"Nothing was restored. {error}") from None
        self.stdout.write(f"Restored {rows:,} rows.")
        if not resume:
            self.stdout.write(
                f"Schedules paused: {paused}. Targets may be ahead of the restored watermarks, "
                "so look at jobs that append before you resume them."
            )
        if unreadable(*IN_USE):
            self.stdout.write("Its secrets need the key of the site that it is from: see doctor.")
