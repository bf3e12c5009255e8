"""Fixtures for the dashboard's tests. They load before Django does, so models are imported late."""

import json
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import count
from unittest.mock import patch

import pytest

from tests.support import jobs, systems
from tests.support.site import Site


@pytest.fixture(autouse=True)
def _acting_as_site():
    """A test sets things up as a command would. Its requests still act as their own user."""
    from teams.access import acting_as_site

    with acting_as_site():
        yield


@pytest.fixture
def signed_in(client, admin_user):
    client.force_login(admin_user)
    return client


@pytest.fixture
def api(admin_user):
    from rest_framework.test import APIClient

    client = APIClient()
    client.force_login(admin_user)
    return client


@pytest.fixture
def file_root(settings, tmp_path):
    """The one folder under which this test's files and SQLite databases may lie."""
    settings.FILE_ROOTS = [tmp_path.resolve()]
    return settings.FILE_ROOTS[0]


@pytest.fixture
def shop(file_root):
    """A SQLite database with three rows in `orders`."""
    database = systems.SqliteFile(file_root / "shop.db")
    database.execute(
        "create table orders (id integer primary key, item text, updated_at datetime)",
        "insert into orders values (1, 'kettle', '2025-01-01 09:00:00'),"
        " (2, '茶壶', '2025-01-02 09:00:00'), (3, null, '2025-01-03 09:00:00')",
    )
    return database


@pytest.fixture
def warehouse(file_root):
    """An empty SQLite database."""
    (file_root / "warehouse.db").touch()
    return systems.SqliteFile(file_root / "warehouse.db")


@pytest.fixture
def make_datasource(db, file_root):
    """The datasource of a test's system, such as `postgresql` or `shop`. It is made once."""
    from datasources.models import Datasource
    from datasources.serializers import DatasourceSerializer

    made = {}

    def make(system, name="", **fields):
        if isinstance(system, Datasource):
            return system
        if name or system not in made:
            name = name or f"{system.kind}-{len(made) + 1}"
            data = {"name": name, "kind": system.kind, "settings": system.settings}
            made[system] = saved(DatasourceSerializer(data=data | fields))
        return made[system]

    return make


@pytest.fixture
def make_job(request, make_datasource):
    """A job, saved as the API saves it. Unless told otherwise it upserts `shop`'s orders.

    `source` and `target` are systems or datasources. A table is a name or the API's dict.
    With `raw_json` or `script`, it makes a raw job or a SQL step on `target`.
    """
    from jobs.serializers.job import JobSerializer

    numbers = count(1)

    def name_of(system, default):
        return make_datasource(system or request.getfixturevalue(default)).name

    def make(source=None, target=None, tables=("orders",), **fields):
        data = {"name": f"job-{next(numbers)}"}
        if "raw_json" not in fields:
            data["target"] = name_of(target, "warehouse")
        if not fields.keys() & {"raw_json", "script"}:
            data["source"] = name_of(source, "shop")
            data["tables"] = [
                {"source_table": table, "mode": "upsert"} if isinstance(table, str) else table
                for table in tables
            ]
        return saved(JobSerializer(data=data | fields))

    return make


@pytest.fixture
def work(transactional_db, settings):
    """Do in this process what workers would, until no run can start. Gives the runs it did.

    Engines are forked, as for a job of many tables. A `Site` and `work_aside` start each anew.
    """
    from runs.execution.dispatch import execute
    from runs.models import Run
    from runs.queue.claims import claim

    def drain(groups=("default",), *, forked=True):
        done = []
        forks = partial(jobs.fork_server, settings.LANGUAGE_CODE)
        with patch("runs.execution.steps.builtin_command", forks) if forked else nullcontext():
            while run := claim("test", groups):
                execute(run)
                done.append(Run.objects.get(pk=run.pk))
        return done

    return drain


@pytest.fixture
def run_job(work):
    """Queue a run, do it through the worker's code, and give the ended run."""
    from runs import actions
    from runs.models import Trigger

    def run(job, parameters=None, **options):
        job.refresh_from_db()
        queued = actions.queue_run(job, parameters or {}, Trigger.API, **options)
        work()
        queued.refresh_from_db()
        return queued

    return run


@pytest.fixture
def make_stream(make_job):
    def make(value="x", rows=1, per_second=None, **fields):
        return make_job(raw_json=stream_json(value, rows, per_second), **fields)

    return make


@pytest.fixture
def end_next(db):
    """Claim the next run and end it so, with no subprocess. Gives the run, or None."""
    from runs.models import Status
    from runs.queue.claims import claim
    from runs.queue.completion import finish

    def end(status=Status.SUCCEEDED, **facts):
        if run := claim("test"):
            finish(run, status, **facts)
        return run

    return end


@pytest.fixture(params=["builtin", "datax"])
def engine(request, settings):
    """Each engine's name in turn, with DATAX_HOME set for DataX."""
    if request.param == "datax":
        settings.DATAX_HOME = str(request.getfixturevalue("datax_home"))
    return request.param


@pytest.fixture
def make_site(request, tmp_path_factory):
    """A `Site` that is not up yet. `shared=True` puts it on Redis and PostgreSQL."""
    with ExitStack() as stack:

        def make(*, shared=False, **options):
            if shared:
                import redis

                server = request.getfixturevalue("postgresql_server")
                options["database"] = stack.enter_context(server.fresh())
                options["redis_url"] = request.getfixturevalue("redis_url")
                redis.Redis.from_url(options["redis_url"]).flushall()
            return stack.enter_context(Site(tmp_path_factory.mktemp("home"), **options))

        yield make


def stream_json(value="x", rows=1, per_second=None):
    """A raw job that prints `value` for each row, and needs no datasource."""
    parameter = {"sliceRecordCount": rows, "column": [{"type": "string", "value": value}]}
    writer = {"name": "streamwriter", "parameter": {"print": True}}
    document = jobs.job({"name": "streamreader", "parameter": parameter}, writer)
    if per_second:
        document["job"]["setting"]["speed"]["record"] = per_second
        document["core"] = {"transport": {"channel": {"speed": {"record": per_second}}}}
    return json.dumps(document)


def saved(serializer):
    serializer.is_valid(raise_exception=True)
    return serializer.save()


def edit(job, **settings):
    from jobs.serializers.job import JobSerializer

    return saved(JobSerializer(job, data={"name": job.name, **settings}))


def edit_all(**settings):
    from jobs.models import Job

    for job in Job.objects.all():
        edit(job, **settings)


def log_of(run):
    from runs.history.logs import whole_log

    return "".join(whole_log(run))


@pytest.fixture
def during_check(monkeypatch):
    """Takes what someone else does while the next save of a job is checking it."""
    from jobs.checks.inspection import inspect_defaults

    def arrange(meanwhile):
        def inspect(*arguments):
            monkeypatch.setattr("jobs.serializers.job.inspect_defaults", inspect_defaults)
            meanwhile()
            return inspect_defaults(*arguments)

        monkeypatch.setattr("jobs.serializers.job.inspect_defaults", inspect)

    return arrange
