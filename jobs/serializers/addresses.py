"""Lists of e-mail addresses, as people type them."""

import re

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from engine.errors import SyncError


def addresses_in(text: str, setting: str = "") -> list[str]:
    """Raises if one is no address, and blames that setting."""
    addresses = re.findall(r"[^\s,;，；]+", text)
    for address in addresses:
        try:
            validate_email(address)
        except ValidationError:
            message = _("%(text)s is no e-mail address.") % {"text": address}
            raise SyncError(message, setting=setting) from None
    return addresses
