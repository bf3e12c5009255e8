"""Passwords, lock-out, tokens, users and projects."""

import base64
import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.utils import timezone

from teams.models import Membership, Project, Token
from tests.support.people import PASSWORD, client_of, member


def sign_in(password, name="viewer", **extra):
    return Client().post("/sign-in/", {"username": name, "password": password}, **extra)


def call(credentials, address="/api/users/me/", method="get", **body):
    client = client_of(None)
    client.credentials(HTTP_AUTHORIZATION=credentials)
    return getattr(client, method)(address, body or None)


def basic(password, name="viewer"):
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


@pytest.fixture
def viewer(db):
    return member("viewer")


def test_five_wrong_passwords_lock_that_name_out_from_that_address(viewer):
    assert [sign_in("wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    assert "too many failed sign-ins" in sign_in(PASSWORD).text
    assert call(basic(PASSWORD)).status_code == 429
    assert sign_in(PASSWORD, REMOTE_ADDR="127.0.0.2").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(PASSWORD).status_code == 302


def test_guesses_through_the_api_count_and_a_new_password_unlocks(viewer, api):
    assert [call(basic("wrong")).status_code for _ in range(5)] == [401] * 4 + [429]
    assert sign_in(PASSWORD).status_code == 429
    api.patch(f"/api/users/{viewer.pk}/", {"password": "another long one"})
    assert call(basic("another long one")).json()["roles"] == {"default": "viewer"}


def test_guesses_of_the_current_password_count(viewer):
    client, body = client_of(viewer), {"old_password": "wrong", "new_password": "a new long one"}
    guesses = [client.post("/api/users/me/password/", body).status_code for _ in range(5)]
    assert guesses == [400] * 4 + [429]
    form = body | {"action": "password", "old_password": PASSWORD, "again": "a new long one"}
    page = client.post("/account/", form, format="multipart")
    assert (page.status_code, page["Content-Type"][:9]) == (429, "text/html")
    assert sign_in(PASSWORD, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_a_forwarded_address_counts_only_behind_a_proxy_and_only_its_last_part(viewer, settings):
    for behind_proxy in (False, True):
        settings.BEHIND_PROXY = behind_proxy
        forged = ({"X-Forwarded-For": f"127.0.1.{n}, 127.0.0.9"} for n in range(5))
        assert [sign_in("wrong", headers=each).status_code for each in forged][-1] == 429
    assert {each.ip_address for each in AccessAttempt.objects.all()} == {"127.0.0.1", "127.0.0.9"}


@pytest.mark.parametrize("credentials", ["Bearer", "Bearer a b", "Basic !", basic("x", "a\0b")])
def test_malformed_credentials_get_401(db, credentials):
    assert call(credentials).status_code == 401


def test_a_browsers_session_needs_its_csrf_token_in_the_api(admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    assert client.post("/api/projects/", {"name": "x"}, "application/json").status_code == 403


def test_a_password_change_needs_the_old_one_and_signs_other_browsers_out(viewer):
    here, there = client_of(viewer), client_of(viewer)

    def change(old, new, again):
        form = {"action": "password", "old_password": old, "new_password": new, "again": again}
        return here.post("/account/", form, format="multipart")

    assert "not your current password" in change("wrong", "a new long one", "a new long one").text
    assert "too common" in change(PASSWORD, "password123", "password123").text
    assert "differ" in change(PASSWORD, "a new long one", "a new long two").text
    assert change(PASSWORD, "a new long one", "a new long one").status_code == 302
    assert [client.get("/account/").status_code for client in (here, there)] == [200, 302]
    body = {"old_password": "a new long one", "new_password": "a third long one"}
    assert here.post("/api/users/me/password/", body).status_code == 204
    assert here.get("/account/").status_code == 200
    assert sign_in("a third long one").status_code == 302


def test_a_token_is_shown_once_kept_hashed_and_revocable(viewer):
    client = client_of(viewer)
    page = client.post("/account/", {"action": "token", "name": "cron"}, format="multipart")
    [secret] = re.findall(r"syncdeck_[\w-]{43}", page.text)
    assert "no-store" in page["Cache-Control"]
    later = client.get("/account/").text + client.get("/api/tokens/").text
    assert secret not in later + str(Token.objects.values())
    bearer = f"Bearer {secret}"
    assert call(bearer).json()["username"] == "viewer"
    assert Token.objects.get().used_at
    assert call(bearer, "/api/jobs/", "post", name="x").status_code == 403
    assert call(bearer, "/api/tokens/", "post", name="x").status_code == 403
    address = f"/api/tokens/{Token.objects.get().pk}/"
    assert client_of(member("admin")).delete(address).status_code == 404
    client.delete(address)
    assert call(bearer).status_code == 401


def test_a_token_ends_with_its_time_or_its_user(viewer):
    made = call(basic(PASSWORD), "/api/tokens/", "post", name="ci", days=1).json()
    bearer = f"Bearer {made['token']}"
    User.objects.update(is_active=False)
    assert call(bearer).status_code == 401
    User.objects.update(is_active=True)
    assert call(bearer).status_code == 200
    Token.objects.update(expires_at=timezone.now())
    assert call(bearer).status_code == 401


def test_a_site_admin_adds_a_user_with_roles_on_one_page(signed_in):
    sales = Project.objects.create(name="sales")
    form = {"username": "mia", "is_active": "on", f"role-{sales.pk}": "editor"}
    assert "needs a password" in signed_in.post("/users/new/", form).text
    signed_in.post("/users/new/", form | {"password": PASSWORD})
    assert call(basic(PASSWORD, "mia")).json()["roles"] == {"sales": "editor"}
    form |= {f"role-{sales.pk}": "", "role-1": "viewer"}
    signed_in.post(f"/users/{User.objects.get(username='mia').pk}/", form)
    assert call(basic(PASSWORD, "mia")).json()["roles"] == {"default": "viewer"}


def test_site_admins_cannot_shut_themselves_out(api, admin_user):
    address = f"/api/users/{admin_user.pk}/"
    assert "is_site_admin" in api.patch(address, {"is_site_admin": False}).json()
    assert "is_active" in api.patch(address, {"is_active": False}).json()
    assert api.delete(address).status_code == 400


def test_a_projects_admin_grants_and_takes_roles(viewer):
    client, form = client_of(member("admin")), {"name": "default", "role-project-admin": "admin"}
    User.objects.create_user("noor")
    form |= {"role-viewer": "", "newcomer_role": "operator"}
    refused = client.post("/projects/1/", form | {"newcomer": "nobody"}, format="multipart")
    assert "no user named nobody" in refused.text
    client.post("/projects/1/", form | {"newcomer": "noor"}, format="multipart")
    roles = dict(Membership.objects.values_list("user__username", "role"))
    assert roles == {"project-admin": "admin", "noor": "operator"}


def test_only_an_empty_project_can_be_deleted_and_never_the_first(api, world):
    assert "sales-job" in api.delete(f"/api/projects/{world.project.pk}/").json()["detail"]
    assert api.delete("/api/projects/1/").status_code == 400
    empty = api.post("/api/projects/", {"name": "empty"}).json()
    world.channel.projects.add(empty["id"])
    assert "sales-channel" in api.delete(f"/api/projects/{empty['id']}/").json()["detail"]
    world.channel.projects.clear()
    assert api.delete(f"/api/projects/{empty['id']}/").status_code == 204


def test_new_jobs_start_from_their_projects_defaults(api, make_job):
    old = make_job()
    address = "/api/projects/1/defaults/"
    assert list(api.put(address, {"channels": 0}).json()) == ["channels"]
    assert list(api.put(address, {"alert_emails": "nobody"}).json()) == ["alert_emails"]
    form = {key: value for key, value in api.get(address).json().items() if value}
    form |= {"channels": 4, "error_limit": 0, "timeout": 600}
    assert api.post("/projects/1/defaults/", form, format="multipart").status_code == 302
    assert Project.objects.get().job_defaults == {"channels": 4, "timeout": 600}
    new = make_job(timeout=60)
    old.refresh_from_db()
    assert (new.spec.channels, new.spec.timeout, old.spec.channels) == (4, 60, 1)


def test_a_reactivated_user_must_sign_in_again(viewer, api):
    browser, other = client_of(viewer), client_of(member("editor"))
    token = call(basic(PASSWORD), "/api/tokens/", "post", name="ci").json()["token"]
    for is_active in (False, True):
        api.patch(f"/api/users/{viewer.pk}/", {"is_active": is_active})
    assert [each.get("/jobs/").status_code for each in (browser, other)] == [302, 200]
    assert call(f"Bearer {token}").status_code == 401
    assert sign_in(PASSWORD).status_code == 302


def test_a_refusal_to_delete_names_no_job_of_another_project(make_job):
    Project.objects.create(name="hidden")
    own = make_job(name="own")
    make_job(name="takeover", project="hidden", after=["own"])
    admin = client_of(member("admin"))
    refusal = admin.delete(f"/api/datasources/{own.source_id}/").json()["detail"]
    assert refusal.endswith("use it: own, 1 in other projects.")


def test_a_refusal_to_delete_a_job_names_no_follower_of_another_project(make_job):
    Project.objects.create(name="hidden")
    parent = make_job(name="parent")
    make_job(name="own", after=["parent"])
    make_job(name="takeover", project="hidden", after=["parent"])
    refusal = client_of(member("admin")).delete(f"/api/jobs/{parent.pk}/").json()["detail"]
    assert refusal.endswith("run after it: own, 1 in other projects.")
