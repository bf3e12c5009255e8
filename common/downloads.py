"""Files that the browser saves."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify


def download(parts: Iterable[str], name: str, suffix: str, kind: str) -> StreamingHttpResponse:
    filename = f"{slugify(name, allow_unicode=True) or 'syncdeck'}.{suffix}"
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return StreamingHttpResponse(parts, content_type=f"{kind}; charset=utf-8", headers=headers)
