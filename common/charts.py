"""Bar charts, as templates/parts/chart.html draws them. Places are in percent, so they stretch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# The letters that fit under a chart on a phone.
_AXIS_LETTERS = 34
_BAR_SHARE = 0.7
# So that one failure among thousands of runs can still be seen.
_THINNEST = 2.5
# A few bars stay slim, and do not fill the chart.
_FEWEST_SLOTS = 12


@dataclass(frozen=True)
class Bar:
    label: str
    # Says all that the bar shows, for the pointer and for screen readers.
    title: str
    link: str
    # Pairs of tone and amount, from the bottom up.
    amounts: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class PlacedBar:
    bar: Bar
    x: str
    middle: str
    # Tone, top and height.
    blocks: list[tuple[str, str, str]]
    labelled: bool


@dataclass(frozen=True)
class Chart:
    bars: list[PlacedBar]
    bar_width: str
    # The axis, from the top down.
    ticks: list[str]


def bar_chart(bars: Sequence[Bar], spell: Callable[[float], str]) -> Chart:
    top = _round_up(max((sum(amount for _, amount in bar.amounts) for bar in bars), default=0))
    slots = max(len(bars), _FEWEST_SLOTS)
    longest = max((len(bar.label) for bar in bars), default=1)
    slot, step = 100 / slots, math.ceil(slots / (_AXIS_LETTERS // longest))
    placed = [
        PlacedBar(
            bar,
            _percent(slot * (index + (1 - _BAR_SHARE) / 2)),
            _percent(slot * (index + 0.5)),
            _stack(bar, top),
            labelled=index % step == min(step // 2, len(bars) - 1),
        )
        for index, bar in enumerate(bars)
    ]
    return Chart(placed, _percent(slot * _BAR_SHARE), [spell(top), spell(top / 2), "0"])


def compact(amount: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if amount >= size:
            return f"{amount / size:.3g}{suffix}"
    return f"{amount:.3g}"


def _stack(bar: Bar, top: float) -> list[tuple[str, str, str]]:
    blocks, level = [], 100.0
    for tone, amount in bar.amounts:
        if amount:
            height = max(100 * amount / top, _THINNEST)
            level = max(level - height, 0)
            blocks.append((tone, _percent(level), _percent(height)))
    return blocks


def _round_up(amount: float) -> float:
    """A round number that is no smaller, and whose half is whole."""
    least = max(amount, 2)
    unit = 10 ** math.floor(math.log10(least))
    return next(float(unit * times) for times in (1, 2, 4, 6, 8, 10) if unit * times >= least)


def _percent(share: float) -> str:
    return f"{share:.2f}%"
