"""From incidents to messages. What comes close together is told in one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from alerts.kinds import EMAIL
from alerts.models import Affected, Channel, Delivery, Incident
from common.names import first_names
from jobs.models import Job
from jobs.serializers.addresses import addresses_in

_MOST_INCIDENTS = 20
_MOST_NAMES = 10
_LONGEST_CAUSE = 500

# A channel, and an address in place of its own.
Destination = tuple[Channel, str]
News = dict[Incident, list[Job]]


def compose() -> None:
    """Once the oldest news has waited for company, put all of it in the outbox."""
    ripe = timezone.now() - timedelta(seconds=settings.ALERT_GATHER_SECONDS)
    untold = Q(affected__told=False, affected__since__lte=ripe)
    if not Incident.objects.filter(untold | Q(closed_at__lte=ripe)).exists():
        return
    with transaction.atomic():
        incidents = Incident.objects.select_for_update(of=["self"]).select_related("datasource")
        found = {incident.pk: incident for incident in incidents.order_by("pk")}
        parts = Affected.objects.filter(incident__in=found).select_related("job").order_by("pk")
        destinations = _destinations()
        bad: dict[Destination, News] = defaultdict(lambda: defaultdict(list))
        good: dict[Destination, News] = defaultdict(lambda: defaultdict(list))
        heard = {(to, part.incident_id) for part in parts if part.told for to in destinations(part)}
        for part in parts:
            incident = found[part.incident_id]
            for to in destinations(part):
                if (to, incident.pk) not in heard:
                    bad[to][incident].append(part.job)
                if incident.closed_at and incident.kind != Incident.Kind.SCHEMA:
                    good[to][incident].append(part.job)
        relapses = {to: _take_relapses(bad[to], news) for to, news in good.items()}
        Delivery.objects.bulk_create(
            [*_deliveries(bad, False), *_deliveries(good, True), *_deliveries(relapses, False)]
        )
        Affected.objects.filter(pk__in=[part.pk for part in parts]).update(told=True)
        lasting = {part.incident_id for part in parts if not found[part.incident_id].closed_at}
        Incident.objects.filter(pk__in=found.keys() - lasting).delete()


def _take_relapses(bad: News, good: News) -> News:
    """The open incidents of jobs that have just recovered, which must be the last word on them."""
    recovered = {job for jobs in good.values() for job in jobs}
    found = [each for each, jobs in bad.items() if not each.closed_at and recovered & set(jobs)]
    return {incident: bad.pop(incident) for incident in found}


def _destinations() -> Callable[[Affected], list[Destination]]:
    channels = Channel.objects.filter(enabled=True).prefetch_related("projects").order_by("pk")
    projects = {channel: {each.pk for each in channel.projects.all()} for channel in channels}

    def of(part: Affected) -> list[Destination]:
        job = part.job
        hearing = [each for each, ids in projects.items() if not ids or job.project_id in ids]
        found = [(channel, "") for channel in hearing]
        if mail := next((each for each in hearing if each.kind == EMAIL), None):
            own = addresses_in(mail.settings["to"])
            found += [(mail, each) for each in addresses_in(job.alert_emails) if each not in own]
        return found

    return of


def _deliveries(news: Mapping[Destination, News], is_good: bool) -> Iterator[Delivery]:
    for (channel, recipient), told in news.items():
        if not told:
            continue
        headlines = [_headline(incident, jobs, is_good) for incident, jobs in told.items()]
        count = {"count": len({job for jobs in told.values() for job in jobs})}
        many = _("%(count)d jobs have recovered") if is_good else _("%(count)d jobs need attention")
        title = many % count if len(headlines) > 1 and count["count"] > 1 else headlines[0]
        paragraphs = [
            "\n".join(filter(None, (headline, *_details(incident, jobs, is_good))))
            for headline, (incident, jobs) in zip(headlines, told.items(), strict=True)
        ]
        if (more := len(paragraphs) - _MOST_INCIDENTS) > 0:
            paragraphs[_MOST_INCIDENTS:] = [_("And %(count)d more.") % {"count": more}]
        yield Delivery(
            channel=channel,
            recipient=recipient,
            title=" ".join(f"Syncdeck: {title}".split()),
            body="\n\n".join(paragraphs),
            is_good_news=is_good,
        )


def _headline(incident: Incident, jobs: Sequence[Job], is_good: bool) -> str:
    if incident.kind == Incident.Kind.SCHEMA:
        return _("The schema of %(name)s has changed") % {"name": jobs[0]}
    if incident.kind == Incident.Kind.OUTAGE:
        words = _("%(name)s answers again") if is_good else _("%(name)s cannot be reached")
        return words % {"name": incident.datasource}
    if incident.kind == Incident.Kind.STALE:
        words = _("%(name)s is fresh again") if is_good else _("%(name)s is stale")
    elif incident.kind == Incident.Kind.DIFFERENT:
        words = (
            _("%(name)s no longer differs") if is_good else _("%(name)s differs from its source")
        )
    elif incident.kind == Incident.Kind.UNVERIFIED:
        words = _("%(name)s is compared again") if is_good else _("%(name)s could not be compared")
    else:
        words = _("%(name)s has recovered") if is_good else _("%(name)s has failed")
    return words % {"name": jobs[0]}


def _details(incident: Incident, jobs: Sequence[Job], is_good: bool) -> Iterator[str]:
    if incident.kind == Incident.Kind.OUTAGE:
        names = ", ".join(first_names(jobs, _MOST_NAMES))
        yield _("Jobs (%(count)d): %(names)s") % {"count": len(jobs), "names": names}
    if is_good:
        return
    if incident.kind == Incident.Kind.STALE:
        limit = {"limit": timedelta(seconds=jobs[0].freshness or 0)}
        yield _("It has had no success for longer than its limit of %(limit)s.") % limit
    yield incident.cause[:_LONGEST_CAUSE]
    if settings.SITE_URL:
        yield settings.SITE_URL.rstrip("/") + incident.link
