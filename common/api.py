"""What the API's routes share."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.response import Response


def paged(
    view: Any, rows: QuerySet[Any], serializer: type[serializers.Serializer[Any]]
) -> Response:
    """One page of rows that are not of the view's own model."""
    page = serializer(view.paginate_queryset(rows), many=True)
    answer: Response = view.get_paginated_response(page.data)
    return answer


def shape(name: str, /, **fields: Any) -> type[serializers.Serializer[Any]]:
    """A serializer that only describes an answer, for the OpenAPI schema."""
    return type(f"{name}Serializer", (serializers.Serializer,), fields)
