"""Serializer fields that name things, and find only those that the user may use."""

from typing import Any

from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from teams.access import projects
from teams.models import Project, Role


@extend_schema_field(str)
class NameField[Named: Model](serializers.SlugRelatedField[Named]):
    def to_internal_value(self, data: Any) -> Named:
        # A NUL or a lone surrogate would reach the database and fail there.
        return super().to_internal_value(serializers.CharField().run_validation(data))


class ProjectField(NameField[Project]):
    default_error_messages = {
        "does_not_exist": _("There is no project named {value} in which you may do this.")
    }

    def __init__(self, role: Role) -> None:
        super().__init__("name", label=_("Project"), required=False)
        self.role = role

    def get_queryset(self) -> QuerySet[Project]:
        return projects(self.role)
