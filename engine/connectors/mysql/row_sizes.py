"""The column types of a new table, within the limits of a key, a page and a row."""

import re
from collections.abc import Collection, Mapping

from engine.connectors.mysql.types import type_name
from engine.schema import Index, Table, Trait

# A row has 65,535 bytes for all but its TEXT and BLOB columns, and an index entry has 3,072.
_ROW_CHARACTERS = 15_000
_KEY_CHARACTERS = 768
_TINY_CHARACTERS = 63
# InnoDB keeps 8,126 bytes of a row in its page. It moves a value elsewhere only if the value has
# over 40 bytes, and if its column may hold 256.
_PAGE_BYTES = 8_000
_NEVER_MOVED_BYTES = 40
_MOVABLE_BYTES = 256
_BYTES_PER_UNIT = {"char": 4, "binary": 1}
_SIZED = re.compile(r"(?:var)?(char|binary)\((\d+)\)")
_NARROW = re.compile(r"\w*int\b|float|double|date|time|year|bit|enum|set")


def column_types(table: Table, exact_collation: str) -> list[str]:
    types = {column.name: type_name(column.type) for column in table.columns}
    whole = {c.name: c.type.length or 0 for c in table.columns if Trait.EXACT_CASE in c.type.traits}
    in_keys = dict(whole)
    for key in table.typed_keys:
        rest = [name for name in key if name not in whole]
        room = _KEY_CHARACTERS - sum(whole.get(name, 0) for name in key)
        for name in rest:
            in_keys[name] = min(room // len(rest), in_keys.get(name, room))
    for name, share in in_keys.items():
        types[name] = _key_type(types[name], share, exact_collation)
    _fit_page(types, in_keys)
    _fit_row(types, in_keys)
    return list(types.values())


def index_prefixes(index: Index, declared: Mapping[str, str]) -> dict[str, int]:
    """How much of each long column an index can hold."""
    lengths = {}
    for name in index.columns:
        if sized := _SIZED.match(declared[name]):
            lengths[name] = int(sized[2])
        elif large := re.match(r"(tiny)?\w*(?:text|blob)\b", declared[name]):
            lengths[name] = _TINY_CHARACTERS + 1 if large[1] else _KEY_CHARACTERS + 1
    # No column of another type takes more than 32 bytes.
    room = _KEY_CHARACTERS - 8 * (len(index.columns) - len(lengths))
    prefixes, wanted = {}, dict(index.prefixes)
    for place, name in enumerate(sorted(lengths, key=lengths.__getitem__)):
        whole = lengths[name] - (not _SIZED.match(declared[name]))
        share = min(wanted.get(name, whole), whole, room // (len(lengths) - place))
        room -= share
        if share < lengths[name]:
            prefixes[name] = share
    return prefixes


def _key_type(type_: str, share: int, exact_collation: str) -> str:
    """`share` is how many characters the column may have of each key that it is in."""
    sized, longest = _SIZED.fullmatch(type_), min(share, 255)
    if type_.endswith("text") or (sized and "char" in type_):
        length = int(sized[2]) if sized and int(sized[2]) <= share else longest
        # The usual collations would take a and A, or e and é, for one key.
        return f"varchar({length}) COLLATE {exact_collation}"
    return f"varbinary({longest})" if type_.endswith("blob") else type_


def _fit_page(types: dict[str, str], in_keys: Collection[str]) -> None:
    """Widen the longest of the short columns just enough for their values to leave the page."""
    kept = {name: _bytes_in_page(type_, is_key=name in in_keys) for name, type_ in types.items()}
    for name in sorted(kept.keys() - in_keys, key=lambda name: (-kept[name], name)):
        # Each column takes one more byte for its length, and a bit for NULL.
        is_full = sum(kept.values()) + len(kept) * 9 / 8 > _PAGE_BYTES
        if is_full and kept[name] > _NEVER_MOVED_BYTES and (sized := _SIZED.match(types[name])):
            types[name] = f"var{sized[1]}({_MOVABLE_BYTES // _BYTES_PER_UNIT[sized[1]]})"
            kept[name] = _NEVER_MOVED_BYTES


def _bytes_in_page(type_: str, *, is_key: bool) -> int:
    if sized := _SIZED.match(type_):
        most = int(sized[2]) * _BYTES_PER_UNIT[sized[1]]
        return most if is_key or most < _MOVABLE_BYTES else _NEVER_MOVED_BYTES
    if digits := re.match(r"decimal\((\d+)", type_):
        return int(digits[1]) // 2 + 1
    return 8 if _NARROW.match(type_) else _NEVER_MOVED_BYTES


def _fit_row(types: dict[str, str], in_keys: Collection[str]) -> None:
    lengths = {name: int(sized[2]) for name in types if (sized := _SIZED.match(types[name]))}
    for name in sorted(lengths.keys() - in_keys, key=lambda name: (-lengths[name], name)):
        if sum(lengths.values()) > _ROW_CHARACTERS:
            types[name] = "mediumtext" if "char" in types[name] else "mediumblob"
            lengths[name] = 0
