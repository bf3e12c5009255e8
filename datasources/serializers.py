"""The one validation of datasources, for pages, API and commands."""

from collections.abc import Mapping
from typing import Any, Protocol

from django.db.models import Q
from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from common.confirmation import Confirmable
from common.validation import StrictSerializer, blame
from common.versioned import Versioned
from datasources.connections import confined_connector
from datasources.encryption import readable
from datasources.jdbc import refuse_unsafe_options
from datasources.models import DEFAULT_MAX_RUNS, Datasource
from engine.connectors import KINDS, connector_class, parse_url
from engine.connectors.base import Setting
from engine.errors import SyncError
from teams import access, audit
from teams.fields import ProjectField
from teams.models import Role

_MAX_RUNS_HELP = format_lazy(
    gettext_lazy("Further runs that use this datasource wait. If empty, {most}."),
    most=DEFAULT_MAX_RUNS,
)


class Configured(Protocol):
    """Something with settings and sealed secrets, such as a datasource or an alert channel."""

    settings: Any


class ConnectionSerializer(StrictSerializer):
    """How to reach a system. What is left out stays as it was; a secret of null is removed."""

    kind = serializers.ChoiceField(KINDS, required=False)
    url = serializers.CharField(write_only=True, required=False, allow_blank=True, max_length=4000)
    settings = serializers.DictField(
        child=serializers.CharField(
            allow_blank=True, allow_null=True, trim_whitespace=False, max_length=20_000
        ),
        required=False,
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saved = self.instance or Datasource()
        kind, given = attrs.get("kind"), attrs.get("settings", {})
        if url := attrs.pop("url", ""):
            with blame("url"):
                refuse_unsafe_options(url)
                url_kind, from_url = parse_url(url)
                if "\0" in "".join(from_url.values()):
                    raise SyncError(_("This URL holds a NUL character."))
            if kind and kind != url_kind:
                raise serializers.ValidationError({"url": [_("This URL is of another kind.")]})
            kind = url_kind
            given = given | {name: text for name, text in from_url.items() if not given.get(name)}
        kind = kind or saved.kind
        if not kind:
            raise serializers.ValidationError({"kind": [_("Choose a kind, or give a URL.")]})
        if saved.kind and kind != saved.kind:
            message = _("The kind cannot change; add another datasource instead.")
            raise serializers.ValidationError({"kind": [message]})
        try:
            settings, secrets = merge_settings(connector_class(kind).fields, saved, given)
            confined_connector(kind, settings | secrets).validate()
        except SyncError as error:
            raise serializers.ValidationError(refusal(error)) from None
        return attrs | {"kind": kind, "settings": settings, "secrets": secrets}

    def test(self) -> str:
        """Connect with the validated settings, saved or not, and say what answered."""
        found = self.validated_data
        with confined_connector(found["kind"], found["settings"] | found["secrets"]) as connector:
            return connector.test()


class DatasourceSerializer(
    ConnectionSerializer, Confirmable, Versioned, serializers.ModelSerializer[Datasource]
):
    project = ProjectField(Role.ADMIN)
    address = serializers.CharField(source="system.address", read_only=True)
    saved_secrets = serializers.SerializerMethodField()

    class Meta:
        model = Datasource
        fields = [
            *("id", "name", "project", "kind", "url", "settings", "max_runs"),
            *("address", "saved_secrets", "updated_at", "version", "confirm"),
        ]
        extra_kwargs = {"max_runs": {"help_text": _MAX_RUNS_HELP}}

    def get_saved_secrets(self, datasource: Datasource) -> list[str]:
        return sorted(readable(datasource, "secrets"))

    def warning(self, values: Mapping[str, Any]) -> str:
        saved, project = self.instance, values.get("project")
        # A command applies a whole file, in which the jobs may move too.
        if not saved or project in (None, saved.project) or not access.current().user:
            return ""
        uses = Q(source=saved) | Q(more_sources=saved) | Q(target=saved) | Q(id_source=saved)
        jobs = saved.project.jobs.filter(uses)
        if not (names := access.names_of(jobs)):
            return ""
        message = _(
            "These jobs in %(old)s use this datasource: %(jobs)s. They will go on running, "
            "but only someone who is also an editor in %(new)s will be able to change them."
        )
        return message % {"old": saved.project, "new": project, "jobs": names}

    def create(self, validated_data: dict[str, Any]) -> Datasource:
        return self.update(Datasource(project=access.home_project(Role.ADMIN)), validated_data)

    def update(self, instance: Datasource, validated_data: dict[str, Any]) -> Datasource:
        before = instance.settings | readable(instance, "secrets")
        settings, secrets = validated_data.pop("settings"), validated_data.pop("secrets")
        after = settings | secrets
        audit.note_leaving(instance, validated_data.get("project"))
        changed = audit.assign(instance, validated_data)
        changed += [name for name in after | before if before.get(name) != after.get(name)]
        # Secrets under a lost key are kept only for their own address.
        if _has_moved(instance.system.fields, instance, settings):
            instance.sealed_secrets = ""
        instance.settings, instance.secrets = settings, secrets
        audit.save(instance, changed)
        return instance


class TableQuerySerializer(serializers.Serializer[Any]):
    schema = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    table = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)


def refusal(error: SyncError) -> dict[str, Any]:
    """A connector's refusal in the shape of this module's errors."""
    if error.setting:
        return {"settings": {error.setting: [str(error)]}}
    return {"non_field_errors": [str(error)]}


def merge_settings(
    fields: tuple[Setting, ...], saved: Configured, given: Mapping[str, str | None]
) -> tuple[dict[str, str], dict[str, str]]:
    names = [field.name for field in fields]
    for name in given.keys() - set(names):
        message = _("There is no such setting; choose from %(names)s.")
        raise SyncError(message % {"names": ", ".join(names)}, setting=ascii(name)[1:-1])
    settings = {}
    for field in fields:
        if field.secret:
            continue
        before = saved.settings.get(field.name, field.default)
        text = given.get(field.name, before) or field.default
        # White space alone may be meant, as in a delimiter.
        settings[field.name] = text.strip() or text
    secrets, kept = {}, readable(saved, "secrets")
    for field in fields:
        typed = given.get(field.name, "")
        if field.secret and typed:
            secrets[field.name] = typed
        elif field.name in kept and typed is not None:
            if _has_moved(fields, saved, settings):
                message = _("Enter this again: the saved one is only sent to the saved address.")
                raise SyncError(message, setting=field.name)
            secrets[field.name] = kept[field.name]
    return settings, secrets


def _has_moved(fields: tuple[Setting, ...], saved: Configured, settings: Mapping[str, str]) -> bool:
    guards = (field for field in fields if field.guards_secrets)
    return any(
        settings.get(field.name) != saved.settings.get(field.name, field.default)
        for field in guards
    )
