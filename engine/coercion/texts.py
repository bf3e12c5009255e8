"""Rules for columns of text, bytes, JSON, UUIDs and the types that only a server can judge."""

import json
import math
import re
import uuid
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, matches
from engine.coercion.rule import CoercionError, Rule, within
from engine.messages import gettext as _
from engine.schema import Kind, Trait

# The longest text of each kind that has a longest.
_WIDTHS = {
    Kind.BOOLEAN: 5,
    Kind.FLOAT: 24,
    Kind.DATE: 10,
    Kind.TIME: 17,
    Kind.DATETIME: 26,
    Kind.INSTANT: 32,
    Kind.UUID: 36,
}
_BOOLEAN_WORDS = {"1": "true", "0": "false"}
_UUID_BYTES = 16
_LOOKS_NUMERIC = r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*"


class TextRule(Rule):
    def is_wide_enough(self) -> bool:
        source = self.source
        if self.target.choices:
            return bool(source.choices) and set(source.choices) <= set(self.target.choices)
        width = _WIDTHS.get(source.kind, source.length)
        if self.source_is(Kind.INTEGER):
            width = max(len(str(source.minimum)), len(str(source.maximum)))
        elif self.source_is(Kind.DECIMAL) and source.precision:
            width = None if source.scale is None else source.precision + 3
        elif width and source.has_seconds:
            width += max((source.scale or 0) - 6, 0)
        return not self.source_is(Kind.BINARY) and within(width, self.target.length)

    def holds_all(self) -> bool:
        return (
            self.source_is(Kind.TEXT)
            and self.is_wide_enough()
            and not self.target.choices
            and not self.target.traits & {Trait.STRIPS_SPACES, Trait.DOUBLE_NUMBERS}
            and self.target.traits & {Trait.NO_NUL} <= self.source.traits
        )

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if self.source_is(Kind.BOOLEAN):
            return super().screen(values)
        if self.target.choices:
            return values, pc.is_in(values, pa.array(self.target.choices))
        doubts = []
        length = self.target.length
        # Counting bytes is nearly free, and settles it for most batches.
        if length is not None and (pc.max(pc.binary_length(values)).as_py() or 0) > length:
            doubts.append(pc.greater(pc.utf8_length(values), length))
        if self.target_has(Trait.NO_NUL) and 0 in contents(values).tobytes():
            doubts.append(pc.match_substring(values, "\0"))
        if self.target_has(Trait.STRIPS_SPACES):
            if self.source.fixed:
                values = pc.ascii_rtrim(values, " ")
            doubts.append(pc.ends_with(values, " "))
        if self.target_has(Trait.DOUBLE_NUMBERS):
            doubts.append(matches(values, _LOOKS_NUMERIC))
        plain = None
        for doubt in doubts:
            plain = pc.invert(doubt) if plain is None else pc.and_not(plain, doubt)
        return values, plain

    def convert(self, text: str) -> str:
        target = self.target
        if self.source_is(Kind.BOOLEAN):
            text = _BOOLEAN_WORDS[text]
        if self.source.fixed and (target.fixed or target.choices):
            text = text.rstrip(" ")  # it was only padding
        if target.choices:
            many = self.target_has(Trait.MANY_CHOICES)
            members = (text.split(",") if text else []) if many else [text]
            if not set(members) <= set(target.choices) or len(set(members)) < len(members):
                raise self.refusal(text, _("is not a value of {type}", type=target))
            return text
        if not within(len(text), target.length):
            raise self.refusal(
                text,
                _(
                    "has {count} characters, too many for {type}",
                    count=f"{len(text):,}",
                    type=target,
                ),
            )
        if "\0" in text and self.target_has(Trait.NO_NUL):
            raise self.refusal(
                text, _("has a NUL character, which {type} cannot hold", type=target)
            )
        if text.endswith(" ") and self.target_has(Trait.STRIPS_SPACES):
            raise self.refusal(text, _("ends in a space, which {type} would drop", type=target))
        is_numeric = self.target_has(Trait.DOUBLE_NUMBERS) and re.fullmatch(_LOOKS_NUMERIC, text)
        if is_numeric and not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
            raise self.refusal(
                text, _("would be turned into a number in {type}; declare it TEXT", type=target)
            )
        return text


