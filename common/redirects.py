"""How a page ends an action: with a message, on the page that comes next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from common.validation import in_words
from engine.errors import SyncError


@contextmanager
def show_refusal(request: HttpRequest) -> Iterator[None]:
    """A refusal ends the block, and becomes a message on the next page."""
    try:
        yield
    except (SyncError, ValidationError) as error:
        messages.error(request, in_words(error))


def after_saving(request: HttpRequest, thing: Model, then: str = "") -> HttpResponse:
    """`then` names a route; without it, the thing's own page follows."""
    messages.success(request, _("Saved %(name)s.") % {"name": thing})
    return redirect(then or thing)  # type: ignore[arg-type]


def try_to_delete[Thing: Model](
    request: HttpRequest, thing: Thing, delete: Callable[[Thing], None], then: str
) -> HttpResponse:
    with show_refusal(request):
        delete(thing)
        messages.success(request, _("Deleted %(name)s.") % {"name": thing})
        return redirect(then)
    return redirect(getattr(thing, "get_absolute_url", lambda: then)())
