"""Filters by time that take any text, however odd its year or its offset."""

from datetime import UTC, datetime
from typing import Any

import django_filters
from django import forms
from django.utils.translation import gettext as _


class _MomentField(forms.DateTimeField):
    def to_python(self, value: Any) -> datetime | None:
        # PostgreSQL refuses an offset of 16 hours or more, and year 1 may have no time in UTC.
        try:
            moment = super().to_python(value)
            return moment.astimezone(UTC) if moment else None
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid"], "invalid") from None


class MomentFilter(django_filters.DateTimeFilter):  # type: ignore[misc]
    field_class = _MomentField


class RangeForm(forms.Form):
    """For a filter set that has the moments `since` and `until`."""

    def clean(self) -> None:
        since, until = map(self.cleaned_data.get, ("since", "until"))
        if since and until and until < since:
            self.add_error("until", _("The range ends before it starts."))
