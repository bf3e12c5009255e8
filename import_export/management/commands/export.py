import sys
from argparse import ArgumentParser
from io import TextIOWrapper
from typing import Any

from django.core.management import CommandError

from common import yaml_text
from import_export.export import export
from jobs.models import Job
from teams.commands import SiteCommand
from teams.models import Project


class Command(SiteCommand):
    help = "Print projects, datasources and jobs as the YAML that `apply` reads, without secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "jobs", nargs="*", metavar="JOB", help="only these and their datasources"
        )
        parser.add_argument("--project", help="only this project")

    def handle(self, *_args: str, jobs: list[str], project: str | None, **_options: Any) -> None:
        chosen = Project.objects.filter(name=project).first()
        if project and not chosen:
            raise CommandError(f"There is no project named {project}.")
        known = Job.objects.filter(name__in=jobs).values_list("name", flat=True)
        if unknown := sorted({*jobs} - {*known}):
            raise CommandError(f"There is no job named {', '.join(unknown)}.")
        if isinstance(sys.stdout, TextIOWrapper):
            # It is a file that `apply` reads, whatever the terminal shows.
            sys.stdout.reconfigure(encoding="utf-8")
        self.stdout.write(yaml_text.dump(export(jobs, chosen)), ending="")
