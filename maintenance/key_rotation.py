"""Every sealed value in the database, and putting them all under a new key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from cryptography.fernet import InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Model, QuerySet

from alerts.models import Channel
from common.keys import private_key, saved_key
from datasources.encryption import cipher
from datasources.models import Datasource
from engine.errors import SyncError
from jobs.models import Job
from runs.models import live_workers

# The secrets of other models are history: those of old versions, and the parameters of runs.
IN_USE = (Datasource, Job, Channel)


def is_sealed(column: str) -> bool:
    return column.startswith("sealed_")


def reencrypted(token: str, keys: MultiFernet) -> str:
    """What no key opens stays as it is, since its key may yet be found."""
    with suppress(InvalidToken):
        return keys.rotate(token).decode()
    return token


def unreadable(*models: type[Model], keys: Sequence[str] = ()) -> Counter[type[Model]]:
    """How many sealed values of each model those keys, or else the site's, do not open."""
    found, opener = Counter[type[Model]](), cipher(keys)
    for rows, column in _sealed_columns(models):
        for token in rows.values_list(column, flat=True).iterator():
            try:
                opener.decrypt(token)
            except InvalidToken:
                found[rows.model] += 1
    return found


def in_words(counts: Counter[type[Model]]) -> str:
    return ", ".join(f"{n} in {model._meta.verbose_name_plural}" for model, n in counts.items())


def rotate_key() -> tuple[int, Counter[type[Model]]]:
    """Gives how many values it encrypted anew, and those that neither key opens.

    It can be cut short and run again.
    """
    key_file, old_file = settings.ENCRYPTION_KEY_FILE, settings.OLD_ENCRYPTION_KEY_FILE
    keys = [settings.ENCRYPTION_KEY, settings.OLD_ENCRYPTION_KEY]
    # With an old key at hand, the new one is in place already.
    if settings.OLD_ENCRYPTION_KEY in ("", settings.ENCRYPTION_KEY):
        if not key_file.exists() or private_key(key_file) != settings.ENCRYPTION_KEY:
            raise SyncError(
                "The key comes from the environment. Put a new one in SYNCDECK_ENCRYPTION_KEY and "
                "this one in SYNCDECK_OLD_ENCRYPTION_KEY, restart everything, and run this again."
            )
        if live_workers().exists():
            raise SyncError("Stop Syncdeck first: what is running would not know the new key.")
        key_file.replace(old_file)
        keys = [private_key(key_file), settings.ENCRYPTION_KEY]
    count = _reencrypt_all(cipher(keys))
    # The environment may have named another old key than the file holds.
    if saved_key(old_file) in keys:
        old_file.unlink(missing_ok=True)
    return count, unreadable(keys=keys)


def _reencrypt_all(keys: MultiFernet) -> int:
    count = 0
    for rows, column in _sealed_columns(()):
        last = 0
        while page := list(rows.filter(pk__gt=last).order_by("pk").values_list("pk", column)[:500]):
            with transaction.atomic():
                for pk, token in page:
                    if (fresh := reencrypted(token, keys)) != token:
                        # On condition, so that a secret that is being changed is not undone.
                        count += rows.filter(pk=pk, **{column: token}).update(**{column: fresh})
            last = page[-1][0]
    return count


def _sealed_columns(models: tuple[type[Model], ...]) -> Iterator[tuple[QuerySet[Any], str]]:
    for model in models or apps.get_models():
        for column in filter(is_sealed, (field.name for field in model._meta.fields)):
            yield model._default_manager.exclude(**{column: ""}), column
