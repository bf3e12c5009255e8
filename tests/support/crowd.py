"""A site with many jobs and a long history, for the query counts and the benchmark of pages."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone

from alerts.models import Channel, Delivery
from datasources.models import Datasource
from engine.plans import Mode
from jobs.choices import JobKind
from jobs.models import Dependency, Job, JobVersion, Schedule, TableMapping
from jobs.spec import JobSpec, ScheduleSpec, TableSpec
from jobs.versions.references import reference_to
from runs.models import LogChunk, Run, TableRun, Tally, Worker
from teams.models import Event, Membership, Project, Token
from tests.support.routes import all_routes
from watermarks.models import LoadRecord, Watermark

_PROJECTS, _DAYS = 20, 30
_SCHEDULE = {"cron": "*/5 * * * *", "time_zone": "Asia/Shanghai"}
_AGO = {
    "sqlite": "strftime('%%Y-%%m-%%d %%H:%%M:%%f000', 'now', -({}) || ' seconds')",
    "postgresql": "now() - ({}) * interval '1 second'",
}
_LOG_LINE = "2025-01-01 00:00:00.000 [job-0] INFO  Engine - Total 100000 records, 9000000 bytes\n"
_VARIANTS = {
    "job-list": ("q=job-00", "q=nothing", "state=failing", "state=stale", "state=waiting"),
    "run-list": ("all=on", "status=failing", "status=published", "status=stopped", "job=job-00001"),
    "api:job-list": ("state=failing",),
    "api:run-list": ("status=succeeded", "job=job-00001"),
    "datasource": ("table=t000",),
}


@transaction.atomic
def add_crowd(folder, *, jobs, runs, tables, log_bytes):
    """Gives the ids of the things with the heaviest pages.

    The first job has `tables` tables. It also has one run in twenty, of which most found nothing.
    """
    with closing(sqlite3.connect(folder / "crowd.db")) as file, file:
        file.execute("begin")
        for number in range(tables):
            file.execute(f"create table t{number:03} (id integer primary key, a, b, c, d, e, f, g)")
    projects = [Project.objects.get(), *_make(Project, _PROJECTS - 1, lambda n: {"name": f"p{n}"})]
    ends = _make(
        Datasource,
        max(jobs // 100, 2),
        lambda n: {
            "name": f"db{n}",
            "kind": "sqlite",
            "settings": {"path": str(folder / "crowd.db")},
        },
    )
    made = _add_jobs(jobs, projects, ends)
    first = made[0]
    mappings = _make(
        TableMapping,
        tables + jobs - 1,
        lambda n: {
            "job": made[max(n - tables + 1, 0)],
            "position": n,
            **{"source_table": f"t{n % tables:03}", "target_table": f"ods_{n}"},
        },
    )
    _add_versions(made, mappings)
    _add_history(runs, first.pk, jobs)
    run = _add_heavy_run(first, mappings[:tables], log_bytes)
    _make(
        Run, max(jobs // 100, 2), lambda n: {"job": made[n + 1], "trigger": "api", "job_version": 1}
    )
    _make(
        Run,
        4,
        lambda n: (
            {"job": made[-1 - n], "trigger": "api", "status": "running", "worker": "w0"}
            | Run.version_of(made[-1 - n])
        ),
    )
    Job.objects.update(last_run_id=run.pk)
    ids = {"job": first.pk, "raw": first.pk, "run": run.pk, "datasource": ends[0].pk, "project": 1}
    ids |= {"mapping": mappings[0].pk, "table_run": run.tables.first().pk}
    return ids | _add_the_rest(projects, runs // 10)


def reading_addresses(ids):
    """Each route that takes a GET, and the lists with their filters, by a name without ids."""
    found = {}
    for route in all_routes():
        if "get" in route.methods and (route.subject in ids or "pk" not in route.arguments):
            found[route.name] = address = route.address(ids)
            for query in _VARIANTS.get(route.name, ()):
                found[f"{route.name}?{query}"] = f"{address}?{query}"
    return found


def _make(model, count, facts):
    return model.objects.bulk_create(model(**facts(number)) for number in range(count))


def _add_jobs(count, projects, ends):
    now = timezone.now()

    def facts(n):
        fails = n % 31 == 3
        return {
            "name": f"job-{n:05}",
            "description": "Copies a table into the warehouse.",
            "project": projects[n % len(projects)],
            **{"source": ends[n % len(ends)], "target": ends[-1], "engine": "builtin"},
            "version": 1,
            "last_status": "failed" if fails else "succeeded",
            "last_cause": f"Nothing listens on db{n % 7}:3306." if fails else "",
            "last_success_at": now - timedelta(minutes=n),
            "stale_at": now + timedelta(days=-1 if n % 53 == 4 else 1),
        }

    jobs = _make(Job, count, facts)
    due = _SCHEDULE | {"next_at": now + timedelta(hours=1)}
    _make(Schedule, count // 2, lambda n: {"job": jobs[2 * n], **due})
    _make(Dependency, count // 5, lambda n: {"parent": jobs[n // 2 * 10], "child": jobs[5 * n + 1]})
    return jobs


def _add_versions(jobs, mappings):
    tables = defaultdict(list)
    for each in mappings:
        names = {"source_table": each.source_table, "target_table": each.target_table}
        tables[each.job].append(TableSpec(each.pk, **names, mode=Mode.UPSERT, cursor="id"))

    def facts(n):
        job = jobs[n]
        spec = JobSpec(
            **{key: reference_to(getattr(job, key)) for key in ("project", "source", "target")},
            **{key: getattr(job, key) for key in ("name", "description", "engine")},
            tables=tuple(tables[job]),
            schedule=None if n % 2 else ScheduleSpec(*_SCHEDULE.values()),
        )
        return {"job": job, "number": 1, "spec": spec}

    _make(JobVersion, len(jobs), facts)


def _add_history(count, first_job, jobs):
    """In one statement, oldest first, since the ORM would take minutes."""
    moment = _AGO[connection.vendor].format(f"60 + ({count} - n) * {_DAYS * 86_400 / count}")
    quiet = "n %% 20 = 0 AND n %% 200 <> 0"
    computed = dict.fromkeys(
        ("queued_at", "scheduled_for", "started_at", "finished_at"), moment
    ) | {
        "job_id": f"{first_job} + CASE WHEN n %% 20 = 0 THEN 0 ELSE (n - n / 20) %% {jobs} END",
        "status": f"CASE WHEN {quiet} THEN 'unchanged' WHEN n %% 47 = 0 THEN 'failed'"
        " ELSE 'succeeded' END",
        "quiet": quiet,
        "trigger": "'api'",
        "job_version": "1",
        "rows_read": "n %% 9000",
        "rows_written": "n %% 9000",
    }
    fields = [field for field in Run._meta.concrete_fields if not field.primary_key]
    plain = [field for field in fields if field.column not in computed]
    columns = map(connection.ops.quote_name, [*computed, *(field.column for field in plain)])
    values = [*computed.values(), *(f"CAST(%s AS {field.db_type(connection)})" for field in plain)]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Run._meta.db_table} ({', '.join(columns)}) WITH RECURSIVE numbers(n) AS"
            f" (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
            f" SELECT {', '.join(values)} FROM numbers",
            [field.get_db_prep_save(field.get_default(), connection) for field in plain],
        )


def _add_heavy_run(job, mappings, log_bytes):
    now = timezone.now()
    ended = {"status": "succeeded", "started_at": now, "finished_at": now, "rows_read": 10}
    run = Run.objects.create(job=job, trigger="api", job_version=1, **ended)
    _make(
        TableRun,
        len(mappings),
        lambda n: {"run": run, "mapping": mappings[n], "name": f"t{n}", "job_json": "{}", **ended},
    )
    text = _LOG_LINE * 770
    for start in range(0, log_bytes, len(text)):
        LogChunk.objects.create(run=run, start=start, end=start + len(text), text=text)
    mark = Watermark.objects.create(mapping=mappings[0])
    _make(
        LoadRecord,
        len(mappings),
        lambda n: {"watermark": mark, "run_id": run.pk, "mark_version": n},
    )
    return run


def _add_the_rest(projects, events):
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    _make(
        Tally,
        min(events, _DAYS * 24 * len(projects)),
        lambda n: {
            "project": projects[n % len(projects)],
            "hour": hour - timedelta(hours=n // len(projects)),
            **{"succeeded": 60, "failed": 2, "rows_written": 270_000},
        },
    )
    _make(Event, events, lambda n: {"verb": "ran", "kind": "jobs.job", "project": projects[n % 20]})
    _make(Worker, 4, lambda n: {"name": f"w{n}", "groups": ["default"], "slots": 4})
    channels = _make(Channel, 3, lambda n: {"name": f"c{n}", "kind": "webhook"})
    _make(Delivery, events // 100, lambda n: {"channel": channels[n % 3], "title": "It failed"})
    admin = User.objects.create_superuser("boss")
    token = Token.objects.create(user=admin, name="metrics")
    # One sees a twentieth of it all, and one only a job that has never run.
    Membership.objects.create(user=User.objects.create_user("editor"), project_id=1, role="editor")
    empty = Project.objects.create(name="new")
    Membership.objects.create(
        user=User.objects.create_user("newcomer"), project=empty, role="viewer"
    )
    Job.objects.create(name="lone", project=empty, kind=JobKind.RAW)
    return {"channel": channels[0].pk, "user": admin.pk, "token": token.pk}
