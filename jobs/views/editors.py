"""Pages that make and change jobs. Those that show a job with its runs are in runs.views."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.controls import Control, posted
from common.downloads import download
from common.redirects import after_saving, show_refusal
from datasources.models import Datasource
from jobs import clones
from jobs.builder.draft import Draft
from jobs.builder.page import BuilderPage
from jobs.builder.texts import RawPage, ScriptPage, TextPage
from jobs.checks.cures import apply_cure
from jobs.checks.inspection import check_job
from jobs.choices import JobKind
from jobs.datax_import.files import Importer
from jobs.models import Job
from jobs.plans.portable_json import downloadable, table_json
from teams.access import home_project, projects, visible
from teams.models import Role


def edit(request: HttpRequest, pk: int) -> HttpResponseBase:
    job = get_object_or_404(Job, pk=pk)
    if job.kind == JobKind.FORM:
        return build(request, job)
    return _write(RawPage if job.kind == JobKind.RAW else ScriptPage, request, job)


def build(request: HttpRequest, job: Job | None = None) -> HttpResponseBase:
    if not visible(Datasource.objects.all(), role=Role.EDITOR).exists():
        return render(request, "jobs/builder/no_datasources.html", {"kind": JobKind.FORM})
    form = posted(request)
    draft = Draft.from_form(form) if form else Draft.start(job, request.GET.dict())
    action = form.get("action", "")
    draft.act(action)
    page = BuilderPage(draft, job)
    verb, _colon, confirmed = action.partition(":")
    if verb == "save" and not draft.picker and (saved := page.save_draft(confirmed)):
        return after_saving(request, saved)
    if action == "check" and not draft.picker:
        page.check()
    if action == "download" and page.preview.portable:
        name = draft.settings["name"] or draft.table["target_table"]
        return download([downloadable(page.preview.portable)], name, "json", "application/json")
    return render(request, "jobs/builder/page.html", {"page": page, "job": job, "kind": "form"})


def _write(editor: type[TextPage], request: HttpRequest, job: Job | None = None) -> HttpResponse:
    form = posted(request)
    page = editor(job, form, request.GET.get("project", ""))
    if saved := page.act(form.get("action", "")):
        return after_saving(request, saved)
    return render(request, page.template, {"page": page, "job": job, "kind": page.body})


write_json, write_script = partial(_write, RawPage), partial(_write, ScriptPage)


@require_POST
def clone(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    with show_refusal(request):
        copy = clones.clone(job)
        told = _("This is the copy. It will not run by itself until you say so.")
        messages.success(request, told)
        return redirect("job-edit", copy.pk)
    return redirect(job)


def upload(request: HttpRequest) -> HttpResponse:
    form, files = posted(request), request.FILES.getlist("files")
    project = home_project(Role.ADMIN, form.get("project"))
    switches = {
        "keep_raw": _("Keep them as raw JSON, even where the builder could hold them"),
        "replace": _("Replace jobs of the same name"),
    }
    importer = Importer(project, replace="replace" in form, keep_raw="keep_raw" in form)
    if request.method == "POST" and not files:
        messages.error(request, _("Choose at least one file."))
    context = {
        "results": [importer.import_file(file.name or "", file) for file in files],
        "project": Control("project", _("Project"), project.name).offer_names(projects(Role.ADMIN)),
        "switches": [Control(key, text, key in form, "checkbox") for key, text in switches.items()],
    }
    return render(request, "jobs/import.html", context)


@require_POST
def check(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    check_job(job)
    if not job.findings:
        messages.success(request, _("The check found nothing wrong."))
    return redirect(job)


@require_POST
def cure(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    with show_refusal(request):
        apply_cure(job, request.POST.get("id", ""))
        messages.success(request, _("The target was altered, and the job was checked again."))
    return redirect(job)


def download_raw(_request: HttpRequest, pk: int) -> HttpResponseBase:
    job = get_object_or_404(Job, pk=pk, kind=JobKind.RAW)
    return download([job.spec.raw_json, "\n"], job.name, "json", "application/json")


def download_table(request: HttpRequest, pk: int, table: int) -> HttpResponseBase:
    job = get_object_or_404(Job, pk=pk)
    mapping = get_object_or_404(job.tables, pk=table)
    with show_refusal(request):
        text = table_json(job.spec, mapping.spec)
        return download([text], f"{job.name} {mapping.target_table}", "json", "application/json")
    return redirect(job)
