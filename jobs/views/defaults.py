"""The page on which a project's defaults for new jobs are set."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from common.controls import controls, posted, typed_values
from common.redirects import after_saving
from jobs.choices import Engine
from jobs.serializers.defaults import COPY_DEFAULTS, RUN_DEFAULTS, JobDefaultsSerializer
from teams.models import Project


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    project, errors = get_object_or_404(Project, pk=pk), dict[str, Any]()
    serializer = JobDefaultsSerializer(project)
    values = dict(serializer.data)
    if form := posted(request):
        values = typed_values(serializer, list(values), form)
        serializer = JobDefaultsSerializer(project, data=values)
        if serializer.is_valid():
            return after_saving(request, serializer.save(), "project-list")
        errors = serializer.errors
    fields = controls(serializer, values, errors)
    fields["engine"].offer(Engine.choices, _("Automatic"))
    groups = {_("Recovery and alerts"): RUN_DEFAULTS, _("Copying tables"): COPY_DEFAULTS}
    context = {
        "project": project,
        "version": values["version"],
        "errors": errors,
        "groups": [(title, [fields[name] for name in names]) for title, names in groups.items()],
    }
    return render(request, "jobs/defaults.html", context)
