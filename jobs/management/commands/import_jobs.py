from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from jobs.datax_import.files import Imported, Importer
from teams.commands import SiteCommand
from teams.models import Project


class Command(SiteCommand):
    help = "Import DataX job files, each as a job named after its file."
    sets_up_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
        parser.add_argument("--replace", action="store_true", help="update jobs that exist")
        parser.add_argument("--raw", action="store_true", help="keep every job as raw JSON")
        parser.add_argument("--project", help="the project for new jobs and datasources")

    def handle(self, *_args: str, paths: list[Path], project: str | None, **options: Any) -> None:
        chosen = Project.objects.filter(name=project).first()
        if project and not chosen:
            raise CommandError(f"There is no project named {project}.")
        importer = Importer(chosen, replace=options["replace"], keep_raw=options["raw"])
        files, refused = [file for path in paths for file in _job_files(path)], 0
        for file in files:
            result = _import(importer, file)
            if result.obstacles:
                told = f"Imported {result.job} from {file}, but it cannot run yet. {result.note}"
                self.stdout.write("\n  ".join([told, *result.obstacles]), self.style.WARNING)
            elif result.job:
                self.stdout.write(f"Imported {result.job} from {file}. {result.note}")
            else:
                refused += 1
                self.stderr.write(f"{file}: {result.problem}")
        if refused:
            raise CommandError(f"{refused} of {len(files)} files were refused.")


def _job_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("[!.]*.[jJ][sS][oO][nN]") if file.is_file())
    if not files:
        raise CommandError(f"{path} holds no .json file.")
    return files


def _import(importer: Importer, path: Path) -> Imported:
    try:
        with path.open("rb") as file:
            return importer.import_file(path.name, file)
    except OSError as error:
        return Imported(path.name, problem=f"{error.strerror}.")
