"""The OpenAPI schema, and a page that is drawn from it with no script and no outside file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import resolve
from django.utils import translation
from django.utils.translation import gettext as _
from drf_spectacular.authentication import BasicScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.routes import RULES
from jobs.models import Job
from teams.access import visible
from teams.models import Role
from teams.permissions import Anyone, Need

Node = Mapping[str, Any]

_METHODS = ("get", "post", "put", "patch", "delete")
_REFERENCE = "#/components/schemas/"


class _BasicScheme(BasicScheme):  # type: ignore[no-untyped-call]
    """Being defined is what registers it."""

    target_class = "teams.authentication.BasicAuthentication"


@dataclass(frozen=True)
class Type:
    text: str
    # The object that it is or holds, if any.
    shape: str = ""


@extend_schema(exclude=True)
@api_view()
def schema(_request: Request) -> Response:
    return Response(_schema(translation.get_language()))


def reference(request: HttpRequest) -> HttpResponse:
    runnable = visible(Job.objects.all(), role=Role.OPERATOR).first()
    example = {"job": runnable or visible(Job.objects.all()).first(), "may_run": bool(runnable)}
    return render(request, "api/reference.html", _reference(translation.get_language()) | example)


@cache
def _schema(_language: str) -> Node:
    document: Node = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return document


@cache
def _reference(language: str) -> dict[str, Any]:
    document, groups = _schema(language), dict[str, list[Node]]()
    for path, methods in document["paths"].items():
        for method in sorted(methods, key=_METHODS.index):
            operation = methods[method]
            groups.setdefault(operation["tags"][0], []).append(_operation(path, method, operation))
    shapes = document["components"]["schemas"]
    listed = (name for name in shapes if not name.startswith(("Patched", "Paginated")))
    return {"groups": list(groups.items()), "shapes": [(n, _fields(shapes[n])) for n in listed]}


def _operation(path: str, method: str, operation: Node) -> Node:
    status, answer = next(iter(operation["responses"].items()))
    example = path.replace("{id}", "1").replace("{table}", "1").replace("{number}", "1")
    return {
        "method": method.upper(),
        "path": path,
        "description": operation.get("description", ""),
        "need": _words(RULES[resolve(example).view_name].need(method.upper())),
        "query": [
            each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"
        ],
        "body": _content(operation.get("requestBody", {})),
        "status": status,
        "answer": _content(answer),
    }


def _words(need: Need) -> str:
    if isinstance(need, Anyone):
        return _("Site admin") if need is Anyone.SITE_ADMIN else _("Any user")
    return str(need.label)


def _content(message: Node) -> Type | None:
    return next((_type(each["schema"]) for each in message.get("content", {}).values()), None)


def _fields(shape: Node) -> list[Node]:
    return [
        {
            "name": name,
            "type": _type(field),
            "required": name in shape.get("required", ()),
            "description": field.get("description", ""),
        }
        for name, field in shape.get("properties", {}).items()
    ]


def _type(node: Node) -> Type:
    tail = " | null" if node.get("nullable") else ""
    node = node.get("allOf", [node])[0]
    if "$ref" in node:
        name = node["$ref"].removeprefix(_REFERENCE).removeprefix("Patched")
        if name.startswith("Paginated"):
            name = name.removeprefix("Paginated").removesuffix("List")
            return Type(f"{{next, previous, results: [{name}]}}", name)
        return Type(name + tail, name)
    if inner := node.get("items") or node.get("additionalProperties"):
        held = _type(inner)
        return Type(
            (f"[{held.text}]" if "items" in node else f"{{…: {held.text}}}") + tail, held.shape
        )
    if "enum" in node:
        return Type(
            " | ".join(f'"{choice}"' for choice in node["enum"] if choice is not None) + tail
        )
    kind = node.get("format") if node.get("type") == "string" else ""
    return Type((kind or node.get("type", "any")) + tail)
