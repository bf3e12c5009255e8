"""Raw job JSON. Its text is kept as written, with a numbered mask in place of each secret."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import pyjson5
from django.utils.translation import gettext as _

from datasources.jdbc import refuse_unsafe_options
from engine.datax.jobfile import STRING, parse_job
from engine.datax.options import Options
from engine.errors import SyncError
from jobs.raw_json.masks import MASK, SECRET_IN_URL, SECRET_NAME, is_secret_name

_NUMBERED_MASK = re.compile(rf"{re.escape(MASK)}#(\d+)")
_GAP = r"(?:\s|/\*.*?\*/|//[^\n]*\n)*+"
_FLAGS = re.IGNORECASE | re.DOTALL
_NUMBER = r"[+-]?\.?\d[\w.]*"
_LITERAL = rf"{STRING}|{_NUMBER}(?={_GAP}[,}}\]])"
# A quick look first, since trying every secret's name in every word takes seconds on a large job.
_IS_KEY = r"""(?=[\w.-]++["']?\s*+[:/])"""
# Comments are searched too: people leave old passwords in them.
_SECRET_PAIR = re.compile(
    rf"""(?P<lead>(?<![\w.:/-])["']?{_IS_KEY}{SECRET_NAME}["']?{_GAP}:{_GAP})"""
    rf"(?P<literals>{_LITERAL}|\[(?:{_GAP}(?:{_LITERAL}){_GAP},?)++)",
    _FLAGS,
)
_LITERALS = re.compile(rf"{STRING}|{_NUMBER}", _FLAGS)
_COMMENT = re.compile(rf"{STRING}|(?P<comment>//[^\n]*|/\*.*?\*/)", _FLAGS)
# In prose a password has no quotes to end it, so the rest of its line counts.
_SECRET_IN_PROSE = re.compile(
    r"""(?P<lead>(?:(?<![\w.-])(?=[\w.-]++["']?\s*+[:=：])"""
    rf"""{SECRET_NAME}|密码|口令)["']?[ \t]*+[:=：][ \t]*+)"""
    rf"""(?!["'\[]*(?:{re.escape(MASK)}#|\$\{{)|["']{{2}})"""
    r"""(?P<secret>(?:(?!\s*\*/$)[^\n])*(?<=\S))""",
    re.IGNORECASE | re.ASCII,
)
_ESCAPED_LETTER = re.compile(r"(?<!\\)((?:\\\\)*+)\\u00([46][1-9a-fA-F]|[57][0-9aA])")
_ADDRESS = re.compile(
    r"(?:ur[il]|host|port|endpoint|address|defaultFS|quorum|server)s?"
    rf"""["']?\s*:\s*(\[[^\]]*\]|{STRING}|\d+|\$\{{\w+\}}|\$\w+)""",
    _FLAGS,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


def hide_secrets(
    text: str, saved_text: str, saved: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The text with its secrets masked, and the secrets. Masks that it has keep their meaning."""
    # Or a key that spells a letter as an escape would hide from the search.
    text = _ESCAPED_LETTER.sub(lambda escape: escape[1] + chr(int(escape[2], 16)), text)
    secrets, masks = {}, _NUMBERED_MASK.findall(text)
    # A mask in a comment never becomes its secret.
    code = _COMMENT.sub(lambda token: "" if token["comment"] else token[0], text) if masks else ""
    in_place = sum(bool(_NUMBERED_MASK.fullmatch(each)) for each in _secrets(code))
    if len(_NUMBERED_MASK.findall(code)) > in_place:
        raise SyncError(_("A mask stands where no secret belongs, so its secret could show."))
    for number in masks:
        if number not in saved:
            message = _("%(mask)s stands for no saved secret: type the secret in its place.")
            raise SyncError(message % {"mask": f"{MASK}#{number}"})
        secrets[number] = saved[number]
    if secrets and not addresses(text) <= addresses(saved_text):
        raise SyncError(_("An address has changed, so type the masked secrets again."))
    free_numbers = (number for number in map(str, count(1)) if number not in saved)

    def mask(literal: str) -> str | None:
        secret = _decode(literal)
        if not secret or _NUMBERED_MASK.fullmatch(secret) or _variable(secret):
            return None
        if secret == MASK:
            message = _("%(mask)s is only a mask: type the secret in its place.")
            raise SyncError(message % {"mask": MASK})
        # The same secret keeps its number, so that saving the same text again changes nothing.
        same = (number for number in saved if saved[number] == secret and number not in secrets)
        number = next(same, None) or next(free_numbers)
        secrets[number] = secret
        return f"{MASK}#{number}"

    def mask_literal(literal: re.Match[str]) -> str:
        masked = mask(literal[0])
        return f'"{masked}"' if masked else literal[0]

    def mask_pair(pair: re.Match[str]) -> str:
        return pair["lead"] + _LITERALS.sub(mask_literal, pair["literals"])

    def mask_url(url: re.Match[str]) -> str:
        secret, tail = _url_secret(url)
        return url["lead"] + (mask(f'"{secret}"') or secret) + tail

    def mask_prose(found: re.Match[str]) -> str:
        # People blank out a password in a comment with stars of their own.
        masked = found["secret"] != MASK and mask(f'"{found["secret"]}"')
        return found["lead"] + (masked or found["secret"])

    def mask_comment(token: re.Match[str]) -> str:
        return _SECRET_IN_PROSE.sub(mask_prose, token[0]) if token["comment"] else token[0]

    text = SECRET_IN_URL.sub(mask_url, _SECRET_PAIR.sub(mask_pair, text))
    return _COMMENT.sub(mask_comment, text), secrets


def unmask(text: str, secrets: Mapping[str, str]) -> str:
    """The text as someone would type it with those secrets, for saving it again."""

    def typed(mask: re.Match[str]) -> str:
        if mask[1] not in secrets:
            return mask[0]
        return json.dumps(secrets[mask[1]])[1:-1].replace("'", "\\u0027").replace("$", "\\u0024")

    return _NUMBERED_MASK.sub(typed, text)


def reveal(text: str, secrets: Mapping[str, str], values: Mapping[str, str]) -> dict[str, Any]:
    """The job to run. Secrets go in as variables do, in one pass, so none is scanned again."""
    hidden = {f"syncdeck_secret_{number}": secret for number, secret in secrets.items()}
    job = parse_job(_NUMBERED_MASK.sub(r"${syncdeck_secret_\1}", text), {**values, **hidden})
    # Again, since a parameter may have brought an option along.
    plugins(job)
    return job


def secret_variables(text: str) -> set[str]:
    """The variables that stand where a secret belongs."""
    return set(filter(None, map(_variable, _secrets(text)))) if "$" in text else set()


def plugins(job: Mapping[str, Any]) -> list[tuple[Options, Options]]:
    """The reader and the writer of each entry of `content`; raises unless it looks like a job."""
    root = Options(job, "")
    root.require("job")
    body = root.block("job")
    body.require("content")
    body.block("setting").block("errorLimit")
    pairs = []
    for entry in body.blocks("content"):
        entry.require("reader", "writer")
        reader, writer = entry.block("reader"), entry.block("writer")
        for plugin in (reader, writer):
            plugin.require("name")
            plugin.text("name")
            plugin.block("parameter")
            for url in _jdbc_urls(plugin.values):
                refuse_unsafe_options(url)
        pairs.append((reader, writer))
    return pairs


def _secrets(text: str) -> Iterator[str]:
    """Whatever stands where a secret belongs."""
    for pair in _SECRET_PAIR.finditer(text):
        yield from map(_decode, _LITERALS.findall(pair["literals"]))
    for url in SECRET_IN_URL.finditer(text):
        yield _url_secret(url)[0]


def _url_secret(url: re.Match[str]) -> tuple[str, str]:
    """The secret, and what follows it: the apostrophe that closes a string is no part of it."""
    secret, tail = re.split(r"(?='\s*(?:[,}\]]|$))|$", url["secret"], maxsplit=1)
    return secret, tail


def _jdbc_urls(node: object) -> Iterator[str]:
    if isinstance(node, Mapping | list):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from _jdbc_urls(item)
    elif isinstance(node, str) and "jdbc:" in node.lower():
        yield node


def _variable(secret: str) -> str:
    # A bare `$word` may as well be a password, so it counts only if it is named like one.
    match = _VARIABLE.fullmatch(secret)
    return (match[1] or (match[2] if is_secret_name(match[2]) else "")) if match else ""


def _decode(literal: str) -> str:
    if literal[0] not in "\"'":
        return literal
    try:
        return str(pyjson5.decode(literal.replace("\n", "\\n")))
    except pyjson5.Json5Exception:
        return literal[1:-1]


def addresses(text: str) -> set[str]:
    values = " ".join(_ADDRESS.findall(text))
    return {address.split("?")[0] for address in re.findall(r"""[^\s"',\[\]]+""", values)}
