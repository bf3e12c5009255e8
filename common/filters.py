"""Filters by part of a name."""

import re
from typing import Any

import django_filters
from django.db.models import Q, QuerySet


def containing(field: str, text: str) -> Q:
    """In any letter case."""
    # SQLite's LIKE knows the case of ASCII letters only, and its REGEXP is much slower.
    if any(not letter.isascii() and letter.lower() != letter.upper() for letter in text):
        return Q((f"{field}__iregex", re.escape(text)))
    return Q((f"{field}__icontains", text))


class PartFilter(django_filters.CharFilter):  # type: ignore[misc]
    def filter(self, rows: QuerySet[Any], text: str) -> QuerySet[Any]:
        return rows.filter(containing(self.field_name, text)) if text else rows
