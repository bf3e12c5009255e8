"""The tables that a query names."""

import re
from collections.abc import Iterator

from engine.statements import NAME

_ENDS_FROM = frozenset(
    "select where group having window order limit fetch union intersect except minus".split()  # noqa: SIM905
)
_MODIFIERS = ("only", "lateral")
# Here FROM stands before a value.
_OTHER_FROM = re.compile(
    r"\b(?:is\s+(?:not\s+)?distinct|(?:extract|trim|substring|overlay)\s*\([^()]*?)\s+from\b", re.I
)
_DEFINITION = re.compile(r"\s*(?:\([^()]*\)\s*)?as\s*(?:(?:not\s+)?materialized\s*)?\(", re.I)


def named_tables(query: str, lexicon: re.Pattern[str]) -> Iterator[str]:
    """As they are written. A name that WITH has defined is no table's from then on."""
    code = lexicon.sub(lambda text: text[0] if text[0][0] in '`"[' else " ", query)
    code = _OTHER_FROM.sub(lambda text: text[0][: -len("from")], code)
    # For each open parenthesis: whether it is within a FROM clause, and what WITH defines by it.
    in_from, defines = [False], [""]
    defined: set[str] = set()
    definitions: dict[int, str] = {}
    expected = is_recursive = False
    for token in re.finditer(f"{NAME}|[(),]", code):
        word = token[0].casefold()
        if word == "(":
            # Joins may stand in parentheses.
            in_from.append(expected)
            defines.append(definitions.get(token.end(), ""))
        elif word == ")" and len(in_from) > 1:
            in_from.pop()
            defined.add(defines.pop())
            expected = False
        elif word == ",":
            expected = in_from[-1]
        elif word in ("from", "join", "straight_join"):
            in_from[-1] = expected = True
        elif word in _ENDS_FROM or word in ("with", "recursive"):
            in_from[-1] = expected = False
            is_recursive |= word == "recursive"
        elif definition := _DEFINITION.match(code, token.end()):
            definitions[definition.end()] = _bare(word)
            defined |= {_bare(word)} if is_recursive else set()
        elif expected and word not in _MODIFIERS:
            expected = False
            if _bare(word) not in defined:
                yield token[0]


def _bare(name: str) -> str:
    return name.strip('`"[]')
