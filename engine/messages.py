"""What the engine says, in its reader's language, though the engine knows no Django."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
lazy from gettext import translation

_CATALOGUES = {"zh-hans": "zh_Hans"}


def gettext(text: str, /, **values: object) -> str:
    """The translation of `text`, with `values` in place of each `{name}`."""
    translated = (_translators[-1] if _translators else _catalogue())(text)
    return translated.format(**values) if values else translated


def gettext_noop(text: str) -> str:
    """Mark `text` for `makemessages`; whoever shows it translates it."""
    return text


def translate_with(translator: Callable[[str], str]) -> None:
    """For a program whose readers each have a language of their own."""
    _translators.append(translator)


_translators: list[Callable[[str], str]] = []


@cache
def _catalogue() -> Callable[[str], str]:
    name = _CATALOGUES.get(os.environ.get("SYNCDECK_LANGUAGE", "").strip().lower())
    if name is None:
        return str
    return translation("django", Path(__file__).parent.parent / "locale", [name]).gettext
