import hashlib
import re
import secrets
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from engine.errors import SyncError

# It always exists, so that someone who works alone never has to think of projects.
DEFAULT_PROJECT = 1


class Role(models.TextChoices):
    """Each may do all that those before it may."""

    VIEWER = "viewer", _("Viewer")
    OPERATOR = "operator", pgettext_lazy("role", "Operator")
    EDITOR = "editor", _("Editor")
    ADMIN = "admin", _("Admin")

    def includes(self, other: Role) -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Project(models.Model):
    name = models.CharField(_("name"), max_length=200, unique=True)
    description = models.CharField(_("description"), max_length=500, blank=True)
    # What its new jobs start from, as `JobSerializer` takes it.
    job_defaults = models.JSONField(default=dict)

    class Meta:
        ordering = ["name"]
        verbose_name = _("project")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        if self.pk == DEFAULT_PROJECT:
            raise SyncError(gettext("The first project cannot be deleted, only renamed."))
        try:
            # An alert channel that lost its only project would hear of every project.
            for link in self._meta.get_fields(include_hidden=True):
                if isinstance(link, models.ManyToManyRel):
                    users = link.field.model._default_manager.filter(**{link.field.name: self})
                    if users:
                        raise models.ProtectedError("", set(users))
            with transaction.atomic():
                self.event_set.update(deleted_project=self.name)
                return super().delete(*args, **kwargs)
        except models.ProtectedError as error:
            message = gettext("%(name)s cannot be deleted while it holds these: %(things)s.")
            things = ", ".join(sorted(map(str, error.protected_objects))[:20])
            raise SyncError(message % {"name": self.name, "things": things}) from None


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(_("role"), max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


class Token(models.Model):
    """A personal API token. Only its digest is kept, and it can do what its user can."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("name"), max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("token")

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        # The secret is long and random, so a slow hash would add nothing.
        return hashlib.sha256(secret.encode()).hexdigest()

    def draw_secret(self) -> str:
        secret = f"syncdeck_{secrets.token_urlsafe(32)}"
        self.digest = self.digest_of(secret)
        return secret


class Verb(models.TextChoices):
    CREATED = "created", _("Created")
    CHANGED = "changed", _("Changed")
    DELETED = "deleted", _("Deleted")
    RESTORED = "restored", _("Restored")
    RAN = "ran", _("Ran")
    STOPPED = "stopped", _("Stopped")
    PAUSED = "paused", _("Paused")
    RESUMED = "resumed", _("Resumed")
    RESET = "reset", _("Reset the watermark")


# A list of settings, or a change of role; not the SQL of a cure.
_KEYS = re.compile(r"\w+(?:, \w+)*|\S+ → \S+")
_LABELS = {
    "project": _("Project"),
    "job_defaults": _("Defaults for new jobs"),
    "is_site_admin": _("Site admin"),
}


class Event(models.Model):
    """One line of the audit. It holds names and not keys, so that it outlives what it names."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty for the command line.
    user = models.CharField(max_length=150, blank=True)
    verb = models.CharField(max_length=10, choices=Verb)
    # A model's label, such as "jobs.job".
    kind = models.CharField(max_length=100)
    name = models.CharField(max_length=500)
    detail = models.TextField(blank=True)
    link = models.CharField(max_length=200, blank=True)
    # Only site admins see an event with none.
    project = models.ForeignKey(Project, models.SET_NULL, null=True, db_index=False)
    # Its project's last name, once that project is gone.
    deleted_project = models.CharField(max_length=200, blank=True, default="")

    class Meta:
        # One for each exact filter of the audit, each in its order.
        indexes = [
            models.Index(fields=[name, "id"]) for name in ("project", "verb", "deleted_project")
        ]

    def __str__(self) -> str:
        return f"{self.user} {self.verb} {self.name}"

    @property
    def kind_label(self) -> str:
        return str(apps.get_model(self.kind)._meta.verbose_name)

    @property
    def shown_detail(self) -> str:
        """With the settings and the roles that it lists in the viewer's language."""
        # What comes before is a user's name, or a version's number.
        subject, colon, keys = self.detail.rpartition(": ")
        if self.verb not in (Verb.CHANGED, Verb.RESTORED) or not _KEYS.fullmatch(keys):
            return self.detail
        model = apps.get_model(self.kind)
        labels = {field.name: capfirst(field.verbose_name) for field in model._meta.fields}
        labels |= _LABELS | dict(Role.choices) | getattr(model, "setting_labels", dict)()
        return subject + colon + re.sub(r"\w+", lambda key: str(labels.get(key[0], key[0])), keys)

    @property
    def project_name(self) -> str | None:
        return self.project.name if self.project else self.deleted_project or None


class Submission(models.Model):
    """A form that a page has sent, so that it is known if it comes again."""

    digest = models.CharField(max_length=64, unique=True)
    # The page that followed; empty while the form is being answered.
    location = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
