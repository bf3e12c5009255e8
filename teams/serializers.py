"""The one validation of users, projects and tokens, for pages and API."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from axes.utils import reset as unlock
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from common.confirmation import Confirmable
from common.validation import StrictSerializer
from common.versioned import Versioned
from engine.errors import SyncError
from teams import audit
from teams.access import current
from teams.authentication import lock_outs, sign_out_everywhere
from teams.models import Event, Membership, Project, Role, Token, Verb
from teams.usernames import refuse_lookalike


def _password(label: Any, **options: Any) -> serializers.CharField:
    return serializers.CharField(
        label=label, write_only=True, trim_whitespace=False, max_length=1000, **options
    )


class _LockOutField(serializers.DateTimeField):
    @cached_property
    def _lock_outs(self) -> dict[str, datetime]:
        return lock_outs()

    def get_attribute(self, instance: User) -> datetime | None:
        return self._lock_outs.get(instance.username)


class UserSerializer(Versioned, serializers.ModelSerializer[User]):
    password = _password(gettext_lazy("Password"), required=False)
    is_site_admin = serializers.BooleanField(
        source="is_superuser",
        required=False,
        label=gettext_lazy("Site admin"),
        help_text=gettext_lazy("Manages users and projects, and is an admin in every project."),
    )
    is_active = serializers.BooleanField(
        required=False,
        label=gettext_lazy("May sign in"),
        help_text=gettext_lazy("Otherwise the user is signed out, and their tokens are revoked."),
    )
    locked_until = _LockOutField(
        read_only=True,
        allow_null=True,
        help_text=gettext_lazy("Set while failed sign-ins lock the user out from some address."),
    )
    roles = serializers.SerializerMethodField()

    class Meta:
        model = User
        fields = [
            *("id", "username", "password", "is_site_admin", "is_active", "roles"),
            *("last_login", "locked_until", "version"),
        ]
        read_only_fields = ["last_login"]
        extra_kwargs = {"username": {"label": gettext_lazy("User name"), "help_text": ""}}

    def get_roles(self, user: User) -> dict[str, str]:
        return {item.project.name: item.role for item in user.memberships.all()}

    def validate_username(self, name: str) -> str:
        # Users whose names are alike already can still be edited.
        if not self.instance or name != self.instance.username:
            refuse_lookalike(name, self.instance)
        return name

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saved = self.instance or User()
        username = attrs.get("username", saved.username)
        if "password" in attrs:
            try:
                validate_password(attrs["password"], User(username=username))
            except ValidationError as error:
                raise serializers.ValidationError({"password": error.messages}) from None
        elif saved.pk and username != saved.username and saved.check_password(username):
            message = _("This name needs a new password with it.")
            raise serializers.ValidationError({"password": [message]})
        if not self.instance and "password" not in attrs:
            raise serializers.ValidationError({"password": [_("A new user needs a password.")]})
        if self.instance and self.instance == current().user:
            for name, source in (("is_site_admin", "is_superuser"), ("is_active", "is_active")):
                if attrs.get(source) is False:
                    message = _("Another site admin must do this, so that one is always left.")
                    raise serializers.ValidationError({name: [message]})
        return attrs

    def create(self, validated_data: dict[str, Any]) -> User:
        return self.update(User(), validated_data)

    @transaction.atomic
    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        changed = audit.assign(instance, validated_data)
        if "password" in validated_data:
            instance.set_password(validated_data["password"])
            unlock(username=instance.username)
        if "is_active" in changed and instance.pk:
            sign_out_everywhere(instance)
        audit.save(instance, [name.replace("is_superuser", "is_site_admin") for name in changed])
        return instance


def delete_user(user: User) -> None:
    if user == current().user:
        raise SyncError(_("Another site admin must do this, so that one is always left."))
    audit.delete(user)


class PasswordSerializer(StrictSerializer):
    old_password = _password(gettext_lazy("Current password"))
    new_password = _password(gettext_lazy("New password"))

    def validate_new_password(self, password: str) -> str:
        validate_password(password, self.instance)
        return password

    def validate_old_password(self, password: str) -> str:
        assert self.instance
        # As a sign-in, so that whoever holds a token or an open browser cannot guess without end.
        name = self.instance.username
        if not authenticate(self.context["request"], username=name, password=password):
            raise serializers.ValidationError(_("This is not your current password."))
        return password

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        instance.set_password(validated_data["new_password"])
        audit.save(instance, ["password"])
        return instance


class MembersField(serializers.DictField):
    child = serializers.ChoiceField(Role.choices)

    def get_attribute(self, instance: Project) -> dict[str, str]:
        return {item.user.username: item.role for item in instance.members.all()}

    def to_internal_value(self, data: Any) -> dict[str, str]:
        roles = super().to_internal_value(data)
        names = [name for name in roles if name.isprintable()]
        known = User.objects.filter(username__in=names).values_list("username", flat=True)
        if unknown := sorted(roles.keys() - set(known)):
            message = _("There is no user named %(name)s.")
            raise serializers.ValidationError(message % {"name": unknown[0]})
        return roles


class ProjectSerializer(Confirmable, Versioned, serializers.ModelSerializer[Project]):
    members = MembersField(required=False, help_text=gettext_lazy("Each user name with its role."))

    class Meta:
        model = Project
        fields = ["id", "name", "description", "members", "version", "confirm"]

    def warning(self, values: Mapping[str, Any]) -> str:
        if current().is_site_admin or "members" not in values:
            return ""
        admins = [name for name, role in values["members"].items() if role == Role.ADMIN]
        if User.objects.filter(username__in=admins, is_active=True).exists():
            return ""
        return _(
            "This leaves the project with no admin. You will no longer manage it, "
            "and only a site admin can give you the role back."
        )

    def create(self, validated_data: dict[str, Any]) -> Project:
        return self.update(Project(), validated_data)

    @transaction.atomic
    def update(self, instance: Project, validated_data: dict[str, Any]) -> Project:
        members = validated_data.pop("members", None)
        audit.save(instance, audit.assign(instance, validated_data))
        if members is not None:
            _grant(instance, members)
        return instance


def _grant(project: Project, roles: Mapping[str, str]) -> None:
    before = dict(project.members.values_list("user__username", "role"))
    changed = sorted(name for name in {*before, *roles} if before.get(name) != roles.get(name))
    project.members.filter(user__username__in=changed).delete()
    users = User.objects.filter(username__in=[name for name in changed if name in roles])
    Membership.objects.bulk_create(
        Membership(project=project, user=user, role=roles[user.username]) for user in users
    )
    for name in changed:
        change = f"{name}: {before.get(name, '—')} → {roles.get(name, '—')}"
        audit.record(Verb.CHANGED, project, change)


class TokenSerializer(StrictSerializer, serializers.ModelSerializer[Token]):
    days = serializers.IntegerField(
        label=gettext_lazy("Days until it expires"),
        help_text=gettext_lazy("Leave empty for a token that lasts until it is revoked."),
        write_only=True,
        required=False,
        allow_null=True,
        min_value=1,
        max_value=3650,
    )
    token = serializers.SerializerMethodField(
        help_text=gettext_lazy("Shown once, when it is made.")
    )

    class Meta:
        model = Token
        fields = ["id", "name", "days", "token", "created_at", "expires_at", "used_at"]
        read_only_fields = ["expires_at", "used_at"]

    def get_token(self, _token: Token) -> str | None:
        return getattr(self, "_secret", None)

    def create(self, validated_data: dict[str, Any]) -> Token:
        days = validated_data.pop("days", None)
        token = Token(**validated_data)
        token.expires_at = timezone.now() + timedelta(days=days) if days else None
        self._secret = token.draw_secret()
        audit.save(token, [])
        return token


class EventSerializer(serializers.ModelSerializer[Event]):
    project = serializers.CharField(source="project_name", read_only=True, allow_null=True)

    class Meta:
        model = Event
        fields = ["id", "at", "user", "verb", "kind", "name", "detail", "link", "project"]
