"""One file with everything in the database, which either kind of database can take back.

It is gzipped JSON lines: a header, then for each table its name and columns and its rows in
batches, then an end mark. Django's own dump would cut every time to milliseconds.
"""

import gzip
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model, TextField
from django.db.models.functions import Cast

from common.message_field import MessageField
from common.migration_state import own_labels

FORMAT = "syncdeck backup 1"
END = "end"
_BATCH_ROWS = 200


def back_up(path: Path, *, with_key: bool) -> int:
    """Gives the number of rows."""
    keys = [settings.ENCRYPTION_KEY, settings.OLD_ENCRYPTION_KEY] if with_key else []
    count = 0
    with (
        _new_private_file(path) as draft,
        _snapshot(),
        gzip.open(draft, "wt", compresslevel=3, encoding="ascii") as file,
    ):
        _write(file, {"format": FORMAT, "migrations": _migrations(), "keys": keys})
        for model in saved_models(apps):
            columns = [field.attname for field in model._meta.fields]
            _write(file, {"table": model._meta.label, "columns": columns})
            stored = (_as_stored(field) for field in model._meta.fields)
            rows = model._default_manager.order_by("pk").values_list(*stored)
            stream = rows.iterator(_BATCH_ROWS)
            while batch := list(islice(stream, _BATCH_ROWS)):
                _write(file, batch)
                count += len(batch)
        _write(file, END)
    return count


def saved_models(registry: Apps) -> list[type[Model]]:
    """Syncdeck's own and the users, without sessions, lock-outs and heartbeats."""
    models = registry.get_models(include_auto_created=True)
    own = [model for model in models if model._meta.app_label in own_labels()]
    return [
        registry.get_model("auth.User"),
        *(model for model in own if model._meta.label != "runs.Worker"),
    ]


def _as_stored(field: Any) -> Any:
    return Cast(field.name, TextField()) if isinstance(field, MessageField) else field.attname


def _migrations() -> list[str]:
    applied = MigrationRecorder(connection).applied_migrations()
    return sorted(f"{app}.{name}" for app, name in applied if app in own_labels())


@contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def _snapshot() -> Iterator[None]:
    """One state of the data. Django's transactions would make SQLite's writers wait for it."""
    isolation = " ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN{isolation}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write(file: IO[str], line: object) -> None:
    file.write(json.dumps(line, default=str, separators=(",", ":")) + "\n")
