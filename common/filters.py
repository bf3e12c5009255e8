"""What the lists' filters share."""

import re
from typing import Any

import django_filters
from django.db.models import Q, QuerySet


def containing(field: str, text: str) -> Q:
    """In any letter case."""
    # SQLite, and PostgreSQL in the C locale, know the case of ASCII letters only. LIKE is quicker.
    if any(not letter.isascii() and letter.lower() != letter.upper() for letter in text):
        cases = ((letter, letter.lower(), letter.upper()) for letter in text)
        pattern = "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in map(set, cases))
        return Q((f"{field}__regex", pattern))
    return Q((f"{field}__icontains", text))


def matching(filters: django_filters.FilterSet) -> QuerySet[Any]:
    """No row while a filter is not valid, where django-filter would pass over that filter."""
    rows: QuerySet[Any] = filters.qs if filters.is_valid() else filters.queryset.none()
    return rows


class PartFilter(django_filters.CharFilter):  # type: ignore[misc]
    def filter(self, rows: QuerySet[Any], text: str) -> QuerySet[Any]:
        return rows.filter(containing(self.field_name, text)) if text else rows
