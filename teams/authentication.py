"""How an API request says who sends it, and what someone who is locked out is told."""

from datetime import datetime, timedelta
from ipaddress import ip_address
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import Max, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed

from common.outages import if_reachable
from teams.models import Token

_USE_NOTED_EVERY = timedelta(minutes=1)


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        now = timezone.now()
        found = Token.objects.filter(digest=Token.digest_of(key), user__is_active=True)
        token = found.exclude(expires_at__lte=now).select_related("user").first()
        if token is None:
            raise AuthenticationFailed(_("This token is unknown, revoked or expired."))
        if not token.used_at or now - token.used_at > _USE_NOTED_EVERY:
            with if_reachable():
                Token.objects.filter(pk=token.pk).update(used_at=now)
        return token.user, token


class BasicAuthentication(authentication.BasicAuthentication):
    def authenticate_credentials(
        self, userid: str, password: str, request: Any = None
    ) -> tuple[User, None]:
        if "\0" in userid or len(userid) > 150:
            raise AuthenticationFailed
        # The lock-out is marked on Django's own request, where its middleware looks for it.
        user, _nothing = super().authenticate_credentials(userid, password, request._request)
        return user, None


def client_address(request: HttpRequest) -> str | None:
    # A proxy adds the address that it saw to the end; whatever is before that, a client can forge.
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    direct = request.META.get("REMOTE_ADDR", "")
    try:
        return str(ip_address(forwarded.split(",")[-1].strip() or direct))
    except ValueError:
        return None


def locked_out(request: HttpRequest, *_response_and_credentials: object) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    message = _(
        "There were too many failed sign-ins. Try again in %(minutes)d minutes, "
        "or ask a site admin to set a new password."
    ) % {"minutes": minutes}
    if request.resolver_match and request.resolver_match.url_name in ("sign-in", "account"):
        return render(request, "teams/locked_out.html", {"message": message}, status=429)
    return JsonResponse({"detail": message}, status=429)


def lock_outs() -> dict[str, datetime]:
    """Each user name that is locked out from some address, and until when."""
    span = settings.AXES_COOLOFF_TIME
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - span)
    locked = (
        recent.values("username", "ip_address")
        .annotate(failures=Sum("failures_since_start"), last=Max("attempt_time"))
        .filter(failures__gte=settings.AXES_FAILURE_LIMIT)
    )
    return {str(each["username"]): each["last"] + span for each in locked.order_by("last")}


def sign_out_everywhere(user: User) -> None:
    """End the user's sessions and tokens, which would otherwise only lie dormant."""
    user.tokens.all().delete()
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    own = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=own).delete()
