"""The little that the engine must understand of the SQL that users write."""

import re
import textwrap
from collections.abc import Iterator

lazy import sqlparse

from engine.errors import SyncError
from engine.messages import gettext as _

_PART = r"""(?:`(?:[^`]|``)+`|"(?:[^"]|"")+"|\[[^\]]+\]|[\w$][\w$#]*)"""
NAME = rf"{_PART}(?:\s*\.\s*{_PART})*"
_COMMENTS = r"(?:\s+|--[^\n]*|\#[^\n]*|/\*(?!!).*?\*/)*+"
# What may follow the first word of a statement that begins or ends a whole transaction.
_TRANSACTION = (
    r"(?:\s+(?:work|tran|transaction|deferred|immediate|exclusive|and|no|chain)\b)*"
    rf"{_COMMENTS}\Z"
)
_NOT_CODE = r"""--[^\n]*|/\*.*?\*/|`[^`]*`"""
_BACKSLASHED = r"""'(?:[^'\\]|\\.)*+'"""
# What each dialect takes for comments, strings and quoted names, in which a semicolon ends nothing.
STANDARD = re.compile(rf"""{_NOT_CODE}|'[^']*'|"[^"]*"|\[[^\]]*\]""", re.S)
WITH_DOLLARS = re.compile(
    rf"""--[^\n]*|/\*.*?\*/|\b[eE](?:{_BACKSLASHED})+|'[^']*'|"[^"]*\""""
    r"|(?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?\1",
    re.S,
)
WITH_BACKSLASHES = re.compile(rf"""{_NOT_CODE}|\#[^\n]*|{_BACKSLASHED}|"(?:[^"\\]|\\.)*+\"""", re.S)
_REMARK = re.compile(r"[ \t]*(?:--|#)[^\n]*")
# A command of the mysql client, which takes it only where a statement could start.
_DELIMITER = re.compile(
    rf"""{_COMMENTS}delimiter[ \t]+(?:(['"`])([^\n]+?)\1|(\S+))[^\n]*""", re.I | re.S
)
_STORED_PROGRAM = (
    r"(?:create|alter)\b[^;]*?\b(?:procedure|function|trigger|event|package)\b|begin\s+not\b|/\*!"
)
_SHOWN_CHARACTERS = 60


def starts_with(pattern: str, statement: str) -> re.Match[str] | None:
    """Match past any leading comments, in any letter case."""
    return re.match(f"{_COMMENTS}(?:{pattern})", statement, re.I | re.S)


def split_statements(script: str, lexicon: re.Pattern[str] = WITH_BACKSLASHES) -> list[str]:
    """Each statement, without its semicolon and the comment that follows that on its line."""
    if lexicon is not WITH_BACKSLASHES:
        return _split_at_semicolons(script, lexicon)
    statements = []
    for part, delimiter in _delimited_parts(script):
        is_whole = delimiter != ";" and starts_with(_STORED_PROGRAM, part)
        statements += [part.strip()] if is_whole else _split_at_semicolons(part, lexicon)
    return statements


def _delimited_parts(script: str) -> Iterator[tuple[str, str]]:
    """The text up to each delimiter that DELIMITER has set; semicolons' up to the next command."""
    start, delimiter = 0, ";"
    while start < len(script):
        if command := _DELIMITER.match(script, start):
            start, delimiter = command.end(), command[2] or command[3]
            continue
        tokens = re.compile(f"({re.escape(delimiter)})|{WITH_BACKSLASHES.pattern}", re.S)
        ends = (
            token.span()
            for token in tokens.finditer(script, start)
            if token[1] and (delimiter != ";" or _DELIMITER.match(script, token.end()))
        )
        end, following = next(ends, (len(script), len(script)))
        yield script[start:end], delimiter
        start = following


