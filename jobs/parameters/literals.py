"""Where `${name}` is only text: in a comment, and in a table's real name."""

import re
from functools import partial

from engine.datax.jobfile import STRING, variable_names
from engine.statements import STANDARD, WITH_BACKSLASHES, WITH_DOLLARS

_HASH_LINE = r"(?m:^[ \t]*\#\ [^\n]*)"
_DIALECTS = [
    re.compile(f"{each.pattern}|{_HASH_LINE}", re.DOTALL)
    for each in (STANDARD, WITH_BACKSLASHES, WITH_DOLLARS)
]
# Not a hint, code for MySQL alone, or the minus signs of 5--${n}.
_SQL_COMMENT = re.compile(r"--(?!\$)|/\*(?![+!]|M!)|[ \t]*\# ")
_JSON_TOKEN = re.compile(rf"({STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_ESCAPED = "$\\{"


def loosened(sql: str) -> str:
    """A `${name}` that every dialect has only in comments becomes `$name`, which is optional."""
    if "${" not in sql or not _SQL_COMMENT.search(sql):
        return sql
    code = " ".join(each.sub(_unless_comment, sql) for each in _DIALECTS)
    for name in set(variable_names(sql)) - set(variable_names(code)):
        sql = sql.replace(f"${{{name}}}", f"${name}")
    return sql


without_json_comments = partial(_JSON_TOKEN.sub, r"\1")


def escaped(name: str) -> str:
    """A table's real name as a job must spell it."""
    return name.replace("${", _ESCAPED)


def unescaped(name: str) -> str:
    return name.replace(_ESCAPED, "${")


def _unless_comment(token: re.Match[str]) -> str:
    return "" if _SQL_COMMENT.match(token[0]) else token[0]
