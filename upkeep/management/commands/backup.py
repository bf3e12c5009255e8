from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from common.commands import SiteCommand
from upkeep.backups import back_up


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
        warning = "" if without_key else " It holds the key to every secret, so keep it private."
        self.stdout.write(f"Wrote {rows:,} rows to {file}.{warning}")
