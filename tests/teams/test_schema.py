"""The OpenAPI schema, and Schemathesis on every operation in it.

FUZZ_EXAMPLES=200 makes a long run of it.
"""

import os

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from alerts import api as alerts_api
from datasources import connections
from engine.errors import SyncError
from teams.models import Token
from tests.support.people import member
from tests.support.routes import all_routes

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "3"))
# Made-up names would end most requests at their first field.
NAMES = {"source": "sales-shop", "id_source": "sales-shop", "target": "sales-warehouse"}
NAMES |= {"project": "sales", "after": ["sales-raw"]}


def test_the_schema_is_valid_and_has_every_route(api):
    document = api.get("/api/schema/").json()
    schemathesis.openapi.from_dict(document).validate()
    routes = [each for each in all_routes() if each.name.startswith("api:")]
    assert len(document["paths"]) == len([each for each in routes if each.name != "api:api-root"])
    page = api.get("/api/docs/").text
    assert all(path in page for path in document["paths"])


@pytest.fixture
def offline(monkeypatch):
    """Made-up addresses must never be dialled."""
    real = connections.connector_class

    def only_local(kind):
        if kind not in ("sqlite", "folder"):
            raise SyncError("Only local files may be opened here.")
        return real(kind)

    monkeypatch.setattr(connections, "connector_class", only_local)
    monkeypatch.setattr(alerts_api, "send_test", lambda channel: None)
    # As Django's own test client does, so that the test's transaction outlives each request.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.parametrize("part", ["datasources", "jobs", "runs", "the rest"])
def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(
    world, admin_user, offline, part
):
    token = Token(user=admin_user, name="fuzz")
    headers = {"Authorization": f"Bearer {token.draw_secret()}"}
    token.save()
    things = {"datasources": world.datasource, "jobs": world.job, "runs": world.run}
    things |= {"projects": world.project, "channels": world.channel, "users": member("viewer")}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application(), headers=headers)
    tried = 0
    for operation in (result.ok() for result in schema.get_all_operations()):
        group = operation.path.split("/")[2]
        if part != (group if group in ("datasources", "jobs", "runs") else "the rest"):
            continue
        # Made-up ids would end nearly every request at the gate.
        real = {"id": things.get(group, token).pk, "table": world.mapping.pk, "number": 1}
        modes = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of(modes))
        def attempt(case):
            case.path_parameters = {name: real[name] for name in case.path_parameters}  # noqa: B023
            if isinstance(case.body, dict):
                case.body = {key: NAMES.get(key, value) for key, value in case.body.items()}
            with transaction.atomic():
                answer = case.call(headers=headers)
                transaction.set_rollback(True)
            case.validate_response(answer, checks=[not_a_server_error, response_schema_conformance])

        attempt()
        tried += 1
    assert tried >= 8
