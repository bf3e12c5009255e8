"""Secrets at rest."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from engine.errors import SyncError
from engine.messages import gettext as _


class Encrypted:
    """A model attribute that holds a dict of texts, encrypted in the field `sealed_<name>`.

    It is decrypted only when read, so lists stay quick and still load after a key is lost.
    """

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name, self._field = name, f"sealed_{name}"

    def __get__(self, instance: object, _owner: type) -> dict[str, str]:
        token = getattr(instance, self._field, "")
        try:
            return dict(json.loads(cipher().decrypt(token))) if token else {}
        except InvalidToken:
            raise wrong_key() from None

    def __set__(self, instance: object, values: Mapping[str, str]) -> None:
        # Secrets that a wrong key hides are not written over with none, as it may yet be found.
        if values == readable(instance, self._name):
            return
        token = cipher().encrypt(json.dumps(values).encode()).decode() if values else ""
        setattr(instance, self._field, token)


def wrong_key() -> SyncError:
    return SyncError(
        _(
            "The saved secrets were encrypted with another key: "
            "restore encryption.key or SYNCDECK_ENCRYPTION_KEY, or enter them again."
        )
    )


def readable(instance: object, name: str) -> dict[str, str]:
    """A sealed attribute for a form, where what cannot be decrypted is simply asked for again."""
    try:
        return dict(getattr(instance, name, {}))
    except SyncError:
        return {}


def cipher(keys: Sequence[str] = ()) -> MultiFernet:
    """It encrypts with the first key and decrypts with any. By default they are the site's."""
    keys = keys or [settings.ENCRYPTION_KEY, settings.OLD_ENCRYPTION_KEY]
    digests = (hashlib.sha256(key.encode()).digest() for key in keys if key)
    return MultiFernet(Fernet(base64.urlsafe_b64encode(digest)) for digest in digests)
