"""Bring over all that a site has, and say what became of each thing."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import transaction
from django.db.models import Q
from rest_framework import serializers

from common.names import free_name
from common.validation import sentences, valid
from datasources.imported import connection_of, existing_equal, save_shared
from engine.errors import SyncError
from import_export.datax_web import jobs as translation
from import_export.datax_web.cipher import decrypt, opens
from import_export.datax_web.cursors import as_cursor, last_copied
from import_export.datax_web.tables import Row, Site
from import_export.models import MovedJob
from jobs.checks.inspection import obstacles
from jobs.datax_import.files import ImportedJob, Importer
from jobs.models import Job
from jobs.parameters.variables import zone_of
from jobs.serializers.job import JobSerializer
from jobs.spec import JobSpec, ScheduleSpec
from jobs.versions.references import datasource_of
from teams.models import DEFAULT_PROJECT, Project
from teams.serializers import ProjectSerializer
from watermarks.marks import reset_mark

_DELETED = "0"


@dataclass
class Line:
    """One line of the report."""

    kind: str
    name: str
    result: Literal["new", "known", "left"] = "new"
    notes: list[str] = field(default_factory=list)
    # Why a job that came over cannot run yet.
    obstacles: list[str] = field(default_factory=list)


@dataclass
class _Pending:
    row: Row
    line: Line
    job: Job | None = None
    draft: ImportedJob | None = None
    # For a job with a cursor: its old SQL for the rows past the watermark, and where that is now.
    beyond: str = ""
    mark: str | None = None


class Move:
    def __init__(self, site: Site, key: str, zone: str) -> None:
        self._site, self._key, self._zone = site, key, zone
        self._key_is_right = any(opens(row["jdbc_username"], key) for row in site.datasources)
        self._importer = Importer()
        self._projects: dict[int, Project] = {}
        self._datasources: dict[int, str] = {}
        self._lines: list[Line] = []

    def run(self, *, dry_run: bool) -> list[Line]:
        # Everything slow comes before or after the saving, which holds a lock.
        pending = [self._look_up(row) for row in self._site.jobs]
        with transaction.atomic() if dry_run else nullcontext():
            self._bring_projects()
            self._bring_datasources()
            for each in pending:
                if each.line.result != "left":
                    with _reporting(each.line):
                        (self._bring_job if each.draft else self._refresh_mark)(each)
            self._link(pending)
            if dry_run:
                transaction.set_rollback(True)
        for each in pending:
            if each.job and each.draft and not dry_run:
                self._importer.check(each.job)
            if each.job and each.line.result != "left" and not (each.draft and dry_run):
                each.line.obstacles = obstacles(each.job)
        return [*self._lines, *(each.line for each in pending)]

    def _look_up(self, row: Row) -> _Pending:
        name = row["job_desc"].strip() or f"job {row['id']}"
        pending = _Pending(row, Line("job", name))
        try:
            if moved := self._moved_before(row):
                pending.job, pending.line = moved.job, Line("job", moved.job.name, "known")
                pending.beyond = moved.beyond
                if moved.beyond:
                    self._look_up_mark(pending)
                return pending
            if row["glue_type"] not in ("", "BEAN"):
                language = row["glue_type"].removeprefix("GLUE_").title()
                raise SyncError(f"It is a {language} script, and Syncdeck runs no scripts.")
            text = translation.job_text(
                row, self._key, pending.line.notes, key_is_right=self._key_is_right
            )
            like = _sketch(row, self._zone)
            draft = pending.draft = self._importer.draft(text, like)
            is_in_reach = draft.form and self._importer.can_reach(
                draft.form.source, draft.form.target
            )
            if draft.form and is_in_reach and (cursor := as_cursor(draft.form, like)):
                draft.form, pending.beyond, pending.mark = cursor.form, cursor.beyond, cursor.mark
        except SyncError as error:
            pending.line.result, pending.line.notes = "left", [str(error)]
        return pending

    def _moved_before(self, row: Row) -> MovedJob | None:
        # A job may have been renamed, or its site be reached by another address. A site that was
        # cloned from it has the same ids and names, but the watermarks of other databases.
        same = Q(origin=self._site.address) | Q(old_name=row["job_desc"], route=_route(row))
        return MovedJob.objects.filter(same, old_id=row.number("id")).first()

    def _look_up_mark(self, pending: _Pending) -> None:
        job = pending.job
        assert job
        table = next((each for each in job.spec.tables if each.cursor), None)
        if job.last_success_at or table is None:
            pending.beyond = ""
            return
        try:
            like = _sketch(pending.row, self._zone)
            pending.mark = last_copied(
                datasource_of(job.spec.source), table.source, table.cursor, pending.beyond, like
            )
        except SyncError as error:
            pending.line.result = "left"
            pending.line.notes.append(f"It is here, but its newest watermark is not. {error}")

    def _bring_projects(self) -> None:
        used = {row.number("project_id") for row in self._site.jobs}
        for row in self._site.projects:
            if row["flag"] == _DELETED and row.number("id") not in used:
                continue
            name = row["name"].strip()[:200] or f"project {row['id']}"
            project = Project.objects.filter(name=name).first()
            self._lines.append(line := Line("project", name, "known" if project else "new"))
            with _reporting(line):
                data = {"name": name, "description": row["description"][:500]}
                self._projects[row.number("id")] = (
                    project or valid(ProjectSerializer(data=data)).save()
                )

    def _bring_datasources(self) -> None:
        asked = {row.number("datasource_id") for row in self._site.jobs}
        for row in self._site.datasources:
            if row["status"] == _DELETED and row.number("id") not in asked:
                continue
            self._lines.append(line := Line("datasource", row["datasource_name"]))
            with _reporting(line):
                account = (decrypt(row[n], self._key) for n in ("jdbc_username", "jdbc_password"))
                wanted = connection_of(row["jdbc_url"].strip(), *account)
                if equal := existing_equal(wanted):
                    line.result = "known"
                saved = equal or save_shared(wanted, self._project_using(row), line.name)
                self._datasources[row.number("id")] = saved.name
                if saved.name != line.name:
                    line.notes.append(f"It is named {saved.name} here.")

    def _project_using(self, datasource: Row) -> Project:
        """datax-web's datasources belong to no project. One that many use goes to the first."""
        url = re.compile(re.escape(datasource["jdbc_url"].strip().split("?")[0]) + r"(?![\w-])")
        users = {row.number("project_id") for row in self._site.jobs if url.search(row["job_json"])}
        return self._project(users.pop() if len(users) == 1 else 0)

    def _project(self, old_id: int) -> Project:
        return self._projects.get(old_id) or Project.objects.get(pk=DEFAULT_PROJECT)

    def _bring_job(self, pending: _Pending) -> None:
        row, line, draft = pending.row, pending.line, pending.draft
        assert draft
        settings = translation.increment_settings(row, self._zone, self._datasources)
        settings |= translation.policy_settings(row, self._zone, line.notes)
        settings["name"] = free_name(Job.objects.all(), line.name)
        self._importer.project = self._project(row.number("project_id"))
        job = self._importer.save(draft, settings)
        # Saving may yet have found that it must stay raw.
        beyond = pending.beyond if draft.form else ""
        old = {
            "origin": self._site.address,
            "old_id": row.number("id"),
            "old_name": row["job_desc"],
            "route": _route(row),
        }
        MovedJob.objects.create(job=job, beyond=beyond, **old)
        line.notes.insert(0, draft.note)
        if beyond:
            _change(job, {"variables": {}, "id_source": None, "id_query": "", "time_format": ""})
            reset_mark(job.tables.get(), pending.mark, check=False)
            cursor = job.spec.tables[0].cursor
            line.notes.append(
                f"Its window is now the cursor {cursor}, after {pending.mark or 'no row'}."
            )
        pending.job = job
        if job.name != line.name:
            line.notes.append(f"It is named {job.name} here.")
        if "schedule" in settings:
            was = "on" if row["trigger_status"] == "1" else "off"
            line.notes.append(f"Its schedule is paused; in datax-web it is {was}.")
        elif (
            job.spec.variables
            and not job.spec.id_query
            and (zone := zone_of(job.spec)) != self._zone
        ):
            advice = f"Give it a schedule in {self._zone} before it runs"
            line.notes.append(f"{advice}, or its dates and times will be those of {zone}.")

    def _refresh_mark(self, pending: _Pending) -> None:
        """Until it has run here, datax-web may still be moving the job's watermark."""
        job, marks = pending.job, translation.mark_settings(pending.row, self._zone)
        assert job
        if any(getattr(job.spec, name) != mark for name, mark in marks.items()):
            if job.last_success_at:
                pending.line.notes.append("It has run here, so its watermark is left alone.")
                return
            _change(job, marks)
            if pending.beyond:
                table = next(each for each in job.spec.tables if each.cursor)
                reset_mark(job.tables.get(pk=table.id or 0), pending.mark, check=False)
            pending.line.notes.append(
                f"Its watermark has moved on to {next(iter(marks.values()))}."
            )

    def _link(self, pending: list[_Pending]) -> None:
        by_id = {each.row["id"]: each for each in pending}
        for parent in pending:
            for old_id in filter(None, parent.row["child_jobid"].replace(" ", "").split(",")):
                child = by_id.get(old_id)
                if child and child.job and parent.job:
                    # A link that someone has removed here since stays removed.
                    if child.draft or parent.draft:
                        _follow(child.job, parent.job, child.line.notes)
                elif child and child.job and child.draft:
                    child.line.notes.append(f"Its parent {parent.line.name} did not come over.")
                elif parent.job and parent.draft:
                    name = child.line.name if child else f"number {old_id}"
                    parent.line.notes.append(f"Its child job {name} did not come over.")


