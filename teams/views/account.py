"""A user's own password and tokens."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from common.controls import Control, controls, posted, typed_values
from teams import audit
from teams.access import signed_in_user
from teams.serializers import PasswordSerializer, TokenSerializer


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    form, secret, asked = posted(request), "", {}
    errors: dict[str, Any] = {}
    if form.get("action") == "password":
        errors = _change_password(request, form)
        if not errors:
            messages.success(request, _("Your password is changed."))
            return redirect("account")
    elif form.get("action") == "token":
        asked = typed_values(TokenSerializer(), ("name", "days"), form)
        token = TokenSerializer(data=asked)
        if token.is_valid():
            token.save(user=request.user)
            secret, asked = token.data["token"], {}
        errors = token.errors
    passwords = controls(PasswordSerializer(), {}, errors)
    passwords["again"] = Control("again", _("New password, again"), errors=errors.get("again", ()))
    for control in passwords.values():
        control.widget = "password"
    context = {
        "passwords": passwords.values(),
        "fields": controls(TokenSerializer(), asked, errors),
        "secret": secret,
        "tokens": signed_in_user().tokens.all(),
        "memberships": signed_in_user().memberships.select_related("project"),
    }
    return render(request, "teams/account.html", context)


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(signed_in_user().tokens, pk=pk)
    audit.delete(token)
    messages.success(request, _("Revoked %(name)s.") % {"name": token})
    return redirect("account")


def _change_password(request: HttpRequest, form: dict[str, str]) -> dict[str, Any]:
    data = typed_values(PasswordSerializer(), ("old_password", "new_password"), form)
    change = PasswordSerializer(request.user, data=data, context={"request": request})
    if not change.is_valid():
        return change.errors
    if data["new_password"] != form.get("again"):
        return {"again": [_("The two new passwords differ.")]}
    update_session_auth_hash(request, change.save())
    return {}
