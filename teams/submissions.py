"""A page's form acts once, however often a double click or a reload sends it.

Django masks its CSRF token anew for each page that it draws, so every form has a key already.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from teams.access import current
from teams.models import Submission

View = Callable[[HttpRequest], HttpResponse]

_LIFE = timedelta(days=7)
_WAIT_SECONDS = 30
_POLL_SECONDS = 0.1


def submit_once(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        if not _is_plain_form(request):
            return get_response(request)
        submission, is_first = _claim(_digest(request))
        if not is_first:
            messages.info(request, _("This form was sent already, so nothing was done again."))
            return HttpResponseRedirect(submission.location or reverse("home"))
        response = get_response(request)
        if location := _location_after(request, response):
            submission.location = location
            submission.save()
            Submission.objects.filter(created_at__lt=timezone.now() - _LIFE).delete()
        else:
            submission.delete()
        return response

    return respond


def _is_plain_form(request: HttpRequest) -> bool:
    # live.js sends its forms one at a time, and those that queue runs have a key of their own.
    return (
        request.method == "POST"
        and "X-Live" not in request.headers
        and "csrfmiddlewaretoken" in request.POST
        and "idempotency_key" not in request.POST
        and request.user.is_authenticated
    )


def _digest(request: HttpRequest) -> str:
    """The same form with other values is another request. Keyed, as a value may be a password."""
    files = []
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            files.append((name, file.name, sha256(file.read()).hexdigest()))
            file.seek(0)
    sent = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files)
    return salted_hmac(__name__, ascii(sent), algorithm="sha256").hexdigest()


def _claim(digest: str) -> tuple[Submission, bool]:
    """Waits for an equal request that is still being answered, since it may come to nothing."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        submission, is_first = Submission.objects.get_or_create(digest=digest)
        if is_first or submission.location or time.monotonic() > deadline:
            return submission, is_first
        time.sleep(_POLL_SECONDS)


def _location_after(request: HttpRequest, response: HttpResponse) -> str:
    """Where a repeat is sent; nowhere if the form was refused, or only set a cookie."""
    if isinstance(response, HttpResponseRedirect):
        return "" if response.cookies else response.url
    return request.get_full_path() if response.status_code == 200 and current().has_acted else ""
