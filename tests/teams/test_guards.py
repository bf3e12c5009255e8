"""What a role may put into a job or a run."""

from contextvars import Context

import pytest
from django.core.exceptions import PermissionDenied

from jobs.models import Job
from runs.models import Run
from teams import access
from teams.models import DEFAULT_PROJECT, Membership, Project, Role
from tests.support import systems
from tests.support.datax_jobs import stream_job
from tests.support.people import client_of, member

TABLES = [{"source_table": "orders"}]


def test_something_new_goes_to_the_project_in_which_the_user_may_make_it(world):
    client = client_of(member("admin", world.project))
    job = {"name": "x", "source": "sales-shop", "target": "sales-warehouse", "tables": TABLES}
    datasource = {"name": "y", "url": "jdbc:sqlite:shop.db"}
    for address, body in (("/api/jobs/", job), ("/api/datasources/", datasource)):
        assert "project" in client.post(address, body | {"project": "default"}).json()
        assert client.post(address, body).json()["project"] == "sales"


def test_a_job_cannot_borrow_another_projects_datasource_or_parent(world, make_job):
    user, job = member("editor"), make_job()
    address, client = f"/api/jobs/{job.pk}/", client_of(user)
    assert "after" in client.patch(address, {"after": ["sales-job"]}).json()
    Membership.objects.create(user=user, project=world.project, role="operator")
    for key in ("source", "target", "id_source"):
        assert list(client.patch(address, {key: "sales-shop"}).json()) == [key]
    assert list(client.patch(address, {"project": "sales"}).json()) == ["project"]
    form = {"action": "save", "name": "x", "target": "sales-shop", "script": "delete from orders"}
    client.post("/jobs/new/sql/", form, format="multipart")
    assert not Job.objects.filter(name="x").exists()


def test_an_editor_cannot_rewrite_a_job_that_was_lent_a_datasource(world, make_job):
    job = make_job(world.datasource)
    change = {"tables": [{"query": "select * from sqlite_master", "target_table": "t"}]}
    assert client_of(member("editor")).patch(f"/api/jobs/{job.pk}/", change).status_code == 403


def test_only_an_admin_writes_raw_json(world):
    editor, address = client_of(member("editor", world.project)), f"/api/jobs/{world.raw.pk}/"
    other = stream_job(path="elsewhere", fileName="x")
    to_raw = {"raw_json": other, "source": None, "target": None, "tables": []}
    refused = [
        editor.post("/api/jobs/", {"name": "x", "raw_json": other}),
        editor.patch(f"/api/jobs/{world.job.pk}/", to_raw),
        editor.patch(address, {"raw_json": other}),
        editor.patch(address, {"parameters": {"path": "elsewhere"}}),
        editor.patch(address, {"variables": {"path": {"format": "'elsewhere'"}}}),
        editor.post(f"{address}clone/"),
    ]
    assert [answer.status_code for answer in refused] == [403] * len(refused)
    assert editor.patch(address, {"schedule": "0 4 * * *"}).status_code == 200
    admin = client_of(member("admin", world.project))
    assert admin.patch(address, {"raw_json": other}).status_code == 200
    assert editor.post(f"{address}versions/1/restore/").status_code == 403


@pytest.fixture
def try_value(make_job):
    operator = client_of(member("operator"))

    def run(where, value, client=operator, **job):
        job = job or {"tables": [{"source_table": "orders", "where": where}]}
        address = f"/api/jobs/{make_job(**job).pk}/run/"
        return client.post(address, {"parameters": {"x": value}}).status_code

    return run


@pytest.mark.parametrize(
    ("where", "harmless", "harmful"),
    [
        ("id > ${x}", ["7", "-7", "1.5"], ["0 or true", "(select 1)", "1;", "1--", "a.b", "1/**/"]),
        ("id > 9-${x}", ["7"], ["-7"]),
        ("item = '${x}'", ["São Paulo", "茶壶", "a@b.c", ""], ["' or '1'='1", "x\\", "a\nb"]),
        ("item = '${x}' or id = ${x}", ["7"], ["0 or true"]),
        ("updated_at > '${x}'", ["2020-09-01 00:00:00", "2020-09-01T00:00:00+08:00"], []),
    ],
)
def test_an_operators_value_cannot_become_sql(try_value, where, harmless, harmful):
    assert {value: try_value(where, value) for value in harmless + harmful} == (
        dict.fromkeys(harmless, 202) | dict.fromkeys(harmful, 400)
    )
    assert Run.objects.count() == len(harmless)


