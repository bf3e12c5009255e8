"""The types that users choose for new columns. Such a text goes into DDL, so it may be no more."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import ColumnType, Trait

_WORDS = r"[A-Za-z_][\w.]*+(?: +[A-Za-z_]\w*+)*+"
_ARGUMENT = r" *(?:-?\w++(?: +\w++)?|'[^'\\\x00-\x1f]*+') *"
_SIZE = rf" *\({_ARGUMENT}(?:,{_ARGUMENT})*+\)"
_SHAPE = re.compile(rf"{_WORDS}(?:{_SIZE}(?: +{_WORDS}(?:{_SIZE})?)?)?(?:\[\])*", re.ASCII)
_NUMBERS = re.compile(r" ?\( ?(\d{1,9}(?: ?, ?\d{1,9})?) ?\)")

# By each type's name, the values that each number in its parentheses may have.
type Sizes = Mapping[str, tuple[range, ...]]


def require_type_shape(text: str) -> None:
    """Words and sizes only. Whether they name a type is for the target to say."""
    if not _SHAPE.fullmatch(text):
        raise SyncError(_("Give only a type, such as bigint, varchar(40) or decimal(12,2)."))


def split_type(
    text: str, sizes: Sizes, aliases: Mapping[str, str], need_size: Collection[str] = ()
) -> tuple[str, list[int]] | None:
    """The name in lower case, and the numbers. None unless it is one of those types."""
    text = " ".join(text.lower().split())
    found = _NUMBERS.search(text)
    numbers = [int(each) for each in found[1].split(",")] if found else []
    name = _NUMBERS.sub("", text, count=1)
    name = aliases.get(name, name)
    if name not in sizes or len(numbers) > len(sizes[name]) or (name in need_size and not numbers):
        return None
    are_allowed = all(each in allowed for each, allowed in zip(numbers, sizes[name], strict=False))
    return (name, numbers) if are_allowed and numbers == sorted(numbers, reverse=True) else None


def with_size(name: str, numbers: list[int]) -> str:
    return f"{name}({','.join(map(str, numbers))})" if numbers else name


def chosen(type_: ColumnType) -> ColumnType:
    return replace(type_, traits=type_.traits | {Trait.CHOSEN})