class BinaryRule(Rule):
    arrow_type = pa.binary()

    def is_wide_enough(self) -> bool:
        source, target = self.source, self.target
        if self.source_is(Kind.UUID):
            return within(_UUID_BYTES, target.length)
        if target.fixed:
            return source.fixed and source.length == target.length
        return within(source.length, target.length)

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        data = values.view(pa.binary())
        if self.source_is(Kind.BITS) or self._packs_uuids():
            return super().screen(data)
        if self.target.length is None:
            return data, None
        compare = pc.equal if self.target.fixed else pc.less_equal
        return data, compare(pc.binary_length(data), self.target.length)

    def convert_bytes(self, data: bytes) -> bytes:
        if self._packs_uuids():
            data = uuid.UUID(data.decode()).bytes
        elif self.source_is(Kind.BITS):
            data = int(data or b"0", 2).to_bytes(math.ceil(len(data) / 8))
        if not within(len(data), self.target.length):
            raise CoercionError(
                _("{count} bytes are too many for {type}", count=f"{len(data):,}", type=self.target)
            )
        if self.target.fixed and len(data) != self.target.length:
            raise CoercionError(
                _(
                    "{count} bytes would be padded with zeros in {type}",
                    count=f"{len(data):,}",
                    type=self.target,
                )
            )
        return data

    def _packs_uuids(self) -> bool:
        return self.source_is(Kind.UUID) and self.target.length == _UUID_BYTES


class UuidRule(Rule):
    def is_wide_enough(self) -> bool:
        return self.holds_all()

    def holds_all(self) -> bool:
        return self.source_is(Kind.UUID)

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        return values, matches(values, r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}")

    def convert(self, text: str) -> str:
        try:
            return str(uuid.UUID(text.strip()))
        except ValueError:
            raise self.refusal(text, _("is not a UUID")) from None

    def convert_bytes(self, data: bytes) -> str | bytes | None:
        if len(data) == _UUID_BYTES:
            return str(uuid.UUID(bytes=data))
        return super().convert_bytes(data)


class JsonRule(Rule):
    """Servers check the syntax themselves. This finds what they would drop without a word."""

    def is_wide_enough(self) -> bool:
        return self.source_is(Kind.JSON)

    def holds_all(self) -> bool:
        return self.source_is(Kind.JSON) and self.target.traits <= self.source.traits

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if self.source_is(Kind.BOOLEAN, Kind.OTHER):
            return super().screen(values)
        stricter = self.target.traits - self.source.traits
        doubts = [r"\d[\d.]{15}|[eE]-\d{3}"] if Trait.DOUBLE_NUMBERS in stricter else []
        if Trait.UNIQUE_KEYS in stricter:
            doubts.append(r'(?s)"\s*:.*"\s*:')
        if not doubts:
            return values, None
        return values, pc.invert(pc.match_substring_regex(values, "|".join(doubts)))

    def convert(self, text: str) -> str:
        if self.source_is(Kind.BOOLEAN):
            return _BOOLEAN_WORDS[text]
        if self.source_is(Kind.OTHER):
            # An empty array's text, {}, would pass for an empty object.
            raise self.refusal(
                text, _("is {type}, not JSON; convert it in the query", type=self.source)
            )

        def check_number(digits: str) -> None:
            if not self.target_has(Trait.DOUBLE_NUMBERS):
                return
            number = Decimal(digits)
            is_integer = digits.lstrip("-").isdigit() and -(1 << 63) <= number < 1 << 64
            if not is_integer and Decimal(repr(float(number))) != number:
                self.allow_rounding(digits)

        def check_members(pairs: list[tuple[str, Any]]) -> None:
            if self.target_has(Trait.UNIQUE_KEYS) and len(dict(pairs)) < len(pairs):
                raise self.refusal(
                    text, _("repeats a name, and {type} would keep only one", type=self.target)
                )

        try:
            json.loads(
                text,
                parse_float=check_number,
                parse_int=check_number,
                object_pairs_hook=check_members,
            )
        except ValueError, ArithmeticError, RecursionError:
            raise self.refusal(text, _("is not valid JSON")) from None
        return text


class OtherRule(Rule):
    """The server reads the text, and its connector asks it whether anything was lost."""

    def is_wide_enough(self) -> bool:
        return self.source.name == self.target.name

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        return values, None
