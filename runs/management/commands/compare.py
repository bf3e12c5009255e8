import json
import os
import socket
import time
import traceback
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from common.outages import retry_in_outage
from jobs.choices import Verdict
from jobs.models import Job
from jobs.models.jobs import DEFAULT_GROUP
from runs import actions
from runs.comparison.differences import COUNTS
from runs.execution.dispatch import execute
from runs.models import GOOD, Run, Status, TableRun, Trigger, live_workers
from runs.queue.claims import claim
from runs.queue.completion import give_up_on_silent_runs
from runs.queue.wait_reasons import waiting_for
from teams.commands import SiteCommand

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 5
_DIFFERENT, _ERROR = 1, 2


class Command(SiteCommand):
    help = (
        "Compare a job's targets with their sources. It exits 0 if they are equal or were "
        "repaired, 1 if they differ, and 2 for an error. It needs no worker."
    )

    # What to say if the answer is that they differ.
    _difference = ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the job's name")
        parser.add_argument("--repair", action="store_true", help="also write the rows that differ")
        parser.add_argument("--json", action="store_true", help="print a list, one entry a table")
        parser.add_argument(
            "--table", action="append", default=[], help="only this source or target table"
        )
        parser.add_argument(
            "--allow-shrink",
            action="store_true",
            help="repair whatever share of a table's rows that removes",
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            super().execute(*args, **options)
        except CommandError as error:
            raise CommandError(str(error), returncode=_ERROR) from None
        except Exception as error:
            # Python would exit with 1, which a script takes for a difference.
            raise CommandError(traceback.format_exc(), returncode=_ERROR) from error
        if self._difference:
            raise CommandError(self._difference, returncode=_DIFFERENT)

    def handle(self, *_args: str, name: str, **options: Any) -> None:
        if (job := Job.objects.filter(name=name).first()) is None:
            raise CommandError(f"There is no job named {name!r}.")
        run = actions.queue_comparison(
            job,
            Trigger.COMMAND,
            repair=options["repair"],
            only_tables=_table_ids(job, options["table"]),
            allow_shrink=options["allow_shrink"],
        )
        try:
            self._await(run)
            while retry := run.next_try:
                self._await(run := retry)
        except KeyboardInterrupt:
            run.refresh_from_db()
            if run.is_active:
                actions.request_stop(run)
            raise CommandError(f"Run {run.pk} was interrupted.") from None
        tables = list(run.tables.defer("job_json"))
        if options["json"]:
            self.stdout.write(json.dumps([_entry(run, table) for table in tables], indent=2))
        else:
            for table in tables:
                self.stdout.write(_line(table))
        if run.status not in GOOD:
            raise CommandError(f"{run.get_status_display()}. {run.cause}".strip())
        if run.verdict == Verdict.DIFFERENT:
            self._difference = f"{job} differs from its source. Run {run.pk} has the rows."
        if run.verdict == Verdict.PARTIAL:
            raise CommandError(next(t.remark for t in tables if t.verdict == Verdict.PARTIAL))

    def _await(self, run: Run) -> None:
        """It does the run itself, unless a worker is quicker or the job needs one's machine."""
        group, hint_at = run.job.queue, time.monotonic() + _PATIENCE_SECONDS
        me = f"{socket.gethostname()}:{os.getpid()}"
        while run.is_active:
            is_served = any(group in worker.groups for worker in live_workers())
            is_mine = group == DEFAULT_GROUP or not is_served
            if is_mine and (claimed := claim(me, [group], only=run.pk)):
                execute(claimed)
            else:
                # No worker may be left to find that the run before it is lost.
                retry_in_outage(give_up_on_silent_runs)
                time.sleep(_POLL_SECONDS)
            retry_in_outage(run.refresh_from_db)
            if run.status == Status.QUEUED and time.monotonic() > hint_at:
                self.stderr.write(waiting_for([run])[run.pk])
                hint_at = float("inf")


def _table_ids(job: Job, names: list[str]) -> list[int]:
    ids: list[int] = []
    for name in names:
        named = [
            table.id
            for table in job.spec.tables
            if name
            in (table.source_table, table.target_table, str(table.source), str(table.target))
        ]
        if not (name and named):
            raise CommandError(f"{job} has no table named {name!r}.")
        ids += filter(None, named)
    return ids


def _entry(run: Run, table: TableRun) -> dict[str, Any]:
    spec, counts = run.spec.tables_by_id.get(table.mapping_id), table.compared or {}
    return {
        "table": str(spec.target) if spec else table.name,
        "source": str(spec.source) if spec and spec.source_table else None,
        **{name: counts.get(name) for name in (*COUNTS, "unjudged")},
        "verdict": table.verdict or None,
        "remark": table.remark or None,
        "error": None if table.status in GOOD else table.cause or table.get_status_display(),
    }


def _line(table: TableRun) -> str:
    parts = [table.get_verdict_display() or table.get_status_display()]
    if counts := table.compared:
        parts.append(
            "{source_rows} rows in the source, {target_rows} in the target; {missing} missing, "
            "{extra} extra, {changed} changed, {pending} pending".format_map(counts)
        )
    return " ".join(filter(None, [f"{table.name}: {'. '.join(parts)}.", table.remark, table.cause]))
