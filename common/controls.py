"""Form controls drawn from serializer fields, so that pages and API share one validation."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, Self

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _
from django_filters import ChoiceFilter, DateTimeFilter, FilterSet
from rest_framework import serializers

from common.validation import sentences


@dataclass
class Control:
    """What templates/parts/control.html draws."""

    name: str
    label: str
    value: object = ""
    # An input's type, or "select" or "textarea".
    widget: str = "text"
    help: str = ""
    placeholder: str = ""
    choices: Sequence[tuple[str, object]] = ()
    suggestions: Sequence[str] = ()
    errors: Sequence[str] = ()

    def offer(self, choices: Iterable[tuple[str, object]], blank: str = "") -> Self:
        """Become a list of `choices`. `blank` labels a first choice of none.

        A value that is not among them stays, and is not lost.
        """
        self.widget, self.choices = "select", [("", blank), *choices] if blank else [*choices]
        if self.value and self.value not in dict(self.choices):
            self.choices.append((str(self.value), str(self.value)))
        return self

    def offer_names(self, things: Iterable[object], blank: str = "") -> Self:
        """Become a list of those texts, or of those rows' names."""
        names = things.values_list("name", flat=True) if isinstance(things, QuerySet) else things
        return self.offer(((str(name), name) for name in names), blank)


def controls(
    serializer: serializers.Serializer[Any],
    values: Mapping[str, Any],
    errors: Mapping[str, Any],
    prefix: str = "",
) -> dict[str, Control]:
    found = {}
    for name, field in serializer.fields.items():
        value = values.get(name)
        control = found[name] = Control(
            prefix + name,
            str(field.label),
            "" if value is None else value,
            help=str(field.help_text or ""),
            errors=sentences(errors.get(name)),
        )
        if isinstance(field, serializers.ChoiceField):
            control.offer(field.choices.items())
        elif isinstance(field, serializers.BooleanField):
            control.widget = "checkbox"
        elif isinstance(field, serializers.IntegerField):
            control.widget = "numeric"
        elif isinstance(field, serializers.DateTimeField):
            control.widget, control.value = "datetime-local", _wall_time(str(control.value))
        elif field.style.get("base_template") == "textarea.html":
            control.widget = "textarea"
    return found


def _wall_time(text: str) -> str:
    """An instant as a date control takes it, in the viewer's zone. Other text stays as it is."""
    with suppress(ValueError, OverflowError):
        if (moment := parse_datetime(text)) and timezone.is_aware(moment):
            return timezone.make_naive(moment).isoformat(timespec="seconds")
    return text


def filter_controls(filters: FilterSet) -> dict[str, Control]:
    found = {}
    for name, each in filters.filters.items():
        value, errors = filters.data.get(name, ""), filters.errors.get(name, ())
        control = found[name] = Control(name, str(each.label), value, errors=errors)
        if isinstance(each, ChoiceFilter):
            control.offer(each.extra["choices"], _("Any"))
        elif isinstance(each, DateTimeFilter):
            control.widget = "datetime-local"
    return found


def posted(request: HttpRequest) -> dict[str, str]:
    """The posted fields, with the line breaks that were typed and not the browser's CRLF."""
    return {name: str(text).replace("\r\n", "\n") for name, text in request.POST.items()}


def numbered(form: Mapping[str, str], prefix: str) -> list[str]:
    """The values of the fields that end in 0, 1, 2 and so on."""
    names = takewhile(form.__contains__, (f"{prefix}{index}" for index in count()))
    return [form[name] for name in names]


def searched(request: HttpRequest) -> str:
    """What is in the page's search box, without the NUL that no database takes."""
    return request.GET.get("q", "").replace("\0", "").strip()


def typed_values(
    serializer: serializers.Serializer[Any],
    names: Sequence[str],
    form: Mapping[str, str],
    prefix: str = "",
) -> dict[str, Any]:
    """Those fields of a posted form, as the serializer takes them."""
    values: dict[str, Any] = {}
    for name in names:
        field, text = serializer.fields[name], form.get(prefix + name, "")
        if isinstance(field, serializers.BooleanField):
            values[name] = bool(text)
        else:
            values[name] = None if field.allow_null and not text else text
    return values


def sort_out(
    serializer: serializers.Serializer[Any], values: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The valid values of a half-filled form, and the errors of those that are filled in."""
    valid, errors = {}, {}
    for name, value in values.items():
        try:
            valid[name] = serializer.fields[name].run_validation(value)
        except serializers.ValidationError as error:
            if value:
                errors[name] = error.detail
    return valid, errors
