import json
from io import BytesIO
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import describe_list, get, get_or_put, paged, post, shape
from common.paging import LatestVersionFirst
from common.validation import StrictSerializer, blame, valid
from engine.errors import SyncError
from jobs import history, pauses
from jobs.checks.cures import apply_cure
from jobs.checks.inspection import check_job, obstacles, saved_findings
from jobs.clones import clone
from jobs.datax_import.files import Importer
from jobs.models import Job, JobVersion, TableMapping
from jobs.plans.portable_json import table_definition, table_json
from jobs.serializers import schedules
from jobs.serializers.defaults import JobDefaultsSerializer
from jobs.serializers.job import FindingSerializer, JobSerializer, JobSummarySerializer
from jobs.spec import JobSpec, TableSpec
from teams.access import visible
from teams.api import ProjectViewSet
from teams.fields import ProjectField
from teams.models import Role

_Findings = shape("Findings", findings=FindingSerializer(many=True))
_SCHEDULE_IF_ANY = {200: schedules.ScheduleSerializer, 204: None}
_Definition = shape("Definition", sql=serializers.CharField())
_Imported = shape(
    "Imported",
    job=JobSerializer(),
    note=serializers.CharField(),
    obstacles=serializers.ListField(
        child=serializers.CharField(),
        help_text=gettext_lazy("Why it cannot run yet; empty if nothing is in its way."),
    ),
)


class CloneSerializer(StrictSerializer):
    name = serializers.CharField(default="", allow_blank=True, max_length=200)


class CureRequestSerializer(StrictSerializer):
    id = serializers.CharField(help_text=gettext_lazy("The id of a finding's cure."))


class ImportSerializer(StrictSerializer):
    name = serializers.CharField(max_length=200)
    text = serializers.CharField(
        help_text=gettext_lazy("The job file's text."), trim_whitespace=False
    )
    project = ProjectField(Role.ADMIN)
    replace = serializers.BooleanField(default=False)
    raw = serializers.BooleanField(
        default=False, help_text=gettext_lazy("Do not make it a form-built job.")
    )