def _route(row: Row) -> str:
    # Without the accounts, which a digest would not hide from guessing.
    urls = re.findall(r'jdbc:(?:[^"?;]*@)?([^"?;]*)', row["job_json"])
    return hashlib.sha256(" ".join(urls).encode()).hexdigest()


def _sketch(row: Row, zone: str) -> JobSpec:
    """A job with the row's variables and watermark, which give values to try its SQL with."""
    settings = translation.increment_settings(row, zone, {row.number("datasource_id"): "any"})
    settings.pop("id_source", None)
    return JobSpec(**settings, schedule=ScheduleSpec("", zone))


def _follow(child: Job, parent: Job, notes: list[str]) -> None:
    parents = [*child.after.values_list("name", flat=True), parent.name]
    try:
        _change(child, {"after": parents})
    except serializers.ValidationError as error:
        notes.append(f"It does not run after {parent}. {sentences(error)[0]}")
        return
    joined = ", which it waits for as well; datax-web ran it after each" if parents[1:] else ""
    notes.append(f"It runs after {parent}{joined}.")


def _change(job: Job, settings: dict[str, Any]) -> None:
    data = {"name": job.name, **settings}
    valid(JobSerializer(job, data=data, context={"check": False})).save()


@contextmanager
def _reporting(line: Line) -> Iterator[None]:
    """Do it whole or not at all, and go on with the rest."""
    try:
        with transaction.atomic():
            yield
    except (SyncError, serializers.ValidationError) as error:
        line.result, line.notes = "left", sentences(error)
