"""Scripts as Oracle takes them: a statement without its semicolon, and a block with it."""

import re

from engine.statements import starts_with

_BLOCK = (
    r"(?:declare|begin)\b(?!\s*(?:;|\Z))|<<"
    r"|create\s+(?:or\s+replace\s+)?(?:(?:non)?editionable\s+)?"
    r"(?:procedure|function|package|trigger|type)\b"
)
# As in q'[it's]', which ends only at its own closing mark.
_Q_LITERAL = r"\b[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(\S).*?\1)'"
LEXICON = re.compile(rf"""--[^\n]*|/\*.*?\*/|{_Q_LITERAL}|'[^']*'|"[^"]*\"""", re.S)
_TOKEN = re.compile(rf"{LEXICON.pattern}|;|^[ \t]*/[ \t\r]*$", re.S | re.M)
_DEFINITIONS = (
    r"(?:create|drop|rename|grant|revoke|analyze|comment|purge|flashback|truncate"
    r"|(?:no)?audit|(?:dis)?associate)\b"
)
# Other blocks share the load's transaction, in which the server refuses to let them commit.
SELF_COMMITTING = (
    rf"{_DEFINITIONS}|alter\s++(?!session\b)"
    r"|(?:declare|begin|call)\b.*\b(?:commit|execute\s+immediate|dbms_stats|dbms_mview)\b"
)


def statements(script: str) -> list[str]:
    """As in SQL*Plus, a block runs to a line that holds only a slash, or to the end."""
    found, start = [], 0
    for token in _TOKEN.finditer(script):
        is_slash = token[0].strip() == "/"
        if is_slash or (token[0] == ";" and not starts_with(_BLOCK, script[start : token.end()])):
            found.append(script[start : token.start()])
            start = token.end()
    return [each for text in (*found, script[start:]) for each in _finished(text.strip())]


def _finished(statement: str) -> list[str]:
    if not starts_with(_BLOCK, statement):
        return [] if starts_with(r"\Z", statement) else [statement]
    return [f"{statement};" if re.search(r"\bend\Z", statement, re.I) else statement]
