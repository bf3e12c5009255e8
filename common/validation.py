"""Serializers are the one validation of pages, API and commands; these carry their verdicts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from engine.errors import SyncError


def valid[Checked: serializers.BaseSerializer[Any]](serializer: Checked) -> Checked:
    serializer.is_valid(raise_exception=True)
    return serializer


def valid_or_told[Checked: serializers.BaseSerializer[Any]](serializer: Checked) -> Checked:
    """For a caller that has no field to put a fault beside."""
    if not serializer.is_valid():
        raise SyncError(in_words(serializer.errors))
    return serializer


@contextmanager
def blame(field: str) -> Iterator[None]:
    """Report the engine's refusal as a fault in that field."""
    try:
        yield
    except SyncError as error:
        raise serializers.ValidationError({field: [str(error)]}) from None


def sentences(errors: object) -> list[str]:
    """Every message in a refusal, or in a serializer's nested errors."""
    if isinstance(errors, serializers.ValidationError):
        errors = errors.detail
    if isinstance(errors, Mapping):
        errors = list(errors.values())
    if isinstance(errors, list):
        return [sentence for item in errors for sentence in sentences(item)]
    return [str(errors)] if errors else []


def in_words(errors: object) -> str:
    return " ".join(dict.fromkeys(sentences(errors)))


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses a key that it does not know, since a misspelt option would be lost in silence."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(
                {ascii(key)[1:-1]: [_("There is no such field.")] for key in unknown}
            )
        if isinstance(data, Mapping):
            data = {name: _as_choice(self.fields[name], value) for name, value in data.items()}
            for name, value in data.items():
                _refuse_overflow(self.fields[name], value)
        return super().to_internal_value(data)


def _refuse_overflow(field: object, value: object) -> None:
    """DRF lets through a time in year 1 or 9999 that has no equal in UTC."""
    if isinstance(field, serializers.DateTimeField) and isinstance(value, str):
        try:
            with suppress(serializers.ValidationError):
                field.to_internal_value(value).astimezone(UTC)
        except OverflowError:
            fault = {str(field.field_name): [field.error_messages["overflow"]]}
            raise serializers.ValidationError(fault) from None


def _as_choice(field: object, value: object) -> object:
    """A choice may be typed in any letter case, and a wrong one is told the right ones."""
    if not isinstance(field, serializers.ChoiceField) or value in (None, ""):
        return value
    choices = {str(choice).casefold(): choice for choice in field.choices}
    listed = _("Choose from %(choices)s.") % {"choices": ", ".join(filter(None, choices))}
    refusal = f"{field.default_error_messages['invalid_choice']} {listed}"
    field.error_messages = {**field.error_messages, "invalid_choice": refusal}
    return choices.get(value.casefold(), value) if isinstance(value, str) else value
