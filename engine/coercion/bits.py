"""Rules for columns of booleans and of bits."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from engine.coercion.numbers import bounds
from engine.coercion.rule import Rule, within
from engine.messages import gettext as _
from engine.schema import Kind, Trait

_TRUTHS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "on"), "1"),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "off"), "0"),
}


class BooleanRule(Rule):
    def is_wide_enough(self) -> bool:
        return self.holds_all() or Trait.TRUTHS in self.source.traits

    def holds_all(self) -> bool:
        return self.source_is(Kind.BOOLEAN)

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        return values, pc.is_in(values, pa.array(["0", "1"]))

    def convert(self, text: str) -> str | None:
        word = text.strip().lower()
        if not word and self.policy.empty_as_null:
            return None
        if word not in _TRUTHS:
            raise self.refusal(text, _("is neither true nor false"))
        return _TRUTHS[word]

    def convert_bytes(self, data: bytes) -> str | bytes | None:
        return str(data[0]) if data in (b"\0", b"\1") else super().convert_bytes(data)


class BitsRule(Rule):
    def is_wide_enough(self) -> bool:
        high = bounds(self.source)[1]
        if self.source_is(Kind.BITS) and self.target.fixed and not self.source.fixed:
            return False
        return self.target.length is None or within(high, (1 << self.target.length) - 1)

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if not self.source_is(Kind.BITS):
            return super().screen(values)
        compare = pc.equal if self.target.fixed else pc.less_equal
        length = self.target.length
        return values, None if length is None else compare(pc.binary_length(values), length)

    def convert(self, text: str) -> str:
        bits, length = text, self.target.length
        # Leading zeros mean nothing in a number, and MySQL's BIT is one.
        is_number = self.source_is(Kind.INTEGER, Kind.BOOLEAN) or self.source.fixed
        if self.source_is(Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT):
            if not re.fullmatch(r"\d{1,4000}", text, re.A):
                raise self.out_of_range(text)
            bits, is_number = format(int(text), "b"), True
        if not re.fullmatch("[01]*", bits):
            raise self.refusal(text, _("is not a string of bits"))
        if length is None:
            return bits
        if is_number and (self.target.fixed or len(bits) > length):
            bits = bits.lstrip("0").rjust(length, "0")
        if len(bits) > length or (self.target.fixed and len(bits) < length):
            raise self.refusal(
                text,
                _("has {count} bits, which {type} cannot hold", count=len(bits), type=self.target),
            )
        return bits
