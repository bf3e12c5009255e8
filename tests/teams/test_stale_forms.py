"""A form that was opened before someone else's change does not undo it."""

import re

import pytest
from django.contrib.auth.models import User

from teams.models import Membership
from tests.pages.forms import Form
from tests.support.people import member

CONFLICT = "Someone changed this after you opened it"


def version_on(client, address):
    return re.search(r'name="version" value="(\w+)"', client.get(address).text)[1]


def test_a_users_form_does_not_undo_a_deactivation(signed_in, api):
    user = member("editor")
    address = f"/users/{user.pk}/"
    form = {"username": "mia", "is_active": "on", "version": version_on(signed_in, address)}
    api.patch(f"/api{address}", {"is_active": False})
    assert CONFLICT in signed_in.post(address, form).text
    assert not User.objects.get(username="editor").is_active
    form["version"] = version_on(signed_in, address)
    assert signed_in.post(address, form).status_code == 302


@pytest.mark.parametrize("page", ["user", "project"])
def test_a_form_does_not_undo_a_demotion(signed_in, api, page):
    user = member("editor")
    address, form = {
        "user": (f"/users/{user.pk}/", {"username": "mia", "is_active": "on", "role-1": "editor"}),
        "project": ("/projects/1/", {"name": "sales", "role-editor": "editor"}),
    }[page]
    form["version"] = version_on(signed_in, address)
    api.patch("/api/projects/1/", {"members": {"editor": "viewer"}})
    refused = signed_in.post(address, form).text
    assert CONFLICT in refused
    assert form["version"] in refused
    assert Membership.objects.get().role == "viewer"


def test_signing_in_is_no_conflict(signed_in, client):
    user = member("editor")
    before = version_on(signed_in, f"/users/{user.pk}/")
    User.objects.filter(pk=user.pk).update(last_login="2025-01-01T00:00Z")
    assert version_on(signed_in, f"/users/{user.pk}/") == before


@pytest.mark.parametrize(
    ("page", "route", "change"),
    [
        ("/datasources/{0.datasource.pk}/edit/", "datasources/{0.datasource.pk}", {"max_runs": 1}),
        ("/alerts/{0.channel.pk}/", "channels/{0.channel.pk}", {"enabled": False}),
    ],
)
def test_the_other_forms_and_the_api_tell_a_conflict(world, signed_in, api, page, route, change):
    form, address = Form(signed_in, page.format(world), "settings"), f"/api/{route.format(world)}/"
    seen = {"version": api.get(address).json()["version"]}
    assert api.patch(address, change | seen).status_code == 200
    assert api.patch(address, {"name": "other"} | seen).status_code == 409
    assert CONFLICT in form.fill({"name": "other"}).send("save").text
    assert change.items() <= api.get(address).json().items()


def test_a_projects_defaults_are_not_undone_by_an_older_form(signed_in, api):
    page, address = "/projects/1/defaults/", "/api/projects/1/defaults/"
    form = {name: value for name, value in api.get(address).json().items() if value is not None}
    assert form["version"] == version_on(signed_in, page)
    assert api.put(address, {"timeout": 60}).status_code == 200
    assert CONFLICT in signed_in.post(page, form).text
    assert api.get(address).json()["timeout"] == 60
