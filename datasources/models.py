from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from datasources.connections import confined_connector
from datasources.encryption import Encrypted
from engine.connectors import KINDS, connector_class
from engine.connectors.base import Connector
from engine.errors import SyncError
from teams.access import names_of
from teams.models import DEFAULT_PROJECT, Project

DEFAULT_MAX_RUNS = 4


class Datasource(models.Model):
    """One system at one address. Its connector says which settings it has."""

    name = models.CharField(_("name"), max_length=200, unique=True)
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="datasources", default=DEFAULT_PROJECT
    )
    kind = models.CharField(_("kind"), max_length=30)
    settings = models.JSONField(default=dict)
    sealed_secrets = models.TextField(blank=True)
    secrets = Encrypted()
    max_runs = models.PositiveSmallIntegerField(
        _("most runs at once"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
    )
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("datasource")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasource", args=[self.pk])

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        try:
            return super().delete(*args, **kwargs)
        except models.ProtectedError as error:
            jobs = names_of(error.protected_objects)
            message = gettext("%(name)s cannot be deleted while these jobs use it: %(jobs)s.")
            raise SyncError(message % {"name": self.name, "jobs": jobs}) from None

    @staticmethod
    def setting_labels() -> dict[str, str]:
        fields = (field for kind in KINDS for field in connector_class(kind).fields)
        return {field.name: gettext(field.label) for field in fields}

    @property
    def system(self) -> Connector:
        """A connector without the secrets: for what it can do and where it is, not to connect."""
        return connector_class(self.kind)(self.settings)

    def connect(self) -> Connector:
        return confined_connector(self.kind, self.settings | self.secrets)
