from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from maintenance.doctor import examine


class Command(BaseCommand):
    help = "Check the database, broker, keys, workers, DataX and drivers, and say how to mend each."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--datasources", action="store_true", help="also connect to each one")

    def handle(self, *_args: str, datasources: bool, **_options: Any) -> None:
        styles = {
            "ok": self.style.SUCCESS,
            "warning": self.style.WARNING,
            "error": self.style.ERROR,
        }
        errors = 0
        for result in examine(connect=datasources):
            level = styles[result.level](f"{result.level:8}")
            self.stdout.write(f"{level}{result.subject:11}{result.text}")
            errors += result.level == "error"
        if errors:
            raise CommandError(f"Things to mend: {errors}.")
