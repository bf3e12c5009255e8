"""What the person behind the current request may see and do.

Like the active language, this follows the request, so no caller can forget to pass it on.
Code that has not said whom it acts as may do nothing. Commands and workers act as the site.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.names import first_names
from teams.models import DEFAULT_PROJECT, Project, Role


class Access:
    def __init__(self, user: User | AnonymousUser | None) -> None:
        self.user = user
        self.username = user.get_username() if user else ""
        self.is_site_admin = user is None or user.is_superuser
        # Whether the audit has noted anything of this request.
        self.has_acted = False

    @cached_property
    def _roles(self) -> dict[int, str]:
        if not isinstance(self.user, User):
            return {}
        return dict(self.user.memberships.values_list("project", "role"))

    def project_ids(self, role: Role) -> list[int]:
        """Where at least that role was granted. A site admin needs no grant."""
        return sorted(pk for pk, held in self._roles.items() if Role(held).includes(role))

    def has(self, role: Role, project_id: int | None = None) -> bool:
        """In that project or, with none given, in any."""
        if self.is_site_admin:
            return True
        granted = self.project_ids(role)
        return bool(granted) if project_id is None else project_id in granted


_NOBODY = Access(AnonymousUser())
_current = ContextVar("access", default=_NOBODY)


def current() -> Access:
    return _current.get()


def signed_in_user() -> User:
    user = current().user
    assert isinstance(user, User)
    return user


def act_as(user: User | AnonymousUser) -> None:
    """For the rest of the enclosing `acting_as`, as when the API has read a request's token."""
    _current.set(Access(user))


def acting_as(user: User | AnonymousUser) -> AbstractContextManager[object]:
    return _current.set(Access(user))


def acting_as_site() -> AbstractContextManager[object]:
    """With every right, as whoever can run a command on its machine has."""
    return _current.set(Access(None))


def visible[Rows: QuerySet[Any]](
    rows: Rows, path: str = "project", role: Role = Role.VIEWER
) -> Rows:
    """The rows whose project, found by `path`, grants the role."""
    access = current()
    return (
        rows if access.is_site_admin else rows.filter(**{f"{path}__in": access.project_ids(role)})
    )


def projects(role: Role = Role.VIEWER) -> QuerySet[Project]:
    return visible(Project.objects.all(), "pk", role)


def home_project(role: Role, name: object = "") -> Project:
    """Where something new goes: to the named one of those that grant the role, or to the first."""
    found = min(projects(role), key=lambda each: (each.name != name, each.pk), default=None)
    return found or Project.objects.get(pk=DEFAULT_PROJECT)


def require(role: Role, project_id: int | None = None) -> None:
    if not current().has(role, project_id):
        raise PermissionDenied(_("This needs the role %(role)s.") % {"role": role.label})


def require_site_admin() -> None:
    if not current().is_site_admin:
        raise PermissionDenied(_("Only a site admin may do this."))


def names_of(things: Iterable[Any]) -> str:
    """For a message: the names of the things that the user may see, and a count of the others."""
    unique = set(things)
    seen = sorted(str(each) for each in unique if current().has(Role.VIEWER, each.project_id))
    hidden = len(unique) - len(seen)
    others = [_("%(count)d in other projects") % {"count": hidden}] if hidden else []
    return ", ".join([*first_names(seen), *others])
