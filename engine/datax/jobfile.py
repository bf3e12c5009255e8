"""Job JSON as text: reading it as people write it, filling in variables, and writing it."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pyjson5

from engine.errors import SyncError
from engine.messages import gettext as _

MAX_JOB_BYTES = 8 << 20

_VARIABLE = r"\$\{(?P<braced>\w+)\}|\$(?P<bare>\w+)"
STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_COMMENT = r"//[^\n]*|/\*.*?\*/"
# DataX needs no comma between a closing bracket and the next key, and its own samples omit some.
_BARE_END = rf"""(?P<end>[}}\]])(?=(?:\s|{_COMMENT})*+["'])"""
_TOKEN = re.compile(f"(?P<string>{STRING})|{_COMMENT}|{_VARIABLE}|{_BARE_END}", re.DOTALL)
_VARIABLES = re.compile(_VARIABLE)
_LINE_BREAKS = str.maketrans({"\n": "\\n", "\r": "\\r", "\u2028": "\\u2028", "\u2029": "\\u2029"})


def variable_names(text: str) -> list[str]:
    """The `${names}` in any text, each once, in order."""
    return list(dict.fromkeys(re.findall(r"\$\{(\w+)\}", text)))


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Fill in the variables of plain text, in one pass, so that a value is never scanned again."""

    def fill(match: re.Match[str]) -> str:
        name = match["braced"] or match["bare"]
        if name in values:
            return values[name]
        if match["braced"]:
            raise SyncError(_("The variable {variable} has no value.", variable=match[0]))
        return match[0]

    return _VARIABLES.sub(fill, text)


def refuse_large_job(size: int) -> None:
    if size > MAX_JOB_BYTES:
        raise SyncError(
            _("The job is larger than the limit of {limit} MiB.", limit=MAX_JOB_BYTES >> 20)
        )


def parse_job(text: str, values: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Parse a job, with its variables filled in from `values`.

    A value inside a string stays inside it, whatever it holds. Without `values` the variables
    stay as they are, and one that stands outside quotes becomes a string.
    """
    refuse_large_job(len(text))
    escaped = {
        name: json.dumps(value)[1:-1].replace("'", "\\u0027")
        for name, value in (values or {}).items()
    }

    def rewrite(token: re.Match[str]) -> str:
        if string := token["string"]:
            # DataX allows line breaks inside strings, and long queries use them. The breaks are
            # put back after the string, so that an error's line number stays right.
            filled = string if values is None else substitute(string, escaped)
            return filled.translate(_LINE_BREAKS) + "\n" * string.count("\n")
        if token["braced"] or token["bare"]:
            return f'"{token[0]}"' if values is None else substitute(token[0], values)
        return token[0] + ("," if token["end"] else "")

    source = _TOKEN.sub(rewrite, text.removeprefix("\ufeff"))
    try:
        job = pyjson5.decode(source)
    except pyjson5.Json5Exception as error:
        raise SyncError(_broken_json(source, error)) from None
    if not isinstance(job, dict):
        raise SyncError(_('A job is a JSON object, such as {"job": {"content": […]}}.'))
    return job


def dump_job(job: Mapping[str, Any]) -> str:
    """A finished job as text, in which neither engine finds a variable to replace."""
    return json.dumps(job, indent=2).replace("$", "\\u0024")


def _broken_json(source: str, error: pyjson5.Json5Exception) -> str:
    # The parser's own message quotes the text, which may hold a password.
    if isinstance(error, pyjson5.Json5EOF):
        line = source.rstrip().count("\n") + 1
        return _(
            "The job is not valid JSON: it ends at line {line} with something left open.", line=line
        )
    near = re.search(r"near (\d+)", str(error.message))
    if not near:
        return _("The job is not valid JSON.")
    line = source.count("\n", 0, max(int(near[1]) - 1, 0)) + 1
    return _(
        "The job is not valid JSON at line {line}: look there for a missing or stray comma, "
        "quote or bracket.",
        line=line,
    )
