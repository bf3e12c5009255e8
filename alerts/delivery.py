"""Empties the outbox. A message counts as sent only once its channel has taken it."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
lazy from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from alerts.kinds import EMAIL, KINDS, service
from alerts.models import Channel, Delivery
from engine.errors import SyncError
from jobs.raw_json.masks import Scrubber
from jobs.serializers.addresses import addresses_in

# If its sender dies, a message is due again after this long.
_LEASE = timedelta(minutes=2)
_FIRST_DELAY_SECONDS = 15
_LONGEST_DELAY_SECONDS = 600
# After this many failures, the fault may lie in the message and not in its channel.
_ATTEMPTS_IN_ORDER = 3
# Apprise tells what a mail server said only at the level DEBUG, after these words.
_MAIL_CAUSE = "Socket Exception: "

_UNSENT = Delivery.objects.filter(due_at__isnull=False, channel__enabled=True).order_by("pk")


def send_due() -> None:
    _split_by_address()
    queues = defaultdict(list)
    for delivery in _UNSENT.select_related("channel"):
        queues[delivery.channel_id, delivery.recipient].append(delivery)
    for queue in queues.values():
        waiting = queue
        while waiting:
            waiting = _advance(waiting)


def send_test(channel: Channel) -> None:
    """Raises with the reason unless the channel, saved or not, takes a message now."""
    body = _("Alerts from Syncdeck will arrive here.")
    _send(Delivery(channel=channel, title=_("Syncdeck: a test"), body=body, is_good_news=True))


def _split_by_address() -> None:
    """Each address gets a message of its own, so that one's refusal is not tried on the others."""
    shared = _UNSENT.filter(channel__kind=EMAIL, recipient="").select_related("channel")
    if not shared.exists():
        return
    with transaction.atomic():
        for delivery in shared.select_for_update(of=["self"]):
            for address in dict.fromkeys(addresses_in(delivery.channel.settings["to"])):
                own = copy(delivery)
                own.pk, own.recipient = None, address
                own.save()
            delivery.delete()


def _advance(queue: list[Delivery]) -> list[Delivery]:
    """Send one destination's first message, and give those that may follow now.

    They keep their order, so that no recovery overtakes its failure. But a message that keeps
    failing is given up once the destination has taken a later one, and still refuses it.
    """
    first, *later = queue
    assert first.due_at
    is_suspect = first.attempts >= _ATTEMPTS_IN_ORDER and bool(first.error)
    holds_news = is_suspect and any(not each.attempts for each in later)
    if not (holds_news or first.due_at <= timezone.now()) or not _lease(first):
        return []
    if _try(first):
        return later
    if later and first.attempts >= _ATTEMPTS_IN_ORDER:
        probe = min(later, key=lambda each: each.attempts)
        place = queue.index(probe)
        if _lease(probe):
            if _try(probe):
                _try_or_give_up(queue[:place])
                return queue[place + 1 :]
            _release(probe, timezone.now())
    delay = min(_FIRST_DELAY_SECONDS << min(first.attempts - 1, 10), _LONGEST_DELAY_SECONDS)
    _release(first, timezone.now() + timedelta(seconds=delay))
    return []


def _try_or_give_up(overtaken: Sequence[Delivery]) -> None:
    for delivery in overtaken:
        if _lease(delivery) and not _try(delivery):
            _release(delivery, None)


def _lease(delivery: Delivery) -> bool:
    """False if another process has taken it since it was read. It has no error while leased."""
    # With no join, which would move the conditions to a subquery that PostgreSQL does not recheck.
    as_read = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    delivery.attempts += 1
    until = timezone.now() + _LEASE
    return bool(
        as_read.exclude(due_at=None).update(due_at=until, attempts=delivery.attempts, error="")
    )


def _release(delivery: Delivery, due_at: datetime | None) -> None:
    Delivery.objects.filter(pk=delivery.pk).update(due_at=due_at, error=delivery.error)


def _try(delivery: Delivery) -> bool:
    try:
        _send(delivery)
    except SyncError as error:
        delivery.error = str(error)
        return False
    Delivery.objects.filter(pk=delivery.pk).update(due_at=None, sent_at=timezone.now())
    return True


def _send(delivery: Delivery) -> None:
    channel, secrets = delivery.channel, delivery.channel.secrets
    settings = channel.settings | secrets
    if delivery.recipient:
        settings["to"] = delivery.recipient
    title, body, limit = _inert(delivery.title), _inert(delivery.body), KINDS[channel.kind].limit
    target = service(channel.kind, settings)
    # The login page at the end of a redirect answers 200 too.
    target.redirects = False
    sender = Apprise(asset=AppriseAsset(async_mode=False))
    sender.add(target)
    with sender.notify(
        title=title,
        body=limit.fit(title, body) if limit else body,
        body_format=NotifyFormat.TEXT,
        notify_type=NotifyType.SUCCESS if delivery.is_good_news else NotifyType.FAILURE,
        # A web service's details would quote its secret address.
        log_level=logging.DEBUG if channel.kind == EMAIL else logging.WARNING,
    ) as result:
        if not result:
            scrub = Scrubber()
            scrub.learn(secrets.values())
            reasons = dict.fromkeys(
                entry.message.removeprefix(_MAIL_CAUSE)
                for entry in result.logs()
                if entry.level not in ("DEBUG", "INFO") or entry.message.startswith(_MAIL_CAUSE)
            )
            message = _("The message was not taken: %(reason)s")
            raise SyncError(message % {"reason": scrub(" ".join(reasons))[:500]})


def _inert(text: str) -> str:
    """Chat services read <!channel> and <at …> as a call to everyone."""
    return text.replace("<!", "< !").replace("<@", "< @").replace("<at", "< at")
