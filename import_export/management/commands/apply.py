import sys
import textwrap
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from common import yaml_text
from common.text_files import read_text
from engine.errors import SyncError
from import_export.apply import Change, apply
from jobs.checks.inspection import check_job, saved_findings
from jobs.models import Job
from teams.commands import SiteCommand

_MOST_BYTES = 32 << 20
_PROGRESS_SECONDS = 5


class Command(SiteCommand):
    help = "Create or update projects, datasources and jobs from a YAML file, all or nothing."
    sets_up_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="or - for standard input")
        parser.add_argument(
            "--dry-run", action="store_true", help="show the changes, and make none"
        )

    def handle(self, *_args: str, file: str, dry_run: bool, **_options: Any) -> None:
        try:
            with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
                document = yaml_text.load(read_text(stream, _MOST_BYTES))
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}.") from None
        except SyncError as error:
            raise CommandError(f"{file}: {error}") from None
        self._told_at = time.monotonic()
        outcome = apply(document, dry_run=dry_run, on_progress=self._tell_progress)
        if outcome.faults:
            raise CommandError("\n  ".join([f"Nothing was changed. In {file}:", *outcome.faults]))
        for change in outcome.changes:
            self._show(change, dry_run=dry_run)
        created = sum(change.is_new for change in outcome.changes)
        counts = f"{created} new, {len(outcome.changes) - created} changed"
        ending = " This was a dry run, so nothing was saved." if dry_run else ""
        self.stdout.write(f"{counts}, {outcome.unchanged} unchanged.{ending}")

    def _tell_progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._told_at >= _PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            self.stderr.write(f"{done:,} of {total:,} entries are done.", style_func=str)

    def _show(self, change: Change, *, dry_run: bool) -> None:
        verb = "New" if change.is_new else "Changed"
        self.stdout.write(f"{verb} {change.section.removesuffix('s')} {change.name}")
        if dry_run or not change.is_new:
            lines = [line for line in change.diff if not line.startswith("@@")]
            for line in lines or ([] if change.is_new else ["  (a secret)"]):
                self.stdout.write(f"  {line}")
        if change.section == "jobs" and not dry_run:
            job = Job.objects.get(name=change.name.strip())
            check_job(job)
            for finding in saved_findings(job):
                where = f"{finding.table}: " if finding.table else ""
                self.stdout.write(f"  Check, {finding.level}: {where}{finding.message}")
                if finding.cure:
                    self.stdout.write(textwrap.indent(finding.cure.sql, "    "))
