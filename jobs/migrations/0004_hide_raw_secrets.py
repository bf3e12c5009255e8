"""Seal the passwords that raw JSON was saved with in clear: unquoted ones, and those in comments."""

import json
import logging
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps.registry import Apps
from django.db import migrations

from datasources.encryption import cipher
from engine.errors import SyncError
from jobs.raw_json.raw import hide_secrets

logger = logging.getLogger(__name__)


def hide_passwords(apps: Apps, _schema_editor: object) -> None:
    has_key = _has_key(apps)
    for job in apps.get_model("jobs.Job").objects.all():
        left = False
        for row in (job, *job.versions.all()):
            try:
                _hide(row, is_job=row is job, has_key=has_key)
            except SyncError, InvalidToken:
                left = True
        if left:
            logger.warning("The job %s or its versions may hold a password in clear.", job.name)


def _hide(row: Any, *, is_job: bool, has_key: bool) -> None:
    if not (text := row.raw_json if is_job else row.settings.get("raw_json")):
        return
    token = row.sealed_raw_secrets
    saved = json.loads(cipher().decrypt(token)) if token else {}
    hidden, secrets = hide_secrets(text, text, saved)
    if hidden == text:
        return
    if not has_key:
        raise InvalidToken
    change = {"raw_json": hidden} if is_job else {"settings": row.settings | {"raw_json": hidden}}
    token = cipher().encrypt(json.dumps(secrets).encode()).decode()
    type(row).objects.filter(pk=row.pk).update(sealed_raw_secrets=token, **change)


def _has_key(apps: Apps) -> bool:
    """False if the site was started with a wrong key: what that sealed would be lost with it."""
    tokens = [
        *apps.get_model("datasources.Datasource").objects.values_list("sealed_secrets", flat=True),
        *apps.get_model("jobs.Job").objects.values_list("sealed_raw_secrets", flat=True),
        *apps.get_model("jobs.Job").objects.values_list("sealed_parameters", flat=True),
    ]
    for token in filter(None, tokens):
        with suppress(InvalidToken):
            return bool(cipher().decrypt(token))
    return not any(tokens)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_version_references")]

    operations = [migrations.RunPython(hide_passwords, migrations.RunPython.noop)]
