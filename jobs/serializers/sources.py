"""The datasources that a job names."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from datasources.models import Datasource
from jobs.models import Job
from jobs.plans.planner import repeated
from teams.access import visible
from teams.fields import NameField
from teams.models import Role

MOST_SOURCES = 100
_NAME = {"type": "string"}


class DatasourceField(NameField[Datasource]):
    default_error_messages = {"does_not_exist": _("There is no datasource named {value}.")}

    def __init__(self, label: Any) -> None:
        super().__init__("name", label=label, required=False, allow_null=True)

    def get_queryset(self) -> QuerySet[Datasource]:
        return visible(Datasource.objects.all(), role=Role.EDITOR)


@extend_schema_field({"oneOf": [_NAME, {"type": "array", "items": _NAME}]})
class SourceField(DatasourceField):
    """One datasource, or a list of those that each hold a shard of every table."""

    def get_attribute(self, instance: Any) -> Any:
        if isinstance(instance, Job) and (more := instance.more_sources.all()):
            return [instance.source, *more]
        return super().get_attribute(instance)

    def to_representation(self, value: Any) -> Any:
        return [each.name for each in value] if isinstance(value, list) else value.name

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            return super().to_internal_value(data)
        if not 0 < len(data) <= MOST_SOURCES:
            message = _("Name at least one source, and at most %(most)d.")
            raise serializers.ValidationError(message % {"most": MOST_SOURCES})
        found = list(map(super().to_internal_value, data))
        if twice := repeated([each.name for each in found]):
            raise serializers.ValidationError(_("%(name)s is named twice.") % {"name": twice})
        return found
