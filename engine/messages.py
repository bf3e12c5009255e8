"""What the engine and the workers say, in a form that each reader gets in their own language."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from string.templatelib import Template
from typing import Any, Self
lazy from gettext import translation

_CATALOGUES = {"zh-hans": "zh_Hans"}
_CLAUSE = "{clause}"


class Message(str):
    """Text in the language now in force, with the template and the values that it was made from.

    Any operation of `str` gives plain text, which stays in that language; `compose` does not.
    """

    template: str
    values: dict[str, Any]

    @classmethod
    def of(cls, template: str, values: Mapping[str, object]) -> Self:
        """The template has `{name}` or `%(name)s` for each value."""
        kept = {n: v if isinstance(v, int | float) else str(v) for n, v in values.items()}
        text = template and (_translators[-1] if _translators else _catalogue())(template)
        if kept:
            text = text % kept if "%(" in template else text.format_map(kept)
        message = cls(text.rstrip(". 。") if template == _CLAUSE else text)
        message.template, message.values = template, kept
        return message

    def __mod__(self, values: Any) -> str:
        is_named = isinstance(values, Mapping) and not self.values
        return self.of(self.template, values) if is_named else super().__mod__(values)

    def __str__(self) -> Self:
        # So that it survives `str(error)`.
        return self


def gettext(text: str, /, **values: object) -> str:
    """The translation of `text`, with `values` in place of each `{name}`."""
    return Message.of(text, values)


def compose(parts: Template) -> str:
    """Messages and other text joined as an f-string would, as in `compose(t"{name}: {error}")`."""
    values = {
        f"p{n}": part if isinstance(part, str) else part.value for n, part in enumerate(parts)
    }
    return Message.of("".join(f"{{{name}}}" for name in values), values)


def clause(sentence: str) -> str:
    """Without its full stop, to go inside another."""
    return Message.of(_CLAUSE, {"clause": sentence})


def edited(text: str, edit: Callable[[str], str]) -> str:
    """What `edit` makes of the text, as a message if editing its values comes to the same."""
    result = edit(text)
    if isinstance(text, Message):
        values = {n: edited(v, edit) if isinstance(v, str) else v for n, v in text.values.items()}
        text = Message.of(text.template, values)
    return text if text == result else result


def to_json(value: Any) -> Any:
    if not isinstance(value, Message):
        return value
    values = {name: to_json(each) for name, each in value.values.items()}
    return {"template": value.template, "values": values}


def from_json(value: Any) -> Any:
    """A message comes back in the language now in force."""
    if not isinstance(value, dict):
        return value
    return Message.of(value["template"], {n: from_json(v) for n, v in value["values"].items()})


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
