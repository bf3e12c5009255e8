"""`${NAME}` in a file's connections, parameters and secrets, from the environment."""

import os
import re

from engine.errors import SyncError
from jobs.raw_json.masks import MASK

_REFERENCE = re.compile(r"\$(\$)(?=\$*\{)|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def fill(text: str) -> str:
    """As in a shell, `${NAME:-text}` has a default. `$${` stands for `${` itself."""

    def value(reference: re.Match[str]) -> str:
        dollar, name, default = reference.groups()
        found = dollar or os.environ.get(name) or default
        if found is None and name not in os.environ:
            raise SyncError(f"The environment variable {name} is not set.")
        return found or ""

    return _REFERENCE.sub(value, text)


def escape(text: str) -> str:
    return re.sub(r"\$(?=\$*\{)", "$$", text)


def secret_reference(*words: str) -> str:
    """What an export has in a secret's place: a variable or, without it, the saved secret."""
    # A name in another script keeps its code points, so that two names never share a variable.
    spelt = re.sub(r"[^\x00-\x7f]", lambda letter: f"U{ord(letter[0]):X}", "_".join(words))
    name = re.sub(r"\W+|^(?=\d)", "_", spelt).upper()
    return f"${{{name}:-{MASK}}}"
