import time
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management import CommandError

from common.commands import SiteCommand
from common.outages import patiently
from common.validation import valid_or_told
from jobs.models import Job
from runs import lifecycle
from runs.logs import read_log
from runs.models import GOOD, Run, Status, Trigger
from runs.serializers import RunRequestSerializer
from runs.waiting import waiting_for

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 5


class Command(SiteCommand):
    help = "Queue a run of a job. A worker must be running, as under `manage.py up`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the job's name")
        parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
        parser.add_argument(
            "--wait", action="store_true", help="follow the log, and exit 0 only on success"
        )

    def handle(self, *_args: str, name: str, param: list[str], wait: bool, **_options: Any) -> None:
        job = Job.objects.filter(name=name).first()
        if job is None:
            raise CommandError(f"There is no job named {name!r}.")
        run = lifecycle.queue_run(job, _values(param), Trigger.COMMAND)
        self.stdout.write(f"Queued run {run.pk} of {job}.")
        if not wait:
            return
        try:
            self._follow(run)
        except KeyboardInterrupt:
            raise CommandError(
                f"Run {run.pk} goes on; stop it on its page.", returncode=130
            ) from None
        if run.status not in GOOD:
            if retry := job.runs.filter(queued_at__gte=run.queued_at, retry_of=run).first():
                self.stderr.write(f"Run {retry.pk} is queued to try again.")
            raise CommandError(f"{run.get_status_display()}. {run.cause}".strip())
        figures = f"{run.rows_read} read, {run.rows_written} written, {run.rows_rejected} rejected"
        self.stdout.write(f"{run.get_status_display()}: {figures}.")

    def _follow(self, run: Run) -> None:
        offset, hint_at = 0, time.monotonic() + _PATIENCE_SECONDS
        while run.is_active:
            time.sleep(_POLL_SECONDS)
            # The run outlasts an outage, and a script that heard of a failure would repeat it.
            patiently(run.refresh_from_db)
            while text := patiently(partial(read_log, run, offset)):
                self.stdout.write(text, ending="")
                offset += len(text)
            self.stdout.flush()
            if run.status == Status.QUEUED and time.monotonic() > hint_at:
                self.stderr.write(waiting_for([run])[run.pk])
                hint_at = float("inf")


def _values(pairs: list[str]) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise CommandError("Write each parameter as --param NAME=VALUE.")
    values = dict(pair.split("=", 1) for pair in pairs)
    valid_or_told(RunRequestSerializer(data={"parameters": values}))
    return values
