"""No two user names differ in letter case alone."""

from typing import Any
from unicodedata import normalize

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def refuse_lookalike(name: str, user: User | None) -> None:
    """Compared here, since SQLite knows the case of ASCII letters only."""
    others = User.objects.exclude(pk=user.pk) if user else User.objects.all()
    for other in others.values_list("username", flat=True):
        if _folded(other) == _folded(name):
            raise ValidationError(_("There is already a user named %(name)s.") % {"name": other})


def check_new_user(instance: User, raw: bool, **_details: Any) -> None:
    """For `createsuperuser`, which goes through no serializer."""
    if instance.pk is None and not raw:
        refuse_lookalike(instance.username, None)


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold()
