"""How a run's state is shown: always by a word or a shape too, never by colour alone."""

from collections.abc import Iterable, Mapping
from functools import cache

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import get_random_string
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from common.templatetags.parts import duration, icon, thousands
from jobs.choices import Verdict
from runs.comparison.differences import COUNTS, KINDS
from runs.history.recent import Glimpse
from runs.models import Statistics, Status, TableRun
from runs.views.run_requests import KEY_FIELD, OPENED_FIELD

register = template.Library()

# Each status's icon, and its sign in a strip.
_SHAPES = {
    Status.QUEUED: ("clock", "…"),
    Status.RUNNING: ("loader-circle", "▸"),
    Status.SUCCEEDED: ("circle-check", "✓"),
    Status.WITH_REJECTS: ("triangle-alert", "!"),
    Status.UNCHANGED: ("check", "="),
    Status.SKIPPED: ("skip-forward", "»"),
    Status.FAILED: ("circle-x", "×"),
    Status.STOPPED: ("circle-stop", "▪"),
    Status.LOST: ("unplug", "?"),
}
_VERDICTS = {
    Verdict.EQUAL: ("equal", "success"),
    Verdict.DIFFERENT: ("equal-not", "warning"),
    Verdict.REPAIRED: ("wrench", "success"),
    Verdict.PARTIAL: ("equal-approximately", "info"),
}
_PILL = '<span class="pill tone-{}">{}{}</span>'


@register.simple_tag
def idempotency_key() -> SafeString:
    """For a form that queues runs: its key, which live.js renews after Back, and its time.

    Both outlast polling, since a redraw just before a click is not seen by the one who clicks.
    """
    values = {KEY_FIELD: get_random_string(22), OPENED_FIELD: timezone.now().isoformat()}
    field = '<input type="hidden" name="{}" value="{}" data-keep>'
    return format_html_join("", field, values.items())


@register.simple_tag
def status_pill(status: str) -> SafeString:
    return _pill(Status(status), get_language())


@register.simple_tag
def outcome_pill(of: Statistics) -> SafeString:
    """A comparison that has succeeded shows what it came to."""
    if not (of.verdict and of.status == Status.SUCCEEDED):
        return status_pill(of.status)
    return verdict_pill(of.verdict)


@register.simple_tag
def verdict_pill(verdict: str) -> SafeString:
    shape, tone = _VERDICTS[Verdict(verdict)]
    return format_html(_PILL, tone, icon(shape, 13), Verdict(verdict).label)


@cache
def _pill(status: Status, _language: str) -> SafeString:
    shape = icon(_SHAPES[status][0], 13)
    return format_html(_PILL, status.value, shape, status.label)


@register.simple_tag(takes_context=True)
def run_strip(context: template.Context, runs: Iterable[Glimpse]) -> SafeString:
    """The keyboard passes over these links: the job's page lists the same runs."""
    # A list draws 500 of them, so what they share is worked out and escaped once for each page.
    if "strip" not in context.render_context:
        looks = {status.value: (escape(status.label), _SHAPES[status][1]) for status in Status}
        context.render_context["strip"] = looks, escape(reverse("run-list"))
    looks, base = context.render_context["strip"]
    zone, cells = timezone.get_current_timezone(), []
    for number, status, moment in runs:
        label, sign = looks[status]
        title = f"{label} · {moment.astimezone(zone).isoformat(' ')[5:16]}"
        cells.append(
            f'<a class="tone-{status}" href="{base}{number:d}/" title="{title}"'
            f' aria-label="{title}" tabindex="-1">{sign}</a>'
        )
    return SafeString(f'<div class="strip">{"".join(cells)}</div>')


@register.simple_tag
def figure_cells(of: Statistics) -> SafeString:
    """The cells under templates/runs/figure_headings.html."""
    return format_html(
        '<td class="number roomy">{}</td><td class="number">{}{}</td>'
        '<td class="number roomy {}">{}</td><td class="number roomy">{}</td>',
        thousands(of.rows_read),
        thousands(of.rows_written),
        _changes(of),
        "fw-bold" if of.rows_rejected else "dim",
        thousands(of.rows_rejected),
        duration(of.duration),
    )


@register.simple_tag
def comparison_cells(table: TableRun) -> SafeString:
    counts = [(name, (table.compared or {}).get(name)) for name in COUNTS]
    cells = (
        (
            "dim" if not count else "fw-bold" * (name in KINDS),
            "—" if count is None else f"{count:,}",
        )
        for name, count in counts
    )
    return format_html_join("", '<td class="number roomy {}">{}</td>', cells)


def _changes(of: Statistics) -> str:
    counts = {"inserted": of.rows_inserted, "updated": of.rows_updated, "deleted": of.rows_deleted}
    if not any(counts.values()):
        return ""
    shown = {name: thousands(count) for name, count in counts.items()}
    words = _("%(inserted)s inserted, %(updated)s updated, %(deleted)s deleted") % shown
    signed = (f"{sign}{n:,}" for sign, n in zip("+~−", counts.values(), strict=True) if n)
    cell = '<div class="cause" role="img" title="{0}" aria-label="{0}">{1}</div>'
    return format_html(cell, words, " ".join(signed))


@register.filter
def leading_values(values: Mapping[str, str]) -> list[tuple[str, str]]:
    """The few that best tell one run of a job from the next: its dates before its settings."""
    return sorted(values.items(), key=lambda pair: not pair[1][:4].isdecimal())[:3]
