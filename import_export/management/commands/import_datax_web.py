import os
from argparse import ArgumentParser
from typing import Any

from import_export.datax_web.cipher import PUBLISHED_KEY
from import_export.datax_web.jobs import WAS_SCHEDULED
from import_export.datax_web.site_import import Move
from import_export.datax_web.tables import read_site
from jobs.timetable import time_zone
from teams.commands import SiteCommand

_HEADINGS = {"new": "Came over", "known": "Here already", "left": "Did not come over"}


class Command(SiteCommand):
    help = "Bring over the projects, datasources and jobs of datax-web, from its database."
    sets_up_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "url",
            metavar="mysql://user:password@host:port/db",
            help="the password may be in DATAX_WEB_PASSWORD instead, where `ps` does not show it",
        )
        parser.add_argument(
            "--aes-key",
            default=os.environ.get("DATAX_WEB_AES_KEY") or PUBLISHED_KEY,
            help="its datasource.aes.key, if that was changed; or set DATAX_WEB_AES_KEY",
        )
        parser.add_argument(
            "--time-zone",
            default="Asia/Shanghai",
            help="the zone of its schedules and watermarks (default: %(default)s)",
        )
        parser.add_argument("--dry-run", action="store_true", help="report, and save nothing")

    def handle(self, *_args: str, url: str, dry_run: bool, **options: Any) -> None:
        time_zone(options["time_zone"])
        site = read_site(url, os.environ.get("DATAX_WEB_PASSWORD", ""))
        lines = Move(site, options["aes_key"], options["time_zone"]).run(dry_run=dry_run)
        for result, heading in _HEADINGS.items():
            if group := [line for line in lines if line.result == result]:
                self.stdout.write(f"{heading} ({len(group)}):")
            for line in group:
                self.stdout.write(f"  {line.kind} {line.name}")
                notes = [*line.notes, *(f"It cannot run yet. {each}" for each in line.obstacles)]
                self.stdout.write("".join(f"    {note}\n" for note in notes), ending="")
        if stuck := [line.name for line in lines if line.obstacles]:
            told = f"Imported, but cannot run yet ({len(stuck)}): {', '.join(stuck)}"
            self.stdout.write(told, self.style.WARNING)
        self.stdout.write("Users, run history and executor groups are never brought over.")
        if dry_run:
            self.stdout.write("This was a dry run, so nothing was saved.")
        elif any(line.kind == "job" and line.result == "new" for line in lines):
            self.stdout.write(
                "Next: stop the jobs in datax-web, run this again to take their last watermarks, "
                f'and resume those that a search of the job list for "{WAS_SCHEDULED}" finds.'
            )