def _split_at_semicolons(script: str, lexicon: re.Pattern[str]) -> list[str]:
    # sqlparse knows blocks, but has one idea of strings for all dialects. So it sees none.
    code = lexicon.sub(lambda text: " " * len(text[0]), script).replace("#", "_")
    statements, start, end = [], 0, 0
    for part in sqlparse.split(code) if ";" in code else ():
        end = code.index(part, end) + len(part)
        if part.endswith(";"):
            statements.append(script[start : end - 1].strip())
            remark = _REMARK.match(script, end)
            start = remark.end() if remark and not code[end : remark.end()].strip() else end
    statements.append(script[start:].strip())
    return [statement for statement in statements if not starts_with(r"\Z", statement)]


def single_query(text: str, lexicon: re.Pattern[str]) -> str:
    statements = split_statements(text, lexicon)
    if len(statements) != 1:
        raise SyncError(
            _("A query must be one statement, and this has {count}.", count=len(statements))
        )
    return statements[0]


def opening(statement: str) -> str:
    """The first words, for messages. They end before any literal: a cut secret is not masked."""
    before_literals = re.split("'", statement, maxsplit=1)[0]
    ending = " …" if before_literals != statement else ""
    return f'"{textwrap.shorten(before_literals + ending, _SHOWN_CHARACTERS, placeholder=" …")}"'


def cleared_table(statement: str, *, or_deleted: bool = False) -> str | None:
    """The table, if the statement is a plain TRUNCATE of one, `or_deleted` all of its rows."""
    verbs = r"truncate(?:\s+table)?" + (r"|delete\s+from" if or_deleted else "")
    match = starts_with(rf"(?:{verbs})\s+({NAME}){_COMMENTS}\Z", statement)
    return match[1] if match else None


def changed_table(statement: str) -> str | None:
    """The table whose rows the statement changes or throws away, where its first words tell."""
    verbs = (
        r"truncate(?:\s+table)?|delete\s+from|update|(?:insert|replace)(?:\s+ignore)?\s+into"
        r"|drop\s+table(?:\s+if\s+exists)?|rename\s+table|create\s+or\s+replace\s+table"
        rf"|alter\s+table(?=\s+{NAME}\s+(?:rename\s+(?:to|as)|(?:drop|truncate)\s+partition))"
    )
    match = starts_with(rf"(?:{verbs})\s+({NAME})", statement)
    return match[1] if match else None


def controls_transaction(statement: str) -> bool:
    """Whether it begins or commits one."""
    others = r"start\s+transaction\b|set\s+(?:session\s+|@@)?autocommit\b"
    return commits(statement) or bool(starts_with(f"begin{_TRANSACTION}|{others}", statement))


def commits(statement: str) -> bool:
    return bool(starts_with(f"(?:commit|end){_TRANSACTION}", statement))


def rolls_back(statement: str) -> bool:
    return bool(starts_with(f"(?:rollback|abort){_TRANSACTION}", statement))


def name_parts(name: str) -> list[tuple[str, bool]] | None:
    """The parts of a dotted name, each with whether it was quoted; None if it is no name."""
    if not re.fullmatch(NAME, name.strip()):
        return None
    return [
        (part[1:-1].replace(part[-1] * 2, part[-1]), True) if part[0] in '`"[' else (part, False)
        for part in re.findall(_PART, name)
    ]


def split_list(text: str) -> list[str]:
    """Split at the commas that stand outside quotes and parentheses."""
    items, start = [], 0
    for comma in _outermost(",", text):
        items.append(text[start : comma.start()])
        start = comma.end()
    return [item.strip() for item in [*items, text[start:]] if item.strip()]


def select_list(query: str) -> tuple[list[str], str]:
    """The items of a query that starts with SELECT, and all from its FROM on."""
    end = next(_outermost(r"\bFROM\b", query)).start()
    return split_list(query[len("SELECT") : end]), query[end:]


def _outermost(pattern: str, text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for token in re.finditer(rf"""`[^`]*`|"[^"]*"|'[^']*'|--\s[^\n]*|[()]|({pattern})""", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[1] and not depth:
            yield token