def test_an_operators_value_cannot_become_another_path_or_host(try_value):
    path = stream_job(path="out/${x}", fileName="f")
    assert try_value("", "2025-01-01", raw_json=path) == 202
    for value in ("..", "../up", "/etc", "a/b", "*", "a\\b"):
        assert try_value("", value, raw_json=path) == 400
    assert try_value("", "other", raw_json=stream_job(jdbcUrl="jdbc:mysql://${x}/db")) == 400
    assert try_value("", "2", raw_json=stream_job(port=0).replace(": 0", ": ${x}")) == 400
    assert try_value("", "other", raw_json=stream_job(**{"zookeeper.quorum": "${x}"})) == 400


def test_an_editor_may_give_any_value_that_the_job_could_hold(try_value):
    editor = client_of(member("editor"))
    assert try_value("id in (${x})", "1, 2", editor) == 202
    assert try_value("", "a/b", editor, raw_json=stream_job(path="${x}")) == 400


def test_the_ends_of_a_range_stay_values(make_job, run_job, work, warehouse):
    job = make_job(tables=[{"source_table": "orders", "mode": "upsert", "cursor": "updated_at"}])
    run_job(job)
    warehouse.execute("delete from orders")
    address = f"/api/jobs/{job.pk}/tables/{job.tables.get().pk}/range/"
    client_of(member("operator")).post(address, {"after": "2030-01-01' or '1'='1"})
    assert len(work()) == 1
    assert systems.rows_of(warehouse, "orders") == []


def test_bulk_actions_touch_only_what_the_role_allows(world, make_job):
    user, mine = member("operator"), make_job(schedule="0 3 * * *")
    Membership.objects.create(user=user, project=Project.objects.get(name="sales"), role="viewer")
    form = {"action": "pause", "job": [mine.pk, world.job.pk]}
    client_of(user).post("/jobs/many/", form, format="multipart")
    assert list(Job.objects.filter(schedule__paused=True)) == [mine]


def test_only_an_admin_sets_jvm_memory(make_job):
    address, change = f"/api/jobs/{make_job().pk}/", {"jvm_memory": 65536}
    assert client_of(member("editor")).patch(address, change).status_code == 403
    assert client_of(member("admin")).patch(address, change).status_code == 200


def test_an_editor_of_a_job_with_a_lent_datasource_gives_only_plain_values(world, try_value):
    editor, table = client_of(member("editor")), {"source_table": "orders", "where": "id > ${x}"}
    job = {"source": world.datasource, "tables": [table]}
    assert [try_value("", value, editor, **job) for value in ("7", "(select 1)")] == [202, 400]


def test_a_raw_jobs_secrets_do_not_leave_with_an_editor(world, make_job):
    user = member("editor", world.project)
    Membership.objects.create(user=user, project_id=DEFAULT_PROJECT, role="admin")
    text = stream_job(password="${p}")
    job = make_job(name="x", project="sales", raw_json=text, parameters={"p": "s3cr3t"})
    as_step = {"raw_json": "", "target": "sales-shop", "script": "select '${p}'"}
    for change in (as_step, {"project": "default", "raw_json": stream_job(path="${p}")}):
        assert client_of(user).patch(f"/api/jobs/{job.pk}/", change).status_code == 403


def test_a_parameter_stays_secret_when_the_json_stops_using_it(api, make_job):
    job = make_job(raw_json=stream_job(password="${p}"), parameters={"p": "s3cr3t"})
    address, change = f"/api/jobs/{job.pk}/", {"raw_json": stream_job(password="typed")}
    for body in (change, change | {"parameters": {"p": "******"}}):
        assert list(api.patch(address, body).json()) == ["parameters"]
    assert api.patch(address, change | {"parameters": {}}).status_code == 200


def test_a_databases_complaint_does_not_show_a_secret_parameter(make_job):
    table = {"source_table": "orders", "where": "item = ${api_token}"}
    job = make_job(tables=[table], parameters={"api_token": "s3cr3t"})
    viewer, base = client_of(member("viewer")), f"/api/jobs/{job.pk}/"
    of_table = f"{base}tables/{job.tables.get().pk}"
    for address in (f"{of_table}/json/", f"{of_table}/definition/", base):
        assert "no such column: ******" in viewer.get(address).text


def test_code_that_names_no_user_may_do_nothing(make_job):
    make_job()

    def attempt():
        assert not access.visible(Job.objects.all()).exists()
        with pytest.raises(PermissionDenied):
            access.require(Role.VIEWER)

    Context().run(attempt)
