"""Saves that are allowed, but only to someone who has read a warning."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common.validation import StrictSerializer


class Confirmable(StrictSerializer):
    """A save that has a warning is refused with it, until it is sent with `confirm`."""

    confirm = serializers.BooleanField(
        write_only=True, required=False, help_text=_("Save in spite of a warning.")
    )

    def warning(self, values: Mapping[str, Any]) -> str:
        """What saving those valid values would break, if anything."""
        raise NotImplementedError

    def run_validation(self, *args: Any, **kwargs: Any) -> Any:
        values = super().run_validation(*args, **kwargs)
        if not values.pop("confirm", False) and (warning := self.warning(values)):
            raise serializers.ValidationError({"confirm": [warning]})
        return values


def is_confirmed(form: Mapping[str, str]) -> bool:
    """Whether a page's form was sent by the button of templates/parts/confirmation.html."""
    return form.get("action") == "save-anyway"
