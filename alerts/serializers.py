"""The one validation of alert channels, for pages, API and commands."""

from copy import copy
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from alerts.delivery import send_test
from alerts.kinds import KINDS, service
from alerts.models import Channel, Delivery
from common.versioned import Versioned
from datasources.encryption import readable
from datasources.serializers import merge_settings, refusal
from engine.errors import SyncError
from jobs.serializers.addresses import addresses_in
from teams import audit
from teams.fields import NameField
from teams.models import Project, Verb


class ChannelSerializer(Versioned, serializers.ModelSerializer[Channel]):
    """A setting that is left out stays as it was; a secret of null is removed."""

    kind = serializers.ChoiceField(list(KINDS), required=False)
    settings = serializers.DictField(
        child=serializers.CharField(
            allow_blank=True, allow_null=True, trim_whitespace=False, max_length=4000
        ),
        required=False,
    )
    projects = NameField(
        slug_field="name",
        queryset=Project.objects.all(),
        many=True,
        required=False,
        label=gettext_lazy("Projects"),
        help_text=gettext_lazy("With none, it hears of every project."),
    )
    saved_secrets = serializers.SerializerMethodField()

    class Meta:
        model = Channel
        fields = [
            "id",
            "name",
            "kind",
            "settings",
            "saved_secrets",
            "enabled",
            "projects",
            "version",
        ]

    def get_saved_secrets(self, channel: Channel) -> list[str]:
        return sorted(readable(channel, "secrets"))

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saved = self.instance or Channel()
        kind = attrs.get("kind") or saved.kind
        if not kind:
            raise serializers.ValidationError({"kind": [_("Choose a kind.")]})
        if saved.kind and kind != saved.kind:
            message = _("The kind cannot change; add another alert channel instead.")
            raise serializers.ValidationError({"kind": [message]})
        try:
            settings, secrets = merge_settings(KINDS[kind].fields, saved, attrs.get("settings", {}))
            service(kind, settings | secrets)
        except SyncError as error:
            raise serializers.ValidationError(refusal(error)) from None
        return attrs | {"kind": kind, "settings": settings, "secrets": secrets}

    def test(self) -> None:
        """Send a message with the validated settings, saved or not."""
        send_test(_changed(copy(self.instance or Channel()), self.validated_data))

    def create(self, validated_data: dict[str, Any]) -> Channel:
        return self.update(Channel(), validated_data)

    @transaction.atomic
    def update(self, instance: Channel, validated_data: dict[str, Any]) -> Channel:
        verb = Verb.CHANGED if instance.pk else Verb.CREATED
        before = _addresses(instance)
        _changed(instance, validated_data).save()
        instance.deliveries.filter(recipient__in=before - _addresses(instance)).update(due_at=None)
        if "projects" in validated_data:
            instance.projects.set(validated_data["projects"])
        audit.record(verb, instance)
        return instance


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = [
            *("id", "channel", "recipient", "title", "body", "is_good_news"),
            *("created_at", "due_at", "sent_at", "attempts", "error"),
        ]


def _addresses(channel: Channel) -> set[str]:
    return set(addresses_in(channel.settings.get("to", "")))


def _changed(channel: Channel, values: dict[str, Any]) -> Channel:
    for name in values.keys() - {"projects"}:
        setattr(channel, name, values[name])
    return channel
