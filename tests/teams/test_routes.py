"""Every route, by every method, as each role, as a member of another project, and signed out."""

import re
from collections import defaultdict

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from config.routes import RULES
from teams.models import Project, Token
from tests.support.people import client_of, member
from tests.support.routes import all_routes

RANKS = ["anyone", "user", "viewer", "operator", "editor", "admin", "site"]
# The least that it takes to read each route, and to write to it. Written apart from the rules.
LEAST = {
    "anyone": "health sign-in set_language api-not-found",
    "user": """home job-list run-list datasource-list worker-list project-list metrics account
        token-revoke sign-out api-docs api-schema api:api-root api:overview api:run-list
        api:worker-list api:datasource-kinds api:user-me api:user-password api:token-list
        api:token-detail""",
    "user editor": "api:job-list",
    "user admin": "api:datasource-list",
    "user site": "api:project-list",
    "viewer": """datasource job job-json table-json job-versions job-version run run-log
        api:datasource-tables api:datasource-columns api:job-table-json api:job-table-definition
        api:job-table-windows api:job-versions api:job-version-detail api:run-detail api:run-log
        api:run-find api:job-changes api:job-table-changes""",
    "viewer editor": "job-window table api:job-detail api:job-window api:job-table-marks",
    "viewer admin": "api:datasource-detail api:project-detail api:project-defaults",
    "operator": """job-run job-check job-pause job-stop job-backfill job-bulk table-run run-stop
        run-again run-anyway run-rejects api:datasource-sample api:datasource-test api:job-run
        api:job-check api:job-pause api:job-resume api:job-stop api:job-backfill
        api:job-table-range api:run-stop api:run-again api:run-retry api:run-rejects
        job-compare table-compare run-repair run-differences api:job-compare api:run-repair
        api:run-differences""",
    "editor": """job-new job-new-script job-edit job-clone job-delete job-restore table-mirror
        api:datasource-query api:job-clone api:job-restore job-cure api:job-cure
        table-resolve api:job-table-resolve""",
    "admin": """datasource-new datasource-edit datasource-delete job-new-raw job-import project
        project-defaults project-delete audit api:datasource-test-unsaved api:job-import
        api:event-list""",
    "site": """user-list user-new user user-delete project-new channel-list channel-new channel
        channel-test channel-delete api:user-list api:user-detail api:channel-list
        api:channel-detail api:channel-test api:channel-kinds api:channel-deliveries""",
}
NEEDS = {name: ranks.split() for ranks, names in LEAST.items() for name in names.split()}


def ids_of(world, user):
    ids = {name: thing.pk for name, thing in vars(world).items()}
    ids["user"] = member("viewer", world.project, "sales-colleague").pk
    ids["token"] = Token.objects.create(user=user, name="mine", digest="0").pk if user else 1
    return ids


def attempts(user, ids):
    """Each route and method, with its answer and whether it wrote. Each is undone."""
    client = client_of(user)
    for route in all_routes():
        for method in route.methods:
            body = {"format": "multipart"} if method != "get" and ":" not in route.name else {}
            with transaction.atomic(), CaptureQueriesContext(connection) as queries:
                answer = getattr(client, method)(route.address(ids), **body)
                text = answer.getvalue()
                transaction.set_rollback(True)
            wrote = any(re.match("INSERT|UPDATE|DELETE", query["sql"]) for query in queries)
            if route.name == "sign-out":
                client = client_of(user)
            yield route, method, answer, text.decode(), wrote


def least(route, method):
    return NEEDS[route.name][0 if method == "get" else -1]


def test_every_route_has_a_rule_and_is_covered_here():
    names = [route.name for route in all_routes()]
    assert len(names) == len(set(names))
    assert set(names) == set(NEEDS) == set(RULES)


@pytest.mark.parametrize("rank", RANKS[2:])
def test_each_role_is_let_in_exactly_where_it_belongs(world, admin_user, rank):
    user = admin_user if rank == "site" else member(rank, world.project)
    wrong = []
    for route, method, answer, _text, wrote in attempts(user, ids_of(world, user)):
        if RANKS.index(rank) < RANKS.index(least(route, method)):
            right = answer.status_code == 403 and not wrote
        else:
            missing = 404 if route.name != "api-not-found" else 0
            right = answer.status_code not in (401, 403, missing) and answer.status_code < 500
        policy = answer["Content-Security-Policy"]
        right &= policy.startswith("default-src 'self';") and "unsafe" not in policy
        wrong += [] if right else [(route.name, method, answer.status_code)]
    assert wrong == []


def test_an_admin_of_another_project_finds_no_trace_of_this_one(world):
    user = member("admin", Project.objects.create(name="other"))
    wrong = []
    for route, method, answer, text, wrote in attempts(user, ids_of(world, user)):
        right = "sales" not in text and answer.status_code < 500
        if least(route, method) == "site":
            right &= answer.status_code == 403 and not wrote
        elif route.arguments and route.subject != "token":
            right &= answer.status_code == 404 and not wrote
        wrong += [] if right else [(route.name, method, answer.status_code)]
    assert wrong == []


def test_signed_out_there_is_only_the_way_in(world):
    wrong = []
    for route, method, answer, text, wrote in attempts(None, ids_of(world, None)):
        is_turned_away = answer.status_code == 401 or (
            answer.status_code == 302 and answer["Location"].startswith("/sign-in/")
        )
        right = is_turned_away != (least(route, method) == "anyone")
        wrong += [] if right and "sales" not in text and not wrote else [(route.name, method)]
    assert wrong == []


def test_a_route_with_no_rule_is_closed(world, monkeypatch, admin_user):
    client = client_of(member("admin", world.project))
    for name, address in (("job-list", "/jobs/"), ("api:job-list", "/api/jobs/")):
        monkeypatch.delitem(RULES, name)
        assert client.get(address).status_code == 403
        assert client_of(admin_user).get(address).status_code == 200


def test_a_viewer_sees_no_sample_row_and_no_rejected_row(world):
    pages = {f"/datasources/{world.datasource.pk}/?table=orders": "kettle"}
    pages[f"/runs/{world.run.pk}/"] = "private-value"
    viewer, operator = (client_of(member(role, world.project)) for role in ("viewer", "operator"))
    for address, value in pages.items():
        assert value in operator.get(address).text
        assert value not in viewer.get(address).text


@pytest.mark.parametrize("error_limit", [0, 1])
def test_a_rejected_value_reaches_a_viewer_by_no_route(
    make_job, run_job, postgresql, engine, error_limit
):
    postgresql.execute(
        "create table wide (id int, name text)",
        "insert into wide values (1, '7'), (2, 'private-value')",
        "create table narrow (id int, name int)",
    )
    table = {"source_table": "wide", "target_table": "narrow"}
    job = make_job(postgresql, postgresql, [table], engine=engine, error_limit=error_limit)
    run = run_job(job)
    assert run.rows_rejected == 1, run.cause
    ids = defaultdict(lambda: 1, job=job.pk, run=run.pk, table_run=run.tables.get().pk)
    ids |= {"mapping": job.tables.get().pk, "datasource": job.source_id}
    addresses = [route.address(ids) for route in all_routes() if "get" in route.methods]

    def showing(role, addresses):
        client = client_of(member(role))
        return [each for each in addresses if b"private-value" in client.get(each).getvalue()]

    assert showing("viewer", addresses) == []
    assert showing("operator", [f"/api/runs/{run.pk}/rejects/"])
