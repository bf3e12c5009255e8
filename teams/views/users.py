"""Site admins' pages for users."""

from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.controls import Control, controls, posted, typed_values
from common.names import first_names
from common.paging import ByUsername, page_of
from common.redirects import after_saving, try_to_delete
from common.validation import valid
from teams.authentication import lock_outs
from teams.models import Project, Role
from teams.serializers import ProjectSerializer, UserSerializer, delete_user
from teams.views.projects import role_control

_FIELDS = ("username", "password", "is_site_admin", "is_active")


def user_list(request: HttpRequest) -> HttpResponse:
    page = page_of(User.objects.prefetch_related("memberships__project"), request, ByUsername)
    locked = lock_outs()
    rows = [(person, locked.get(person.username)) for person in page.items]
    return render(request, "teams/users.html", {"page": page, "rows": rows})


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    person = None if pk is None else get_object_or_404(User, pk=pk)
    form, errors = posted(request), dict[str, Any]()
    held = dict(person.memberships.values_list("project", "role")) if person else {}
    roles = {
        project: role_control(f"role-{project.pk}", project.name, held.get(project.pk, ""), form)
        for project in Project.objects.all()
    }
    values = dict(UserSerializer(person).data) if person else {"is_active": True}
    version = UserSerializer(person).version_for(form)
    if form:
        values = typed_values(UserSerializer(), _FIELDS, form)
        if not values["password"]:
            del values["password"]
        serializer = UserSerializer(person, data=values | {"version": version})
        if serializer.is_valid():
            with transaction.atomic():
                saved = serializer.save()
                _grant(saved, roles, held)
            if saved == request.user:
                update_session_auth_hash(request, saved)
            return after_saving(request, saved, "user-list")
        errors = serializer.errors
    fields = controls(UserSerializer(), values | {"password": ""}, errors)
    fields["password"].widget = "password"
    if person:
        fields["password"].help = _("Leave empty to keep it. A new one also lifts a lock-out.")
    context: dict[str, Any] = {"person": person, "fields": [fields[name] for name in _FIELDS]}
    context |= {"roles": roles.values(), "version": version, "errors": errors}
    context["question"] = _deletion_question(person) if person else ""
    return render(request, "teams/user.html", context)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    return try_to_delete(request, get_object_or_404(User, pk=pk), delete_user, "user-list")


def _deletion_question(person: User) -> str:
    question = _("Delete %(name)s, with their roles? The audit keeps the name.")
    if tokens := list(person.tokens.all()):
        question = _(
            "Delete %(name)s, with their roles and these API tokens: %(tokens)s? "
            "Whatever uses the tokens will stop working. The audit keeps the name."
        )
    return question % {"name": person, "tokens": ", ".join(first_names(tokens))}


def _grant(person: User, roles: dict[Project, Control], held: dict[int, str]) -> None:
    for project, control in roles.items():
        if control.value != held.get(project.pk, ""):
            members = ProjectSerializer(project).data["members"] | {person.username: control.value}
            members = {name: role for name, role in members.items() if role in Role.values}
            valid(ProjectSerializer(project, data={"members": members}, partial=True)).save()
