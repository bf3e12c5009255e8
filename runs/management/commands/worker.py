import os
import socket
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from celery import current_app
from django.conf import settings
from django.core.validators import slug_re
from django.db import connection

from jobs.models.jobs import DEFAULT_GROUP
from teams.commands import SiteCommand


class Command(SiteCommand):
    help = "Do queued runs. On SIGTERM or Ctrl-C, the runs in hand end or are queued again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--group",
            action="append",
            type=_group,
            help=f"a worker group whose jobs it runs; may be repeated (default: {DEFAULT_GROUP})",
        )
        parser.add_argument(
            "--slots",
            type=_slots,
            default=settings.CELERY_WORKER_CONCURRENCY,
            help="how many runs it does at once (default: %(default)s)",
        )
        parser.add_argument("--name", help="a name of its own (default: its host and process id)")

    def handle(self, *_args: str, group: list[str], slots: int, name: str, **_options: Any) -> None:
        # The pool's processes must not share it.
        connection.close()
        arguments = ["--quiet", "worker", "--loglevel=warning", f"--concurrency={slots}"]
        arguments += [f"--hostname={name or f'{socket.gethostname()}:{os.getpid()}'}"]
        arguments += [f"--queues={','.join(group or [DEFAULT_GROUP])}"]
        arguments += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        current_app.worker_main(arguments)


def _group(text: str) -> str:
    if not slug_re.match(text):
        raise ArgumentTypeError("use letters, digits, hyphens and underscores")
    return text


def _slots(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("give a number from 1 up")
    return int(text)
