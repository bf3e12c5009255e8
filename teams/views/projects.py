"""Projects and their members."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.confirmation import is_confirmed
from common.controls import Control, controls, posted, typed_values
from common.paging import ByName, page_of
from common.redirects import after_saving, try_to_delete
from common.validation import sentences
from teams import access, audit
from teams.models import DEFAULT_PROJECT, Project, Role
from teams.serializers import ProjectSerializer


def project_list(request: HttpRequest) -> HttpResponse:
    page = page_of(access.projects().prefetch_related("members__user"), request, ByName)
    return render(request, "teams/projects.html", {"page": page})


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    project = None if pk is None else get_object_or_404(Project, pk=pk)
    form, errors = posted(request), dict[str, Any]()
    values = dict(ProjectSerializer(project).data) if project else {}
    members = {
        name: role_control(f"role-{name}", name, role, form)
        for name, role in sorted(values.get("members", {}).items())
    }
    newcomer = Control("newcomer", _("Add a user, by name"), form.get("newcomer", "").strip())
    role = form.get("newcomer_role", Role.VIEWER.value)
    version = ProjectSerializer(project).version_for(form)
    if form:
        roles = {name: control.value for name, control in members.items() if control.value}
        is_member = newcomer.value in roles
        roles |= {str(newcomer.value): role} if newcomer.value else {}
        values = typed_values(ProjectSerializer(), ("name", "description"), form)
        data = values | {"members": roles, "version": version, "confirm": is_confirmed(form)}
        serializer = ProjectSerializer(project, data=data)
        if is_member:
            message = _("%(name)s is a member already; change their role above.")
            errors = {"members": [message % {"name": newcomer.value}]}
        elif serializer.is_valid():
            return after_saving(request, serializer.save(), "project-list")
        else:
            errors = serializer.errors
        newcomer.errors = sentences(errors.get("members"))
    context = {
        "project": project,
        "deletable": project and project.pk != DEFAULT_PROJECT,
        "fields": controls(ProjectSerializer(), values, errors),
        "members": members.values(),
        "newcomer": [newcomer, Control("newcomer_role", _("Role"), role).offer(Role.choices)],
        "version": version,
        "errors": errors,
    }
    return render(request, "teams/project.html", context)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    return try_to_delete(request, get_object_or_404(Project, pk=pk), audit.delete, "project-list")


def role_control(name: str, label: str, held: str, form: Mapping[str, str]) -> Control:
    return Control(name, label, form.get(name, held)).offer(Role.choices, _("No role"))
