"""Finding the secrets in job JSON, for any DataX plugin, and keeping them out of sight."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote

MASK = "******"

_SECRET_WORD = (
    r"(?:password|passwd|passphrase|pwd|secret|token|credentials?|authorization"
    r"|jaas[._]config|(?:access|secret|private|api|account)[._-]?key)"
)
SECRET_NAME = rf"[\w.-]*?{_SECRET_WORD}"
_BEFORE_SECRET = (
    rf"""(?i:{_SECRET_WORD}[\\"']*(?:\s*[:=]\s*|\s+(?=['"]))[\\"']*|://[^/:@\s"]*:|:thin:\w+/)"""
)
# In `?password=x`, `;pwd=x`, `//user:x@host` and Oracle's `thin:user/x@host`.
SECRET_IN_URL = re.compile(
    rf"""(?P<lead>[?&;]{SECRET_NAME}=|://[^/:@\s"]*:(?=[^/\s"]*@)|:thin:\w+/(?=[^\s"]*@))"""
    r"""(?P<secret>(?<==)[^&;"\n]+|[^\s"]+(?=@))""",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(SECRET_NAME, re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def replace_secrets(node: Any, replace: Callable[[str, str], str], key: str = "") -> Any:
    """A copy of parsed JSON with `replace(key, secret)` in place of each secret."""
    if isinstance(node, Mapping):
        return {name: replace_secrets(item, replace, name) for name, item in node.items()}
    if isinstance(node, list | tuple):
        return [replace_secrets(item, replace, key) for item in node]
    if node not in (None, "") and not isinstance(node, bool) and is_secret_name(key):
        return replace(key, str(node))
    if isinstance(node, str) and (":" in node):
        return SECRET_IN_URL.sub(lambda url: url["lead"] + replace("password", url["secret"]), node)
    return node


def pretty(job: Mapping[str, Any]) -> str:
    return json.dumps(job, indent=2, ensure_ascii=False)


def masked_json(job: Mapping[str, Any]) -> str:
    return pretty(replace_secrets(job, lambda _key, _secret: MASK))


def secrets_in(job: Mapping[str, Any]) -> set[str]:
    found: set[str] = set()

    def note(_key: str, secret: str) -> str:
        found.add(secret)
        return secret

    replace_secrets(job, note)
    return found


class Scrubber:
    """Masks known secrets in free text, as they are and as JSON and URLs spell them.

    A secret may also be part of the `public` text, as when it is the user name too. Masking it
    everywhere would give it away, so it is masked only where it stands as a secret.
    """

    def __init__(self, public: str = "") -> None:
        self._public = public
        self._spellings: set[str] = set()
        self._anywhere: re.Pattern[str] | None = None
        self._in_place: re.Pattern[str] | None = None

    def learn(self, secrets: Iterable[str]) -> None:
        for secret in filter(None, secrets):
            escaped = json.dumps(secret)[1:-1]
            self._spellings |= {secret, escaped, escaped.replace("$", "\\u0024")}
            self._spellings |= {quote(secret, safe="", errors="replace"), *secret.splitlines()}
        # A very short secret is masked only as a word, or it would riddle every other word.
        patterns = [
            re.escape(text) if len(text) > 4 else rf"(?<!\w){re.escape(text)}(?!\w)"
            for text in sorted(filter(str.strip, self._spellings), key=len, reverse=True)
        ]
        known = [each for each in patterns if re.search(each, self._public)]
        private = [each for each in patterns if each not in known]
        self._anywhere = re.compile("|".join(private)) if private else None
        self._in_place = re.compile(f"({_BEFORE_SECRET})(?:{'|'.join(known)})") if known else None

    def __call__(self, text: str) -> str:
        if self._anywhere:
            text = self._anywhere.sub(MASK, text)
        return self._in_place.sub(rf"\1{MASK}", text) if self._in_place else text
