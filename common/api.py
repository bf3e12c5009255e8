"""What the API's routes share."""

from collections.abc import Callable, Sequence
from functools import partial
from http import HTTPMethod
from typing import Any

from django.db.models import QuerySet
from django_stubs_ext import StrOrPromise
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response


def _route(
    methods: Sequence[HTTPMethod],
    description: StrOrPromise,
    responses: Any,
    *,
    request: Any = None,
    parameters: Sequence[Any] = (),
    operation_id: str | None = None,
    **options: Any,
) -> Callable[[Callable[..., Response]], Any]:
    """A view set's further route, with its entry in the schema. The `options` go to `action`.

    It is about one thing, and lacks the filters and the paging of the list, unless they say so.
    """
    usual: Any = {"detail": True, "pagination_class": None, "filter_backends": []}
    add = action(**usual | options, methods=methods)
    describe = extend_schema(operation_id, parameters, request, responses, description=description)
    return lambda view: describe(add(view))


get = partial(_route, [HTTPMethod.GET])
post = partial(_route, [HTTPMethod.POST])
get_or_put = partial(_route, [HTTPMethod.GET, HTTPMethod.PUT])


def describe_list[View: Callable[..., Any]](description: StrOrPromise) -> Callable[[View], View]:
    """A view set's docstring would do, but could not be translated."""
    return extend_schema_view(list=extend_schema(description=description))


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
