"""A request that comes twice with the same key queues its runs once."""

import json
from collections.abc import Callable, Sequence

from django.utils.crypto import salted_hmac

from engine.errors import SyncError
from engine.messages import gettext as _
from runs.models import IdempotencyKey, Run
from runs.queue.lock import queue_lock
from teams.access import current


def queue_once(key: str, route: str, body: object, queue: Callable[[], list[Run]]) -> list[Run]:
    """The runs of the first request that this user sent to `route` with the key."""
    if not key:
        return queue()
    digest, body_digest = _digest([current().username, route, key]), _digest(body)
    with queue_lock():
        if first := IdempotencyKey.objects.filter(digest=digest).first():
            if first.body_digest != body_digest:
                raise SyncError(_("This idempotency key was used for a request with other values."))
            return _runs(first.run_ids)
        runs = queue()
        run_ids = [run.pk for run in runs]
        IdempotencyKey.objects.create(digest=digest, body_digest=body_digest, run_ids=run_ids)
        return runs


def _runs(run_ids: Sequence[int]) -> list[Run]:
    runs = list(Run.objects.filter(pk__in=run_ids).order_by("pk"))
    if run_ids and not runs:
        message = _("This request was carried out by run %(number)d, which is no longer kept.")
        raise SyncError(message % {"number": run_ids[0]})
    return runs


def _digest(value: object) -> str:
    # Keyed, since a parameter may be a password.
    text = json.dumps(value, sort_keys=True, default=str)
    return salted_hmac(__name__, text, algorithm="sha256").hexdigest()
