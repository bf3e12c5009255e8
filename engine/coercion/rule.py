"""The shape that the rule for each kind of target column has."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar, Self

import pyarrow as pa

from engine.datax.javatime import zone_info
from engine.datax.options import Options
from engine.messages import compose
from engine.messages import gettext as _
from engine.rejects import brief
from engine.schema import ColumnType, Kind, Trait


class CoercionError(Exception):
    """The reason why one value cannot arrive unchanged."""


@dataclass(frozen=True)
class Policy:
    """What a job lets happen to its values."""

    rounding: bool = False
    zero_dates_as_null: bool = False
    # An empty string is NULL in a column of numbers.
    empty_as_null: bool = True
    # The job's time zone, if it names one.
    zone: tzinfo | None = None

    @classmethod
    def of(cls, writer: Options, zone: str) -> Self:
        return cls(
            rounding=writer.flag("allowRounding"),
            zero_dates_as_null=writer.flag("zeroDatesAsNull"),
            empty_as_null=writer.flag("emptyAsNull", default=True),
            zone=zone_info(zone) if zone else None,
        )


class Rule:
    """How values of one type get into a column of another.

    `convert` is the whole truth, one value at a time. `holds_all` and `screen` only spare it the
    values that are plainly in order, which in most jobs is all of them.
    """

    arrow_type: ClassVar[pa.DataType] = pa.string()

    def __init__(self, source: ColumnType, target: ColumnType, policy: Policy) -> None:
        self.source = source
        self.target = target
        self.policy = policy

    def is_wide_enough(self) -> bool:
        """Whether every ordinary value of the source type fits; NaN and zero dates are not."""
        return True

    def holds_all(self) -> bool:
        """Whether every value of the source type passes as it is."""
        return False

    def screen(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """The values as the target takes them, and which are sure to be right; None for all."""
        return values, pa.repeat(False, len(values))

    def convert(self, text: str) -> str | bytes | None:
        return text

    def convert_bytes(self, data: bytes) -> str | bytes | None:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            shown = data[:16].hex() + ("…" if len(data) > 16 else "")
            raise CoercionError(_("the bytes {bytes} are not UTF-8 text", bytes=shown)) from None
        return self.convert(text)

    def refusal(self, text: str, problem: str) -> CoercionError:
        return CoercionError(compose(t"{brief(text)} {problem}"))

    def out_of_range(self, text: str) -> CoercionError:
        return self.refusal(text, out_of_range(self.target))

    def allow_rounding(self, text: str) -> None:
        if not self.policy.rounding:
            raise self.refusal(text, would_round(self.target))

    def source_is(self, *kinds: Kind) -> bool:
        return self.source.kind in kinds

    def target_has(self, trait: Trait) -> bool:
        return trait in self.target.traits


def out_of_range(target: ColumnType) -> str:
    return _("is out of the range of {type}", type=target)


def would_round(target: ColumnType) -> str:
    return _(
        'would be rounded in {type}; to accept that, allow rounding in the job ("allowRounding": '
        "true in the writer)",
        type=target,
    )


def within(limit: int | None, of: int | None) -> bool:
    """Whether `limit` is no greater than `of`, where None is no limit."""
    return of is None or (limit is not None and limit <= of)


def all_true(flags: pa.Array) -> bool:
    return bool(flags.false_count == 0)
