"""How a page ends a save or a delete: with a message, on the page that comes next."""

from collections.abc import Callable

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from engine.errors import SyncError


def after_saving(request: HttpRequest, thing: Model, then: str = "") -> HttpResponse:
    """`then` names a route; without it, the thing's own page follows."""
    messages.success(request, _("Saved %(name)s.") % {"name": thing})
    return redirect(then or thing)  # type: ignore[arg-type]


def try_to_delete[Thing: Model](
    request: HttpRequest, thing: Thing, delete: Callable[[Thing], None], then: str
) -> HttpResponse:
    try:
        delete(thing)
    except SyncError as error:
        messages.error(request, str(error))
        return redirect(getattr(thing, "get_absolute_url", lambda: then)())
    messages.success(request, _("Deleted %(name)s.") % {"name": thing})
    return redirect(then)
