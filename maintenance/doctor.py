"""What is wrong with this site, as seen from this machine, and how to mend it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Literal

from celery import current_app
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from kombu.exceptions import OperationalError as BrokerError

from common.migration_state import require_current_database
from common.outages import FULL_DISK_BYTES, outage_cause
from datasources.models import Datasource
from engine.connectors import KINDS, needs_extra
from engine.errors import SyncError
from jobs.choices import Engine
from jobs.models import Job
from jobs.models.jobs import DEFAULT_GROUP
from maintenance.key_rotation import IN_USE, in_words, unreadable
from runs.models import Worker, live_workers
from runs.process.datax import datax_home, java

_LOW_DISK_BYTES = 1 << 30


@dataclass(frozen=True)
class Result:
    level: Literal["ok", "warning", "error"]
    subject: str
    text: str


def examine(*, connect: bool) -> Iterator[Result]:
    """With `connect`, each datasource is tried too."""
    yield (database := _database())
    yield from (_broker(), *_folders())
    # All of the rest read the database.
    if database.level == "ok":
        yield from chain(
            _keys(), _workers(), _datax(), _drivers(), _datasources() if connect else ()
        )


def _database() -> Result:
    try:
        require_current_database()
    except SyncError as error:
        return Result("error", "Database", str(error))
    except DatabaseError as error:
        return Result("error", "Database", outage_cause(error))
    name = connection.settings_dict["NAME"]
    return Result("ok", "Database", f"{connection.display_name}, {name}")


def _broker() -> Result:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except BrokerError as error:
        cause = str(error).rstrip(".")
        return Result("error", "Broker", f"{cause}. Start Redis, or correct REDIS_URL.")
    is_embedded = settings.CELERY_BROKER_URL.startswith("sqlite")
    return Result("ok", "Broker", "embedded" if is_embedded else "Redis")


def _folders() -> Iterator[Result]:
    # Not tempfile's choice, which passes over a folder that is full.
    named_by = {Path(os.environ.get("TMPDIR") or "/tmp"): "TMPDIR"}
    named_by |= dict.fromkeys(settings.FILE_ROOTS, "SYNCDECK_FILE_ROOTS")
    for folder, setting in ({settings.SYNCDECK_HOME: "SYNCDECK_HOME"} | named_by).items():
        try:
            free = shutil.disk_usage(folder).free
        except OSError as error:
            advice = f"Make it, or correct {setting}."
            yield Result("error", "Folder", f"{folder}: {error.strerror}. {advice}")
            continue
        advice = f"Free some space, or move {setting}."
        if free < FULL_DISK_BYTES:
            yield Result("error", "Folder", f"{folder} is on a full disk. {advice}")
        elif free < _LOW_DISK_BYTES:
            yield Result("warning", "Folder", f"{folder} has only {free >> 20} MiB free. {advice}")
        else:
            yield Result("ok", "Folder", f"{folder}, {free >> 30} GiB free")


def _keys() -> Iterator[Result]:
    for file in sorted(settings.SYNCDECK_HOME.glob("*.key*")):
        if file.stat().st_mode & 0o077:
            yield Result("warning", "Keys", f"Others can read {file}. Run chmod 600 on it.")
    if settings.OLD_ENCRYPTION_KEY:
        advice = "Run manage.py rotate_key, then unset SYNCDECK_OLD_ENCRYPTION_KEY."
        yield Result("warning", "Keys", f"An old key is still in use. {advice}")
    if lost := unreadable(*IN_USE):
        counts = in_words(lost)
        advice = (
            "Put the key that did in SYNCDECK_OLD_ENCRYPTION_KEY and run manage.py rotate_key, "
            "or enter them again."
        )
        yield Result("error", "Keys", f"Another key encrypted some secrets: {counts}. {advice}")
    else:
        yield Result("ok", "Keys", "every secret can be decrypted")


def _workers() -> Iterator[Result]:
    alive = list(live_workers())
    workers = [each for each in alive if each.role == Worker.Role.WORKER]
    wanted = Job.objects.order_by().values_list("worker_group", flat=True).distinct()
    for group in sorted({name or DEFAULT_GROUP for name in wanted} or {DEFAULT_GROUP}):
        if count := sum(group in worker.groups for worker in workers):
            yield Result("ok", "Workers", f"{count} in the group {group}")
        else:
            advice = f"Run manage.py up, or manage.py worker --group {group}."
            yield Result("error", "Workers", f"None serves the group {group}. {advice}")
    if count := len(alive) - len(workers):
        yield Result("ok", "Scheduler", f"{count} running")
    else:
        yield Result(
            "error", "Scheduler", "None is running. Run manage.py up, or manage.py scheduler."
        )


def _datax() -> Iterator[Result]:
    jobs = Job.objects.filter(engine=Engine.DATAX).count()
    if not jobs and not settings.DATAX_HOME:
        yield Result("ok", "DataX", "not set up, and no job needs it")
        return
    try:
        yield Result("ok", "DataX", str(datax_home()))
    except SyncError as error:
        yield Result("error", "DataX", f"{error} Jobs that use it: {jobs}.")
    try:
        program = java()
        told = subprocess.run([program, "-version"], capture_output=True, text=True, check=True)
        yield Result("ok", "Java", f"{program}: {told.stderr.strip().splitlines()[0]}")
    except SyncError as error:
        yield Result("error", "Java", str(error))
    except OSError, subprocess.CalledProcessError:
        yield Result("error", "Java", f"{program} does not start. Install Java 8 or later.")


def _drivers() -> Iterator[Result]:
    """A kind whose driver is optional has an extra of its own name."""
    lines = metadata.requires("syncdeck") or []
    needs = [re.fullmatch(r'([\w.-]+).*; extra == "(\w+)"', line) for line in lines]
    used, absent = set(Datasource.objects.values_list("kind", flat=True)), []
    for package, kind in (need.groups() for need in needs if need and need[2] in KINDS):
        try:
            with needs_extra(kind):
                metadata.version(package)
        except SyncError as error:
            absent.append(kind)
            if kind in used:
                yield Result("error", "Drivers", str(error))
    yield Result("ok", "Drivers", ", ".join(kind for kind in KINDS if kind not in absent))


def _datasources() -> Iterator[Result]:
    for datasource in Datasource.objects.all():
        try:
            with datasource.connect() as connector:
                yield Result("ok", "Datasource", f"{datasource}: {connector.test()}")
        except SyncError as error:
            yield Result("error", "Datasource", f"{datasource}: {error}")
