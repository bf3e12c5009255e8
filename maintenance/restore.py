"""Filling an unused site from a backup of this release or of an earlier one."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from common.migration_state import own_labels, upgrade_database
from datasources.encryption import cipher
from datasources.models import Datasource
from engine.errors import SyncError
from jobs.models import Job
from jobs.parameters.variables import Value, values_of
from maintenance.backups import END, FORMAT, saved_models
from maintenance.key_rotation import is_sealed, reencrypted
from runs.models import ACTIVE, Status, live_workers
from runs.queue.table_loads import Loads
from watermarks.models import Watermark
from watermarks.windows import new_watermark


def restore(path: Path, *, resume: bool) -> tuple[int, int]:
    """All or nothing. Gives the number of rows, and of the schedules that it paused."""
    if Job.objects.exists() or Datasource.objects.exists():
        raise SyncError(
            "This site has jobs or datasources already. "
            "Restore into an empty database, or into a new SYNCDECK_HOME."
        )
    if live_workers().exists():
        raise SyncError("Stop Syncdeck first.")
    try:
        with gzip.open(path, "rt", encoding="ascii") as file:
            lines = map(json.loads, file)
            header = next(lines, None)
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise ValueError
            with _as_of(header["migrations"]) as registry, transaction.atomic():
                rows = _load(registry, lines, header["keys"])
                paused = 0 if resume else _hold_back(registry)
    except EOFError, ValueError, gzip.BadGzipFile, zlib.error:
        raise SyncError("The file is no backup of Syncdeck, or it is damaged.") from None
    _relocate_files()
    if not resume:
        # With today's tables, which a backup of an earlier release has only now.
        _distrust_watermarks()
    return rows, paused


@contextmanager
def _as_of(migrations: list[str]) -> Iterator[Apps]:
    """The tables as the backup's release had them. Its rows then go through later migrations."""
    executor = MigrationExecutor(connection)
    graph, then = executor.loader.graph, {tuple(name.split(".", 1)) for name in migrations}
    if then - graph.nodes.keys():
        raise SyncError("The backup is of a later release: upgrade Syncdeck first.")
    later = {node for node in graph.nodes if node[0] in own_labels()} - then
    in_order = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
    undoing = [
        (each, True) for each, _back in in_order[::-1] if (each.app_label, each.name) in later
    ]
    try:
        if undoing:
            executor.migrate(None, plan=undoing)
        yield executor.loader.project_state(list(graph.nodes.keys() - later)).apps
    finally:
        upgrade_database()


def _relocate_files() -> None:
    """Point a path in the old home's `files` at this site's, if the file has been copied there."""
    roots = settings.FILE_ROOTS
    for datasource in Datasource.objects.all():
        for name in (each.name for each in datasource.system.fields if each.local_path):
            old = Path(datasource.settings.get(name, ""))
            if not old.is_absolute() or any(map(old.is_relative_to, roots)):
                continue
            homes = (each for each in (old, *old.parents) if each.name == "files")
            moved = (roots[0] / old.relative_to(each) for each in homes)
            if new := next(filter(Path.exists, moved), None):
                datasource.settings[name] = str(new)
                datasource.save(update_fields=["settings"])


def _hold_back(registry: Apps) -> int:
    """Targets may be ahead of restored watermarks, so nothing may run until someone has looked."""
    for label in ("runs.TableRun", "runs.Run"):
        active = registry.get_model(label).objects.filter(status__in=ACTIVE)
        active.update(status=Status.STOPPED, finished_at=timezone.now())
    running = registry.get_model("jobs.Schedule").objects.filter(paused=False)
    return int(running.update(paused=True, next_at=None))


def _distrust_watermarks() -> None:
    """Targets may be ahead even of tables that had no watermark yet."""
    marked, missing = set(Watermark.objects.values_list("mapping", flat=True).filter(job=None)), []
    for job in Job.objects.all():
        cursors = {each.id for each in job.spec.tables if each.cursor}
        missing += [Watermark(mapping_id=pk) for pk in cursors - marked]
        for pk, variables in Loads(job.spec).variables.items():
            if values_of(variables) & {Value.START_TIME, Value.START_ID}:
                missing.append(new_watermark(job, pk))
    Watermark.objects.bulk_create(missing, ignore_conflicts=True)
    Watermark.objects.update(was_reset=True)


def _load(registry: Apps, lines: Iterator[Any], old_keys: list[str]) -> int:
    """Secrets are put under this site's own key."""
    keys = cipher([settings.ENCRYPTION_KEY, settings.OLD_ENCRYPTION_KEY, *old_keys])
    quote, count = connection.ops.quote_name, 0
    with connection.cursor() as cursor:
        # A session of the site that was here would sign its browser in as someone else.
        for model in (*saved_models(registry), registry.get_model("sessions.Session")):
            cursor.execute(f"DELETE FROM {quote(model._meta.db_table)}")
        for line in lines:
            if line == END:
                for statement in connection.ops.sequence_reset_sql(
                    no_style(), saved_models(registry)
                ):
                    cursor.execute(statement)
                # Reading on to the end is what has gzip check its sum.
                next(lines, None)
                return count
            if isinstance(line, dict):
                meta = registry.get_model(line["table"])._meta
                fields = [meta.get_field(name) for name in line["columns"]]
                names = ", ".join(quote(field.column) for field in fields)
                marks = ", ".join(["%s"] * len(fields))
                insert = f"INSERT INTO {quote(meta.db_table)} ({names}) VALUES ({marks})"
                continue
            cursor.executemany(insert, [_stored(fields, row, keys) for row in line])
            count += len(line)
    raise EOFError


def _stored(fields: list[Any], row: list[Any], keys: Any) -> list[Any]:
    database = transaction.get_connection()
    return [
        reencrypted(value, keys)
        if value and is_sealed(field.name)
        else field.get_db_prep_save(value, database)
        for field, value in zip(fields, row, strict=True)
    ]