class JobViewSet(viewsets.ModelViewSet[Job]):
    queryset = Job.objects.select_related("project", "source", "target")

    def get_queryset(self) -> QuerySet[Job]:
        jobs = visible(super().get_queryset())
        if self.action == "list":
            return (
                jobs.select_related("schedule").prefetch_related("more_sources").defer("findings")
            )
        return jobs

    def get_serializer_class(self) -> type[serializers.BaseSerializer[Job]]:
        return JobSummarySerializer if self.action == "list" else JobSerializer

    def partial_update(self, request: Request, *_args: Any, **_kwargs: Any) -> Response:
        # DRF's partial mode would also skip the defaults and required fields of nested tables.
        serializer = JobSerializer(self.get_object(), data=request.data)
        serializer.fields["name"].required = False
        return Response(JobSerializer(valid(serializer).save()).data)

    @post(
        gettext_lazy("Import a DataX job file."),
        {201: _Imported},
        request=ImportSerializer,
        detail=False,
        url_path="import",
        url_name="import",
    )
    def import_file(self, request: Request) -> Response:
        asked = valid(ImportSerializer(data=request.data)).validated_data
        importer = Importer(asked.get("project"), replace=asked["replace"], keep_raw=asked["raw"])
        with blame("text"):
            job, note = importer.import_job(asked["name"], BytesIO(asked["text"].encode()))
        answer = {"job": JobSerializer(job).data, "note": note, "obstacles": obstacles(job)}
        return Response(answer, status.HTTP_201_CREATED)

    @post(gettext_lazy("Find what would go wrong if it ran now."), _Findings)
    def check(self, _request: Request, **_kwargs: int) -> Response:
        job = self.get_object()
        check_job(job)
        return _findings(job)

    @post(
        gettext_lazy("Run a finding's cure on the target, and check the job again."),
        _Findings,
        request=CureRequestSerializer,
    )
    def cure(self, request: Request, **_kwargs: int) -> Response:
        job = self.get_object()
        apply_cure(job, valid(CureRequestSerializer(data=request.data)).validated_data["id"])
        return _findings(job)

    @post(
        gettext_lazy("Make a copy, with its schedule paused."),
        {201: JobSerializer},
        request=CloneSerializer,
    )
    def clone(self, request: Request, **_kwargs: int) -> Response:
        name = valid(CloneSerializer(data=request.data)).validated_data["name"]
        with blame("name"):
            return Response(
                JobSerializer(clone(self.get_object(), name)).data, status.HTTP_201_CREATED
            )

    @post(gettext_lazy("Keep its schedule and its parents from starting it."), _SCHEDULE_IF_ANY)
    def pause(self, _request: Request, pk: int) -> Response:
        return self._switch(pk, paused=True)

    @post(gettext_lazy("End its pause, from now."), _SCHEDULE_IF_ANY)
    def resume(self, _request: Request, pk: int) -> Response:
        return self._switch(pk, paused=False)

    @get(
        gettext_lazy("One table's job for stock DataX, with variables in place of its secrets."),
        dict,
        url_path="tables/<int:table>/json",
    )
    def table_json(self, _request: Request, table: int, **_kwargs: int) -> Response:
        return Response(json.loads(table_json(*self._specs(table))))

    @get(
        gettext_lazy("The SQL that would create a table's target; empty if that exists."),
        _Definition,
        url_path="tables/<int:table>/definition",
    )
    def table_definition(self, _request: Request, table: int, **_kwargs: int) -> Response:
        return Response({"sql": table_definition(*self._specs(table))})

    @get(
        gettext_lazy("Its versions, newest first."),
        history.VersionSummarySerializer(many=True),
        operation_id="jobs_versions_list",
        pagination_class=LatestVersionFirst,
    )
    def versions(self, _request: Request, **_kwargs: int) -> Response:
        return paged(
            self, self.get_object().versions.defer("spec_json"), history.VersionSummarySerializer
        )

    @get(
        gettext_lazy("One version, and what it changed."),
        history.VersionSerializer,
        url_path="versions/<int:number>",
    )
    def version_detail(self, _request: Request, pk: int, number: int) -> Response:
        version = get_object_or_404(JobVersion, job=pk, number=number)
        return Response(history.VersionSerializer(version).data)

    @post(
        gettext_lazy("Save the job as it was then, as a new version."),
        JobSerializer,
        url_path="versions/<int:number>/restore",
    )
    def restore(self, _request: Request, pk: int, number: int) -> Response:
        version = get_object_or_404(JobVersion, job=pk, number=number)
        return Response(JobSerializer(history.restore(version)).data)

    def mapping(self, table: int) -> TableMapping:
        return get_object_or_404(TableMapping, job=self.kwargs["pk"], pk=table)

    def _specs(self, table: int) -> tuple[JobSpec, TableSpec]:
        job = self.get_object()
        return job.spec, get_object_or_404(job.tables, pk=table).spec

    def _switch(self, pk: int, *, paused: bool) -> Response:
        switched, job = pauses.switch(Job.objects.filter(pk=pk), paused=paused), self.get_object()
        if hasattr(job, "schedule"):
            return Response(schedules.ScheduleSerializer(job.schedule).data)
        if not (switched.followers or job.verify_at or job.after.exists()):
            raise SyncError(_("This job has no schedule."))
        return Response(status=status.HTTP_204_NO_CONTENT)


def _findings(job: Job) -> Response:
    return Response({"findings": FindingSerializer(saved_findings(job), many=True).data})


@describe_list(gettext_lazy("Projects group jobs and datasources, and grant roles."))
class ProjectWithDefaultsViewSet(ProjectViewSet):
    @get_or_put(
        gettext_lazy("The settings that its new jobs start from."),
        JobDefaultsSerializer,
        request=JobDefaultsSerializer,
    )
    def defaults(self, request: Request, **_kwargs: int) -> Response:
        project = self.get_object()
        if request.method == "PUT":
            valid(JobDefaultsSerializer(project, data=request.data)).save()
        return Response(JobDefaultsSerializer(project).data)
