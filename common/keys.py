"""Private keys, made on first use."""

import os
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def private_key(path: Path) -> str:
    """The key in that file, which is made if it is missing."""
    try:
        if not path.exists():
            _make_key(path)
        return path.read_text().strip() or sys.exit(f"{path} is empty: restore it from a backup.")
    except OSError as error:
        sys.exit(f"{path} cannot be used: {error.strerror}.")


def saved_key(path: Path) -> str:
    return private_key(path) if path.exists() else ""


def _make_key(path: Path) -> None:
    # Linked into place whole, so that processes that start together agree on one key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(48))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
