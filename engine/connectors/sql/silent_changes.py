"""For loads to refuse the values that their server would alter without a word."""

from collections.abc import Callable, Collection

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, indexes, quoted
from engine.coercion.rule import out_of_range, would_round
from engine.connectors.sql.database import RowError
from engine.messages import compose
from engine.messages import gettext as _
from engine.schema import Column

_CHARACTERS_AT_ONCE = 500


def refuse_rows(values: pa.Array, mask: pa.Array, column: Column, problem: str) -> None:
    """Raise if `mask` is true for any of the values."""
    if rows := indexes(mask):
        raise RowError(compose(t"{quoted(values[rows[0]])} {problem}"), column.name, rows)


def refuse_range(values: pa.Array, mask: pa.Array, column: Column) -> None:
    refuse_rows(values, mask, column, out_of_range(column.type))


def refuse_rounding(values: pa.Array, mask: pa.Array, column: Column) -> None:
    refuse_rows(values, mask, column, would_round(column.type))


def wall_times(instants: pa.Array) -> pa.Array:
    """Which of the values for a column of instants have no offset, and so need a zone."""
    return pc.invert(pc.match_substring_regex(instants, r"^0000|:.*[+-]"))


def refuse_skipped(values: pa.Array, skipped: Collection[str], column: Column, zone: str) -> None:
    """Raise if there are wall times that the zone leaves out. A server would move them on."""
    if skipped:
        problem = _(
            "does not exist in the time zone {zone}, whose clocks skip it; to store it, "
            "give the target's session a zone without summer time",
            zone=zone,
        )
        refuse_rows(values, pc.is_in(values, pa.array(skipped)), column, problem)


class Repertoire:
    """The characters that a column's code page has. A server stores "?" for any other.

    `echo` passes a text through that code page on the server, once for each character.
    """

    def __init__(self, echo: Callable[[str], str]) -> None:
        self._echo = echo
        self._asked = set(map(chr, range(128)))
        self._lacking: set[str] = set()

    def check(self, values: pa.Array, column: Column) -> None:
        data = contents(values).tobytes()
        if data.isascii():
            return
        present = set(data.decode())
        new = sorted(present - self._asked)
        for start in range(0, len(new), _CHARACTERS_AT_ONCE):
            sent = new[start : start + _CHARACTERS_AT_ONCE]
            self._lacking |= set(sent) - _kept(sent, self._echo("|".join(sent)))
        self._asked |= present
        if lacking := "".join(present & self._lacking):
            problem = _("has a character that the code page of {type} lacks", type=column.type)
            refuse_rows(values, pc.match_substring_regex(values, f"[{lacking}]"), column, problem)


def _kept(sent: list[str], echoed: str) -> set[str]:
    # Membership will not do: a lost character may be replaced by another that was also sent.
    pieces = echoed.replace("|||", "|?|").split("|")
    return {character for character, piece in zip(sent, pieces, strict=False) if character == piece}
