"""Order and distance among a cursor's values, which are kept as the connector's own text."""

import math
import re
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation

TIME = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d:\d\d(?:\.\d+)?(.*))?")


def earlier(value: str, seconds: float) -> str | None:
    """That long before a time, spelt like it. None for a number."""
    if not (match := TIME.fullmatch(value)):
        return None
    try:
        moment = datetime.fromisoformat(value[:19]) - timedelta(seconds=math.ceil(seconds))
    except ValueError, OverflowError:
        return None
    return moment.isoformat(match[1]) + match[2] if match[1] else moment.date().isoformat()


def higher(old: str | None, new: str) -> str:
    """`old` if they are equal."""
    if old is None:
        return new
    try:
        if TIME.fullmatch(new):
            return max(old, new, key=datetime.fromisoformat)
        return max(old, new, key=Decimal)
    except ValueError, TypeError, InvalidOperation:
        # Zero dates, bytes and the like are of one width, and so sort as text.
        return max(old, new)


def is_below(one: str, other: str) -> bool:
    return higher(one, other) != one


def lower(one: str | None, other: str | None) -> str | None:
    """None stands for the first row."""
    if one is None or other is None:
        return None
    return other if is_below(other, one) else one


def cuts(low: str, high: str, parts: int) -> list[str]:
    """Rising values that divide that range evenly. There are none if it cannot be measured."""
    shares = [number / parts for number in range(1, parts)]
    try:
        if TIME.fullmatch(high):
            span = datetime.fromisoformat(high[:19]) - datetime.fromisoformat(low[:19])
            found = [earlier(high, span.total_seconds() * (1 - share)) for share in shares]
        else:
            found = [str(int(low) + int((int(high) - int(low)) * share)) for share in shares]
    except ValueError:
        return []
    inside = (each for each in found if each and is_below(low, each) and is_below(each, high))
    return list(dict.fromkeys(inside))
