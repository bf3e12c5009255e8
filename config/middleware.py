"""What every request and response goes through."""

from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone

from config.errors import too_large

View = Callable[[HttpRequest], HttpResponse]


def size_limit(get_response: View) -> View:
    """Django would take in files of any size, even from someone who is signed out."""

    def respond(request: HttpRequest) -> HttpResponse:
        size = request.headers.get("Content-Length", "")
        if size.isdecimal() and int(size) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return too_large(request)
        return get_response(request)

    return respond


def live_redirects(get_response: View) -> View:
    """Hand a redirect to live.js. `fetch` would follow it unseen, and use up its messages."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "X-Live" in request.headers and isinstance(response, HttpResponseRedirect):
            response.status_code = 204
        return response

    return respond


def viewer_zone(get_response: View) -> View:
    """Show and read times in the browser's zone, which viewer.js leaves in a cookie."""

    def respond(request: HttpRequest) -> HttpResponse:
        zone = unquote(request.COOKIES.get("syncdeck_zone", ""))
        with timezone.override(zone if zone in _zones() else None):
            return get_response(request)

    return respond


_zones = cache(available_timezones)
