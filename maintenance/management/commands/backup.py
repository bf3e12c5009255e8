from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from maintenance.backups import back_up
from maintenance.key_rotation import IN_USE, in_words, unreadable
from teams.commands import SiteCommand


class Command(SiteCommand):
    help = "Write the whole database and its encryption key to a new file. Syncdeck may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--without-key", action="store_true", help="if you keep it elsewhere")

    def handle(self, *_args: str, file: Path, without_key: bool, **_options: Any) -> None:
        if file.exists():
            raise CommandError(f"{file} exists already: choose another name.")
        try:
            rows = back_up(file, with_key=not without_key)
        except OSError as error:
            raise CommandError(f"{file} was not written: {error.strerror}.") from None
        done = f"Wrote {rows:,} rows to {file}."
        if lost := unreadable(*IN_USE):
            raise CommandError(
                f"{done} But this site lacks the key to some of its secrets: {in_words(lost)}. "
                "A restore will need the key that encrypted them; see manage.py doctor."
            )
        warning = "" if without_key else " It holds the site's key, so keep it private."
        self.stdout.write(done + warning)
