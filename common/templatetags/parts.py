"""Tags and filters that every template has."""

import html
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from lucide.templatetags.lucide import lucide

register = template.Library()

_JSON_TOKEN = re.compile(r'("(?:[^"\\\n]|\\.)*+")(\s*:)?|([^"]+|")')


@register.simple_tag
def icon(name: str, size: int = 16) -> SafeString:
    return _icon(str(name), size)


@cache
def _icon(name: str, size: int) -> SafeString:
    return mark_safe(lucide(name, size=size, aria_hidden="true", **{"class": "icon"}))


@register.simple_tag(takes_context=True)
def rail_link(context: template.Context, route: str, shape: str, label: str) -> SafeString:
    address, here = reverse(route), context["request"].path
    current = here == address or (address != "/" and here.startswith(address))
    return format_html(
        '<a class="rail-link" href="{}"{}>{}<span>{}</span></a>',
        address,
        mark_safe(' aria-current="page"' if current else ""),
        icon(shape, 18),
        label,
    )


# The builder has thousands of options, on which a template's loop would spend most of its time.
@register.simple_tag
def options(choices: Iterable[tuple[str, str]], chosen: object) -> SafeString:
    return SafeString(
        "".join(
            f'<option value="{html.escape(str(value))}"{" selected" * (value == chosen)}>'
            f"{html.escape(str(label))}</option>"
            for value, label in choices
        )
    )


@register.simple_tag
def suggestions(texts: Iterable[str]) -> SafeString:
    return SafeString("".join(f'<option value="{html.escape(text)}"></option>' for text in texts))


@register.simple_tag
def when(moment: datetime | None, *, exact: bool = False) -> SafeString:
    """A time in the viewer's zone: in full, or as how long ago it was or how soon it is."""
    if not moment:
        return SafeString("—")
    local = timezone.localtime(moment)
    full = f"{local:%Y-%m-%d %H:%M:%S}"
    return format_html(
        '<time class="text-nowrap" datetime="{}" title="{} {}">{}</time>',
        *(local.isoformat(timespec="seconds"), full, local.tzname()),
        full if exact else _relative(moment),
    )


def _relative(moment: datetime) -> str:
    ahead = (moment - timezone.now()).total_seconds()
    seconds = int(abs(ahead))
    if seconds < 2:
        return _("just now")
    if seconds < 60:
        span = _("%d s") % seconds
    elif seconds < 3600:
        span = _("%d min") % (seconds // 60)
    elif seconds < 2 * 86_400:
        span = _("%d h") % round(seconds / 3600)
    else:
        span = _("%d days") % round(seconds / 86_400)
    return (_("in %s") if ahead > 0 else _("%s ago")) % span


@register.filter
def duration(span: timedelta | None) -> str:
    if span is None:
        return "—"
    seconds = span.total_seconds()
    if seconds < 60:
        return _("%(seconds).1f s") % {"seconds": seconds}
    minutes, seconds = divmod(int(seconds), 60)
    if minutes < 60:
        return _("%(minutes)d min %(seconds)d s") % {"minutes": minutes, "seconds": seconds}
    return _("%(hours)d h %(minutes)d min") % {"hours": minutes // 60, "minutes": minutes % 60}


@register.filter
def highlight_json(text: str) -> SafeString:
    def paint(token: re.Match[str]) -> str:
        if token[3]:
            return escape(token[3])
        role = "key" if token[2] else "string"
        return format_html('<span class="json-{}">{}</span>{}', role, token[1], token[2] or "")

    return mark_safe(_JSON_TOKEN.sub(paint, text))


@register.filter
def thousands(number: int | None) -> str:
    """Grouped by threes in every language. A number that is not known is a question mark."""
    return "?" if number is None else f"{number:,}"
