"""A spec's settings as serializer fields, and their values as a spec."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import Any, get_args

import msgspec
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from jobs.choices import JobKind
from jobs.models import Job
from jobs.serializers.shares import ShareField
from jobs.spec import DERIVED, JobSpec, TableSpec, names_of
from jobs.versions.references import LISTS, MODELS, reference_to, things_of

type FieldRecipe = tuple[Any, dict[str, Any]]

_FLAGS = ("takes_parameters", "advanced")
_FIELDS: dict[object, type] = {
    str: serializers.CharField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    bool: serializers.BooleanField,
    datetime: serializers.DateTimeField,
}
_OWN_FIELDS = {"worker_group": serializers.SlugField, "max_shrink": ShareField}


@cache
def recipes(group: Any) -> dict[str, FieldRecipe]:
    """The class and the options of the field for each `setting`."""
    found = {}
    for each in (each for each in fields(group) if each.metadata):
        kind, *nullable = get_args(each.type) or [each.type]
        options = {name: value for name, value in each.metadata.items() if name not in _FLAGS}
        options |= {"required": False, "allow_null": bool(nullable)}
        for name in ("label", "help_text"):
            options[name] = gettext_lazy(options[name]) if options[name] else None
        if kind is str:
            options["allow_blank"] = True
        usual = serializers.ChoiceField if "choices" in options else _FIELDS[kind]
        found[each.name] = _OWN_FIELDS.get(each.name, usual), options
    return found


def plain(value: object) -> Any:
    """A spec, or a part of one, as the dicts and lists of its JSON."""
    return msgspec.json.decode(msgspec.json.encode(value))


def plain_table(table: TableSpec) -> dict[str, Any]:
    """As `TableSerializer` takes it."""
    return {name: value for name, value in plain(table).items() if name not in DERIVED}


def changed_spec(job: Job, values: Mapping[str, Any]) -> JobSpec:
    """The job's spec with these validated settings."""
    if isinstance(sources := values.get("source"), list):
        values = {**values, "source": sources[0], "more_sources": sources[1:]}
    elif "source" in values:
        values = {**values, "more_sources": []}
    settings = {name: values.get(name, getattr(job.spec, name)) for name in names_of(JobSpec)}
    for key in MODELS:
        # From the job's row, since its datasources may have moved to another project.
        given = values[key] if key in values else things_of(job, key)
        things = given if isinstance(given, list) else filter(None, [given])
        references = [reference_to(each) for each in sorted(set(things), key=lambda each: each.pk)]
        settings[key] = references if key in LISTS else next(iter(references), None)
    kinds = {"raw_json": JobKind.RAW, "script": JobKind.SCRIPT}
    settings["kind"] = next((kinds[name] for name in kinds if settings[name]), JobKind.FORM)
    return msgspec.convert(settings, JobSpec)
