"""A form acts once, and says first what a change takes with it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import IntegrityError
from django.test import Client

from teams import audit
from teams.models import Event, Membership, Project, Token
from tests.pages.forms import Form
from tests.support.people import PASSWORD, client_of, command, member

REPEATED = "sent already"


def key_of(page):
    return {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)"', page.text)[1]}


def roles():
    return dict(Membership.objects.values_list("user__username", "role"))


def test_a_reload_makes_no_second_token_but_a_new_page_does(signed_in):
    form = {"action": "token", "name": "cron"}
    sent = form | key_of(signed_in.get("/account/"))
    first = signed_in.post("/account/", sent)
    assert REPEATED in signed_in.post("/account/", sent, follow=True).text
    assert Token.objects.count() == 1
    signed_in.post("/account/", form | key_of(first))
    assert Token.objects.count() == 2


def test_a_repeated_delete_or_clone_leads_where_the_first_did(signed_in, make_job):
    job, user = make_job(), member("viewer")
    key = key_of(signed_in.get("/users/"))
    for address in (f"/users/{user.pk}/delete/", f"/jobs/{job.pk}/clone/"):
        first, second = (signed_in.post(address, key) for _ in range(2))
        assert (second.status_code, second.get("Location")) == (302, first["Location"])


def test_a_refused_form_may_be_sent_again(signed_in):
    taken = Project.objects.create(name="sales")
    form = {"name": "sales"} | key_of(signed_in.get("/projects/new/"))
    assert "already exists" in signed_in.post("/projects/new/", form).text
    taken.delete()
    assert "Saved sales" in signed_in.post("/projects/new/", form, follow=True).text


def test_two_requests_at_the_same_moment_add_one_user(live_server, signed_in):
    address = f"{live_server.url}/users/new/"
    form = {"username": "mia", "password": PASSWORD} | key_of(signed_in.get("/users/new/"))
    cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}

    def send(_number):
        reply = requests.post(address, form, cookies=cookies, allow_redirects=False, timeout=60)
        return reply.status_code, reply.headers.get("Location")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(send, range(2))) == [(302, "/users/")] * 2
    assert User.objects.filter(username="mia").count() == 1


def test_losing_a_race_for_a_name_is_a_conflict(signed_in, monkeypatch):
    def lose(*_arguments):
        raise IntegrityError

    monkeypatch.setattr(audit, "save", lose)
    signed_in.raise_request_exception = False
    reply = signed_in.post("/projects/new/", {"name": "sales"})
    assert (reply.status_code, "at the same moment" in reply.text) == (409, True)


def test_deleting_a_user_names_their_tokens_first(signed_in):
    user = member("viewer")
    Token.objects.create(user=user, name="nightly cron", digest="x")
    page = signed_in.get(f"/users/{user.pk}/").text
    assert "API tokens: nightly cron" in re.search('data-confirm="(.*?)"', page)[1]


def test_a_deleted_projects_name_stays_in_the_audit(api):
    address = f"/api/projects/{api.post('/api/projects/', {'name': 'sales'}).json()['id']}/"
    api.delete(address)
    api.post("/api/projects/", {"name": "other"})
    events = api.get("/api/audit/", {"project": "sales"}).json()["results"]
    assert [each["project"] for each in events] == ["sales", "sales"]
    page = api.get("/audit/").text
    assert (">sales</td>" in page, '<option value="sales"' in page) == (True, True)


def test_adding_a_member_again_does_not_demote_them(signed_in):
    member("editor")
    form = {"name": "default", "role-editor": "editor", "newcomer": "editor"}
    assert "a member already" in signed_in.post("/projects/1/", form).text
    assert roles() == {"editor": "editor"}


@pytest.mark.parametrize("role", ["", "viewer"])
def test_the_last_admin_is_warned_before_stepping_down(db, role):
    client = client_of(member("admin", name="mia"))
    refused = client.patch("/api/projects/1/", {"members": {"mia": role} if role else {}})
    assert "no admin" in refused.json()["confirm"][0]
    form = {"name": "default", "role-mia": role}
    assert 'value="save-anyway"' in client.post("/projects/1/", form, format="multipart").text
    assert roles() == {"mia": "admin"}
    client.post("/projects/1/", form | {"action": "save-anyway"}, format="multipart")
    assert roles().get("mia", "") == role


def test_an_admin_hands_a_project_over_with_no_warning(db):
    client, _heir = client_of(member("admin", name="mia")), member("viewer")
    assert client.patch("/api/projects/1/", {"members": {"viewer": "admin"}}).status_code == 200


def test_moving_a_datasource_from_under_its_jobs_warns_first(signed_in, api, make_job):
    job, sales = make_job(name="orders"), Project.objects.create(name="sales")
    address, move = f"/api/datasources/{job.source_id}/", {"project": "sales"}
    assert "use this datasource: orders" in api.patch(address, move).json()["confirm"][0]
    assert api.patch(address, move | {"confirm": True}).json()["project"] == "sales"
    assert api.patch(address, {"project": "default"}).status_code == 200
    form = Form(signed_in, f"/datasources/{job.target_id}/edit/", "settings")
    assert "use this datasource: orders" in form.send("save", move).text
    assert not sales.datasources.exists()
    form.send("save-anyway")
    assert sales.datasources.get() == job.target


@pytest.mark.parametrize(("first", "second"), [("Eddy", "eddy"), ("Émile", "émile")])
def test_two_user_names_cannot_differ_in_case_alone(api, first, second):
    user, other = member("viewer", name=first), member("editor")
    new = api.post("/api/users/", {"username": second, "password": PASSWORD})
    renamed = api.patch(f"/api/users/{other.pk}/", {"username": second})
    assert first in new.json()["username"][0]
    assert first in renamed.json()["username"][0]
    with pytest.raises(CommandError, match=first):
        command("createsuperuser", "--noinput", "--username", second, "--email", "a@example.com")
    assert api.patch(f"/api/users/{user.pk}/", {"username": second}).status_code == 200


def test_a_password_cannot_be_its_user_name(api, monkeypatch):
    name = "margaretha.k"
    new = {"username": name, "password": name.upper()}
    assert list(api.post("/api/users/", new).json()) == ["password"]
    other = User.objects.create_user("other", password=name)
    assert list(api.patch(f"/api/users/{other.pk}/", {"username": name}).json()) == ["password"]
    user = member("viewer", name=name)
    change = {"old_password": PASSWORD, "new_password": name}
    assert "new_password" in client_of(user).post("/api/users/me/password/", change).json()
    monkeypatch.setattr("getpass.getpass", lambda **_options: name)
    with pytest.raises(CommandError):
        command("changepassword", name)


def test_behind_a_proxy_one_visitors_guesses_lock_only_that_visitor_out(api, settings):
    settings.BEHIND_PROXY, user = True, member("viewer")

    def sign_in(password, visitor):
        form = {"username": "viewer", "password": password}
        return Client().post("/sign-in/", form, headers={"X-Forwarded-For": visitor}).status_code

    assert [sign_in("wrong", "127.0.0.8") for _ in range(5)] == [200] * 4 + [429]
    assert [sign_in(PASSWORD, each) for each in ("127.0.0.8", "127.0.0.9")] == [429, 302]
    assert api.get("/users/").text.count("Locked out") == 1
    assert api.get(f"/api/users/{user.pk}/").json()["locked_until"]
    changed = api.patch(f"/api/users/{user.pk}/", {"password": "another long one"})
    assert changed.json()["locked_until"] is None
    assert "Locked out" not in api.get("/users/").text


def test_a_change_made_by_a_restore_is_listed_as_one(api, make_job):
    job = make_job()
    with audit.restoring(1):
        api.patch(f"/api/jobs/{job.pk}/", {"channels": 2})
    assert Event.objects.filter(verb="restored").get().detail == "#1: channels"


def test_the_apis_example_works_for_its_reader(make_job):
    sales = Project.objects.create(name="sales")
    make_job(name="a hidden one")

    def example(client):
        found = re.search(r"curl (-X POST )?-H .*testserver(\S+)<", client.get("/api/docs/").text)
        return (client.post if found[1] else client.get)(found[2])

    operator, viewer = (client_of(member(role, sales)) for role in ("operator", "viewer"))
    assert example(operator).status_code == 200
    job = make_job(name="own", project="sales")
    assert example(viewer).json()["name"] == "own"
    example(operator)
    assert job.runs.count() == 1
