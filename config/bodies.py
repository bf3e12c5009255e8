"""Request bodies that Django alone would mishandle: chunked ones, and those that it refuses."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from io import BytesIO
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpResponse

_DISCARD_SECONDS = 60


def with_whole_bodies(django: Callable[..., Any]) -> WSGIApplication:
    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body, limit = environ["wsgi.input"], settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if "HTTP_TRANSFER_ENCODING" in environ:
            # Django takes a body with no length for an empty one, and a run would lose its values.
            head = body.read(limit + 1)
            environ |= {"wsgi.input": BytesIO(head), "CONTENT_LENGTH": str(len(head))}
        response: Iterable[bytes] = django(environ, start_response)
        # A file's response comes in the server's own wrapper.
        if isinstance(response, HttpResponse) and response.status_code == 413:
            return _then_discard(response, body)
        return response

    return respond


def _then_discard(response: HttpResponse, body: InputStream) -> Iterator[bytes]:
    """A client that reads the answer only once it has sent everything would else get a reset."""
    with closing(response):
        yield from response
    deadline = time.monotonic() + _DISCARD_SECONDS
    with suppress(OSError):
        while time.monotonic() < deadline and body.read(1 << 16):
            pass
