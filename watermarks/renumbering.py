"""Whether a number cursor still stands for the rows that it stood for.

After a TRUNCATE the same ids go to other rows, which no count or key shows. So the watermark keeps
a digest of each value of the first and the last few rows.
"""

from collections import Counter
from contextlib import suppress
from datetime import datetime

from engine.schema import Column, Kind
from watermarks.relation import Row, any_of, short_digest
from watermarks.source import Source

# By the cursor's value, then by each column's name and type.
type Samples = dict[str, dict[str, str]]

_ROWS = 8
# Fewer rows do not show which columns tell them apart.
_FEWEST_COMPARED = 3


def take_samples(source: Source, newest: str | None) -> Samples:
    if newest is None or not _counts(source, newest):
        return {}
    # A row that has left the filter is still the same row.
    whole = source.unfiltered()
    samples: Samples = {}
    for end in (whole.lowest, whole.highest):
        rows = end(whole.columns, whole.compare("<=", newest), _ROWS + 1)
        # The last may tie with rows that were not read.
        found = _digests(whole, rows)
        samples |= {value: found[value] for value in _values(whole, rows[:_ROWS]) if value in found}
    return samples


def has_fallen(source: Source, mark: str | None) -> bool:
    """Whether the watermark is above every number in use. Deleting the newest looks so too."""
    return _counts(source, mark) and not source.unfiltered().has_rows(source.at_least(mark))


def is_renumbered(source: Source, old: Samples, *, has_fallen: bool, has_returned: bool) -> bool:
    """`has_returned` says that numbers which had left the source are in use again."""
    whole = source.unfiltered()
    sampled = any_of(*(whole.compare("=", value) for value in old))
    now = _digests(whole, list(whole.rows(whole.columns, sampled, _ROWS * 8)))
    pairs = [(old[value], now[value]) for value in old.keys() & now.keys()]
    if not pairs:
        return bool(old) and has_returned
    names = (_name(each) for each in whole.columns if each != whole.cursor)
    shared = {name for name in names if all(name in before for before, _after in pairs)}
    varied = {name for name in shared if len({before[name] for before, _after in pairs}) > 1}
    if not (whole.table and not whole.table.is_view):
        # A column that is alike in all rows may be the time of the query.
        shared = {name for name in shared if len({row.get(name) for row in old.values()}) > 1}
    kept = {name for name in shared if all(before[name] == after[name] for before, after in pairs)}
    # An edit leaves some of what tells rows apart, and does not lower the highest number.
    if not has_fallen and (kept if len(pairs) < _FEWEST_COMPARED else kept & varied):
        return False
    changed = sum(any(before[name] != after[name] for name in shared) for before, after in pairs)
    # A few new rows may look like the old ones by chance.
    return changed > 3 * (len(pairs) - changed)


def _counts(source: Source, value: str | None) -> bool:
    return value is not None and source.cursor.type.kind in (Kind.INTEGER, Kind.DECIMAL)


def _values(source: Source, rows: list[Row]) -> list[str]:
    place = source.columns.index(source.cursor)
    return [row[place] or "" for row in rows]


def _digests(source: Source, rows: list[Row]) -> Samples:
    """Of the rows that have their cursor's value to themselves."""
    values = _values(source, rows)
    times = Counter(values)
    return {
        value: {_name(c): _digest(c, text) for c, text in zip(source.columns, row, strict=True)}
        for value, row in zip(values, rows, strict=True)
        if times[value] == 1
    }


def _name(column: Column) -> str:
    return f"{column.name} {column.type}"


def _digest(column: Column, text: str | None) -> str:
    if text and column.type.kind is Kind.INSTANT:
        # Its text follows the session's zone.
        with suppress(ValueError, OverflowError):
            text = str(datetime.fromisoformat(text).timestamp())
    # Too short to give away a value that the job masks.
    return short_digest(repr(text))[:3]
