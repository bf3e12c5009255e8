"""Conflicts between edits, for things that keep no history of their versions."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from common.validation import StrictSerializer


class _VersionField(serializers.CharField):
    def get_attribute(self, _instance: object) -> str:
        # The serializer fills it in, once it has the other fields.
        return ""


class Versioned(StrictSerializer):
    """Its `version` is a digest of what it shows, and a save that names another one is refused."""

    version = _VersionField(
        required=False,
        allow_blank=True,
        help_text=gettext_lazy("Send the one that you read, to be told if it has changed since."),
    )

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown = super().to_representation(instance)
        # Times are shown in the viewer's zone, and move without an edit.
        edited = {
            name: value
            for name, value in shown.items()
            if not isinstance(self.fields[name], serializers.DateTimeField)
        }
        digest = sha256(json.dumps(edited, sort_keys=True).encode())
        return shown | {"version": digest.hexdigest()[:16]}

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        seen = values.pop("version", "")
        if seen and self.instance and seen != self.to_representation(self.instance)["version"]:
            message = _("Someone changed this after you opened it, so nothing was saved.")
            raise serializers.ValidationError({"version": [message]}, "conflict")
        return values

    def version_for(self, form: Mapping[str, str]) -> str:
        """For a page: the version that its form was first drawn from."""
        if form or not self.instance:
            return form.get("version", "")
        return str(self.data["version"])
