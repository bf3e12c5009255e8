"""Empties the outbox. A message counts as sent only once its channel has taken it."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
lazy from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from alerts.kinds import service
from alerts.models import Channel, Delivery
from engine.errors import SyncError
from jobs.raw_json.masks import Scrubber

# If its sender dies, a message is due again after this long.
_LEASE = timedelta(minutes=2)
_FIRST_DELAY_SECONDS = 15
_LONGEST_DELAY_SECONDS = 600


def send_due() -> None:
    # Each destination's messages keep their order, so that no recovery overtakes its failure.
    held = set()
    unsent = Delivery.objects.filter(due_at__isnull=False, channel__enabled=True)
    for delivery in unsent.select_related("channel").order_by("pk"):
        destination = (delivery.channel_id, delivery.recipient)
        if destination in held or not _try(delivery):
            held.add(destination)


def send_test(channel: Channel) -> None:
    """Raises with the reason unless the channel, saved or not, takes a message now."""
    body = _("Alerts from Syncdeck will arrive here.")
    _send(Delivery(channel=channel, title=_("Syncdeck: a test"), body=body, is_good_news=True))


def _try(delivery: Delivery) -> bool:
    now, this = timezone.now(), Delivery.objects.filter(pk=delivery.pk)
    attempts = delivery.attempts + 1
    if not this.filter(due_at__lte=now).update(due_at=now + _LEASE, attempts=attempts):
        return False
    try:
        _send(delivery)
    except SyncError as error:
        delay = min(_FIRST_DELAY_SECONDS << min(attempts - 1, 10), _LONGEST_DELAY_SECONDS)
        this.update(due_at=timezone.now() + timedelta(seconds=delay), error=str(error))
        return False
    this.update(due_at=None, sent_at=timezone.now(), error="")
    return True


def _send(delivery: Delivery) -> None:
    channel, secrets = delivery.channel, delivery.channel.secrets
    settings = channel.settings | secrets
    if delivery.recipient:
        settings["to"] = delivery.recipient
    sender = Apprise(asset=AppriseAsset(async_mode=False))
    sender.add(service(channel.kind, settings))
    with sender.notify(
        title=_inert(delivery.title),
        body=_inert(delivery.body),
        body_format=NotifyFormat.TEXT,
        notify_type=NotifyType.SUCCESS if delivery.is_good_news else NotifyType.FAILURE,
    ) as result:
        if not result:
            scrub = Scrubber()
            scrub.learn(secrets.values())
            reasons = dict.fromkeys(entry.message for entry in result.logs())
            message = _("The message was not taken: %(reason)s")
            raise SyncError(message % {"reason": scrub(" ".join(reasons))[:500]})


def _inert(text: str) -> str:
    """Chat services read <!channel> and <at …> as a call to everyone."""
    return text.replace("<!", "< !").replace("<@", "< @").replace("<at", "< at")
