"""Text files that users hand in."""

from typing import IO

from django.utils.translation import gettext as _

from engine.errors import SyncError


def read_text(file: IO[bytes], most_bytes: int) -> str:
    content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise SyncError(_("The file is larger than %(size)d MiB.") % {"size": most_bytes >> 20})
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message = _("Line %(line)d is not UTF-8: save the file as UTF-8.")
        raise SyncError(message % {"line": content.count(b"\n", 0, error.start) + 1}) from None
    if not text.strip():
        raise SyncError(_("The file is empty."))
    return text.replace("\r\n", "\n")
