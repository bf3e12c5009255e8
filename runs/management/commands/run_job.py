import time
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from common.outages import retry_in_outage
from common.validation import valid_or_told
from jobs.models import Job
from runs import actions
from runs.history.logs import read_log
from runs.models import GOOD, Run, Status, Trigger
from runs.queue.idempotency import queue_once
from runs.queue.wait_reasons import waiting_for
from runs.serializers import RunRequestSerializer
from teams.commands import SiteCommand

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 5


class Command(SiteCommand):
    help = "Queue a run of a job. A worker must be running, as under `manage.py up`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the job's name")
        parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
        parser.add_argument(
            "--key", default="", help="an idempotency key: with the same one, it queues no more"
        )
        parser.add_argument(
            "--allow-shrink",
            action="store_true",
            help="go ahead whatever share of a table's rows the run removes",
        )
        parser.add_argument(
            "--wait",
            action="store_true",
            help="follow the log, through any retries, and exit 0 only on success",
        )

    def handle(
        self, *_args: str, name: str, param: list[str], key: str, wait: bool, **options: Any
    ) -> None:
        job = Job.objects.filter(name=name).first()
        if job is None:
            raise CommandError(f"There is no job named {name!r}.")
        values, asked_at = _values(param), timezone.now()
        allowed = options["allow_shrink"]
        (run,) = queue_once(
            key,
            f"run_job {job.pk}",
            [values, "allow_shrink"] if allowed else values,
            lambda: [actions.queue_run(job, values, Trigger.COMMAND, allow_shrink=allowed)],
        )
        if run.queued_at < asked_at:
            self.stdout.write(f"Run {run.pk} of {job} is for the same load, so no other is queued.")
        else:
            self.stdout.write(f"Queued run {run.pk} of {job}.")
        if not wait:
            return
        try:
            self._follow(run)
            # A script that heard of a failure now would load again what the retry loads.
            while retry := retry_in_outage(partial(getattr, run, "next_try")):
                self.stderr.write(f"{_outcome(run)} Run {retry.pk} tries again.")
                self._follow(run := retry)
        except KeyboardInterrupt:
            raise CommandError(
                f"Run {run.pk} goes on; stop it on its page.", returncode=130
            ) from None
        if run.status not in GOOD:
            raise CommandError(_outcome(run))
        figures = f"{run.rows_read} read, {run.rows_written} written, {run.rows_rejected} rejected"
        if run.rows_inserted is not None:
            figures += f"; {run.rows_inserted} inserted, {run.rows_updated} updated"
            figures += f", {run.rows_deleted} deleted"
        self.stdout.write(f"{run.get_status_display()}: {figures}.")

    def _follow(self, run: Run) -> None:
        offset, hint_at = 0, time.monotonic() + _PATIENCE_SECONDS
        while run.is_active:
            time.sleep(_POLL_SECONDS)
            # The run outlasts an outage, and a script that heard of a failure would repeat it.
            retry_in_outage(run.refresh_from_db)
            while (read := retry_in_outage(partial(read_log, run, offset)))[0]:
                text, offset = read
                self.stdout.write(text, ending="")
            self.stdout.flush()
            if run.status == Status.QUEUED and time.monotonic() > hint_at:
                self.stderr.write(waiting_for([run])[run.pk])
                hint_at = float("inf")


def _outcome(run: Run) -> str:
    return f"{run.get_status_display()}. {run.cause}".strip()


def _values(pairs: list[str]) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise CommandError("Write each parameter as --param NAME=VALUE.")
    values = dict(pair.split("=", 1) for pair in pairs)
    valid_or_told(RunRequestSerializer(data={"parameters": values}))
    return values
