"""Rules for columns of integers, decimals and floats."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import float_text, matches
from engine.coercion.rule import Rule, all_true, within
from engine.coercion.times import epoch_milliseconds
from engine.messages import gettext as _
from engine.schema import ColumnType, Kind, Trait

# More digits than any database's decimal has; it also bounds the work that "1e999999999" causes.
_MOST_DIGITS = 150_000
_EXACT = Context(prec=2 * _MOST_DIGITS, rounding=ROUND_HALF_UP)
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,9})?|inf|infinity|nan)", re.I | re.A)
_INT64 = range(-(1 << 63), 1 << 63)
# The most digits that the shortest text of a double has.
_FLOAT_DIGITS = 17
# How many significant digits always survive in a float of that many bits.
_SAFE_DIGITS = {32: 6, 64: 15}


class NumberRule(Rule):
    def convert(self, text: str) -> str | None:
        word = text.strip()
        if not word and self.policy.empty_as_null:
            return None
        number = self._parse(word)
        if number.is_nan() or number.is_infinite():
            if not self.target_has(Trait.NAN if number.is_nan() else Trait.INFINITY):
                raise self.refusal(text, _("cannot be stored in {type}", type=self.target))
            return "NaN" if number.is_nan() else str(number)
        if abs(number.adjusted()) > _MOST_DIGITS:
            raise self.out_of_range(text)
        return self.convert_number(number, text)

    def convert_number(self, number: Decimal, text: str) -> str:
        raise NotImplementedError

    def to_scale(self, number: Decimal, scale: int, text: str) -> Decimal:
        rounded = number.quantize(Decimal(1).scaleb(-scale), context=_EXACT)
        if rounded != number:
            self.allow_rounding(text)
        return rounded

    def _parse(self, word: str) -> Decimal:
        if self.source_is(Kind.BITS) and word:
            return Decimal(int(word, 2))
        if self.source.is_dated:
            # DataX turns a time into a number in this way.
            milliseconds = epoch_milliseconds(word, self.policy.zone)
            if milliseconds is None:
                raise self.refusal(word, _("is not a time that has a number"))
            return milliseconds
        if word.lower() in ("true", "false"):
            return Decimal(word.lower() == "true")
        if not _NUMBER.fullmatch(word):
            if re.search(r"\d[, ]\d", word):
                raise self.refusal(word, _("is not a number; write it like 1234.5"))
            raise self.refusal(word, _("is not a number"))
        try:
            return Decimal(word)
        except InvalidOperation:
            raise self.out_of_range(word) from None

    def screen_numbers(self, values: pa.Array, pattern: str) -> tuple[pa.Array, pa.Array | None]:
        if self.source_is(Kind.BITS):
            return Rule.screen(self, values)
        return values, matches(values, pattern)


class IntegerRule(NumberRule):
    def is_wide_enough(self) -> bool:
        low, high = bounds(self.source)
        if low is None or high is None or self.source.scale or self.target_has(Trait.YEAR):
            return False
        return self._covers(low, high)

    def _covers(self, low: int, high: int) -> bool:
        least = self.target.minimum
        return (least is None or least <= low) and within(high, self.target.maximum)

    def holds_all(self) -> bool:
        return self.source_is(Kind.INTEGER, Kind.BOOLEAN) and self.is_wide_enough()

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if self.target_has(Trait.YEAR) or self.source_is(Kind.BITS):
            return super().screen(values)
        plain = pc.ascii_is_decimal(values)
        if not all_true(plain):
            plain = matches(values, r"-?\d+")
        try:
            shaped = values if all_true(plain) else pc.if_else(plain, values, None)
            numbers = shaped.cast(pa.int64())
        except pa.ArrowInvalid:
            plain = matches(values, r"-?\d{1,18}")
            numbers = pc.if_else(plain, values, None).cast(pa.int64())
        low = _INT64[0] if self.target.minimum is None else max(self.target.minimum, _INT64[0])
        high = _INT64[-1] if self.target.maximum is None else min(self.target.maximum, _INT64[-1])
        inside = pc.and_(pc.greater_equal(numbers, low), pc.less_equal(numbers, high))
        return values, pc.and_kleene(plain, inside)

    def convert_number(self, number: Decimal, text: str) -> str:
        if number.adjusted() > 40:
            raise self.out_of_range(text)
        whole = int(self.to_scale(number, 0, text))
        if self.target_has(Trait.YEAR) and whole == 0:
            return "0000"  # MySQL takes "0" for the year 2000
        if not self._covers(whole, whole):
            raise self.out_of_range(text)
        return str(whole)


class DecimalRule(NumberRule):
    def is_wide_enough(self) -> bool:
        source, target = self.source, self.target
        if not self.source_is(Kind.INTEGER, Kind.BOOLEAN, Kind.DECIMAL, Kind.FLOAT, Kind.BITS):
            return False
        if self.target_has(Trait.DOUBLE_NUMBERS) and not self.source_is(Kind.INTEGER, Kind.FLOAT):
            digits = 1 if self.source_is(Kind.BOOLEAN) else source.precision
            if not within(digits, _SAFE_DIGITS[64]):
                return False
        low, high = bounds(source)
        if target.minimum is not None and (low is None or low < target.minimum):
            return False
        if target.precision is None:
            return True
        if target.scale is None:
            digits = len(str(max(high, -low))) if low is not None and high is not None else None
            if self.source_is(Kind.DECIMAL, Kind.FLOAT):
                digits = source.precision if self.source_is(Kind.DECIMAL) else _FLOAT_DIGITS
            return within(digits, target.precision)
        if high is None or low is None:
            return False
        room = 10 ** (target.precision - target.scale)
        return bool(max(high, -low) < room) and (source.scale or 0) <= target.scale

    def holds_all(self) -> bool:
        special = self.source.traits & {Trait.NAN, Trait.INFINITY}
        return (
            self.source_is(Kind.INTEGER, Kind.BOOLEAN, Kind.DECIMAL)
            and special <= self.target.traits
            and not self.target_has(Trait.DOUBLE_NUMBERS)
            and self.is_wide_enough()
        )

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        values, plain = self.screen_numbers(values, _decimal_pattern(self.target))
        if self.target_has(Trait.DOUBLE_NUMBERS):
            plain = pc.and_(plain, pc.less_equal(pc.binary_length(values), _SAFE_DIGITS[64]))
        if self.target.precision is not None and self.target.scale is None:
            plain = pc.and_(plain, pc.less_equal(pc.binary_length(values), self.target.precision))
        return values, plain

    def convert_number(self, number: Decimal, text: str) -> str:
        target = self.target
        if target.precision is not None and target.scale is not None:
            number = self.to_scale(number, target.scale, text)
            if number and number.adjusted() >= target.precision - target.scale:
                raise self.out_of_range(text)
        elif target.precision is not None and number:
            # A floating decimal keeps that many digits, wherever its point is.
            number = self.to_scale(number, target.precision - number.adjusted() - 1, text)
            number = number.normalize(Context(target.precision))
        if target.minimum is not None and number < target.minimum:
            raise self.out_of_range(text)
        if self.target_has(Trait.DOUBLE_NUMBERS):
            if number == number.to_integral_value() and _INT64[0] <= number <= _INT64[-1]:
                return str(int(number))
            if math.isinf(float(number)):
                raise self.out_of_range(text)
            if Decimal(repr(float(number))) != number:
                self.allow_rounding(text)
        return format(number if number else number.copy_abs(), "f")


class FloatRule(NumberRule):
    @property
    def _bits(self) -> int:
        return self.target.precision or 64

    def is_wide_enough(self) -> bool:
        if self.target.scale is not None:
            return False
        if self.source_is(Kind.FLOAT):
            return (self.source.precision or 64) <= self._bits
        if self.source_is(Kind.DECIMAL):
            return within(self.source.precision, _SAFE_DIGITS[self._bits])
        low, high = bounds(self.source)
        exact = 1 << (24 if self._bits == 32 else 53)
        return low is not None and high is not None and max(high, -low) <= exact

    def holds_all(self) -> bool:
        return self.is_wide_enough() and not self.source_is(Kind.BITS) and not self._doubtful()

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if self.source_is(Kind.FLOAT) and self.is_wide_enough():
            return values, pc.invert(pc.is_in(values, pa.array(self._doubtful(), pa.string())))
        scale = self.target.scale
        fraction = r"(\.\d+)?" if scale is None else rf"(\.\d{{1,{scale}}})?" if scale else ""
        values, shaped = self.screen_numbers(values, rf"-?\d{{1,30}}{fraction}")
        plain = pc.less_equal(pc.binary_length(values), _SAFE_DIGITS[self._bits])
        if not all_true(plain):
            candidates = pc.if_else(shaped, values, None)
            stored = candidates.cast(pa.float32() if self._bits == 32 else pa.float64())
            comes_back = pc.equal(stored.cast(pa.string()), values)
            if self.source_is(Kind.INTEGER):
                # A long integer can be the shortest text of a float that is not equal to it.
                comes_back = pc.and_(comes_back, pc.less(pc.abs(stored), float(1 << 24)))
            plain = pc.or_(plain, comes_back.fill_null(False))
        if self.target_has(Trait.NO_NEGATIVE_ZERO):
            plain = pc.and_not(plain, matches(values, r"-0(\.0*)?"))
        return values, pc.and_(shaped, plain)

    def convert_number(self, number: Decimal, text: str) -> str:
        if self.target.scale is not None:
            number = self.to_scale(number, self.target.scale, text)
        stored = float(number)
        shortest = repr(stored)
        if self._bits == 32:
            narrowed = pa.array([stored]).cast(pa.float32())
            stored, shortest = narrowed[0].as_py(), float_text(narrowed)[0].as_py()
        if math.isinf(stored):
            raise self.out_of_range(text)
        if not number and number.is_signed() and self.target_has(Trait.NO_NEGATIVE_ZERO):
            if self.source_is(Kind.FLOAT):
                self.allow_rounding(text)
            return "0"
        if not self._survives(number, stored, shortest):
            self.allow_rounding(text)
        return shortest

    def _survives(self, number: Decimal, stored: float, shortest: str) -> bool:
        if number == Decimal(stored):
            return True
        if self.source_is(Kind.INTEGER):
            return False
        # Programs also print floats to a fixed number of digits, as 0.10000000000000001.
        digits = len(number.as_tuple().digits)
        return number in (Decimal(shortest), Context(prec=digits).plus(Decimal(stored)))

    def _doubtful(self) -> list[str]:
        lost = self.source.traits - self.target.traits
        doubtful = ["NaN"] if Trait.NAN in lost else []
        if Trait.INFINITY in lost:
            doubtful += ["Infinity", "-Infinity"]
        if self.source_is(Kind.FLOAT) and self.target_has(Trait.NO_NEGATIVE_ZERO):
            doubtful.append("-0")
        return doubtful


def bounds(type_: ColumnType) -> tuple[int | None, int | None]:
    """The least and the greatest whole part that a type holds, where that is known."""
    if type_.kind is Kind.BOOLEAN:
        return 0, 1
    if type_.kind is Kind.BITS and type_.length is not None:
        return 0, (1 << type_.length) - 1
    if type_.kind is Kind.INTEGER:
        return 0 if Trait.YEAR in type_.traits else type_.minimum, type_.maximum
    if type_.kind is Kind.DECIMAL and type_.precision is not None and type_.scale is not None:
        high = 10 ** max(type_.precision - type_.scale, 0) - 1
        return -high if type_.minimum is None else type_.minimum, high
    return None, None


def _decimal_pattern(target: ColumnType) -> str:
    sign = "" if target.minimum == 0 else "-?"
    if target.precision is None or target.scale is None:
        return rf"{sign}\d+(\.\d+)?"
    whole, scale = target.precision - target.scale, target.scale
    if whole < 0 or scale < 0:
        return "0"
    digits = rf"\d{{1,{whole}}}" if whole else "0"
    return sign + digits + (rf"(\.\d{{1,{scale}}}0*)?" if scale else r"(\.0+)?")
