"""Dates and numbers as a region spells them, in columns that have no type."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import NULL, Converted, matches, misfits, refuse
from engine.javatime import DatePattern
from engine.messages import gettext as _
from engine.options import Options


class Spelling(NamedTuple):
    # Gives the ISO form, or NULL for a value that is spelt otherwise.
    read: Callable[[pa.Array], pa.Array]
    # Values that say nothing about whether a column is spelt this way.
    neutral: str
    problem: str


def spellings(options: Options) -> list[Spelling]:
    """A reader's `dateFormat` and `decimalMark`. Without them nothing is guessed."""
    found = []
    if pattern := options.text("dateFormat").strip():
        found.append(
            Spelling(
                DatePattern(pattern).read,
                "",
                _("is not a date of the form {pattern}", pattern=pattern),
            )
        )
    if mark := options.choice("decimalMark", (".", ","), ""):
        problem = _("is not a number with {mark} as its decimal mark", mark=repr(mark))
        # Telephone numbers have spaces too, so spaces alone make no column a number.
        found.append(Spelling(partial(_numbers, mark), r"[+-]?[\d ]*", problem))
    return found


class Respeller:
    """Puts one column of one file into ISO form, if most of its first values are spelt so."""

    def __init__(self, candidates: list[Spelling]) -> None:
        self._candidates = list(candidates)
        self._chosen: Spelling | None = None

    def __call__(self, values: pa.Array) -> Converted:
        if not self._candidates:
            return values, {}
        trimmed = pc.ascii_trim_whitespace(values)
        for spelling in [] if self._chosen else list(self._candidates):
            telling = trimmed.filter(misfits(trimmed, spelling.neutral))
            if spelling.read(telling).null_count * 2 < len(telling):
                self._chosen = spelling
                break
            if len(telling):
                self._candidates.remove(spelling)
        if not self._chosen:
            return values, {}
        plain = self._chosen.read(trimmed)
        bad = pc.and_(plain.is_null(), pc.not_equal(trimmed, ""))
        return plain, refuse(values, bad, self._chosen.problem)[1]


def _numbers(mark: str, values: pa.Array) -> pa.Array:
    group = f"[{',' if mark == '.' else '.'} '’\u00a0\u202f]"
    form = rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:[{mark}]\d+)?"
    plain = pc.replace_substring(pc.replace_substring_regex(values, group, ""), mark, ".")
    return pc.if_else(matches(values, form), plain, NULL)
