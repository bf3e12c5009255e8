"""Names that Syncdeck makes up, and lists of names in its messages."""

import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import Any

from django.db.models import QuerySet

# A name holds 200 letters, and this leaves room for a number.
_LONGEST_STEM = 190


def free_name(things: QuerySet[Any], wanted: str) -> str:
    """The name or, if one of those things has it, the same with a number."""
    stem = wanted.strip()[:_LONGEST_STEM]
    taken = set(things.filter(name__startswith=stem).values_list("name", flat=True))
    names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def first_names(things: Sequence[object], most: int = 20) -> list[str]:
    """With an ellipsis in place of the rest."""
    return [*map(str, things[:most]), *["…"] * (len(things) > most)]


def is_one_line(name: str) -> bool:
    return not any(unicodedata.category(letter) in ("Cc", "Zl", "Zp") for letter in name)
