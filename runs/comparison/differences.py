"""Differing rows: as they are stored, shown and downloaded."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from engine.events import Compared, DifferingRow
from jobs.raw_json.masks import MASK
from jobs.spec import names_of
from runs.history.rejects import csv_lines
from runs.models import Difference, TableRun
from runs.process.reject_masks import Masks

COUNTS = names_of(Compared)
KINDS = {
    "missing": gettext_lazy("Missing"),
    "extra": gettext_lazy("Extra"),
    "changed": pgettext_lazy("rows", "Changed"),
}
_ROWS_AT_ONCE = 500
_SHOWN_CHARACTERS = 120
# What cannot be seen, or cannot be counted by eye.
_UNSEEN = re.compile(
    r"(^ +| +\Z| {2,}|[^\S ]|[\x00-\x1f\x7f\u00ad\u200b-\u200f\u202a-\u202e\ufeff])"
)
_SIGNS = {" ": "·", "\t": "→", "\n": "↵"}


def store(table: TableRun, rows: Iterable[DifferingRow], masks: Masks) -> None:
    Difference.objects.bulk_create(
        Difference(
            table=table,
            kind=row.kind,
            source_json=json.dumps(row.source),
            target_json=json.dumps(_without_secrets(row, masks)),
            cells=row.cells,
        )
        for row in rows
    )


def _without_secrets(row: DifferingRow, masks: Masks) -> list[str | None] | None:
    """A target's value that its mask did not give may be the very one that the mask is to hide."""
    if row.target is None:
        return None
    masked = row.source or [None] * len(row.target)
    return [
        MASK if place in masks.places and text not in (None, masked[place]) else text
        for place, text in enumerate(row.target)
    ]


@dataclass(frozen=True)
class Cell:
    # None for NULL. Else its text in pieces, each with whether it stands for unseen characters.
    pieces: list[tuple[str, bool]] | None
    differs: bool


@dataclass(frozen=True)
class ShownRow:
    kind: str
    label: str
    # For each column, the source's cell and the target's, or None where that end has no row.
    # A column of the key has one for both.
    columns: list[list[Cell | None]]


def shown_rows(rows: Sequence[Difference], order: Sequence[int], keys: int) -> list[ShownRow]:
    """`order` has the positions of the columns, of which the first `keys` are the key."""
    shown = []
    for row in rows:
        source, target = row.source, row.target
        columns: list[list[Cell | None]] = []
        for place in order:
            differs = place in row.cells
            start = _start(source[place], target[place]) if source and target and differs else 0
            ends = [source or target] if len(columns) < keys else [source, target]
            columns.append([Cell(_pieces(e[place], start), differs) if e else None for e in ends])
        shown.append(ShownRow(row.kind, str(KINDS[row.kind]), columns))
    return shown


def _start(one: str | None, other: str | None) -> int:
    """Where to begin two long texts, so that the place at which they part is in view."""
    pairs = enumerate(zip(one or "", other or "", strict=False))
    shortest = min(len(one or ""), len(other or ""))
    first = next((place for place, (a, b) in pairs if a != b), shortest)
    return first - _SHOWN_CHARACTERS // 4 if first >= _SHOWN_CHARACTERS // 2 else 0


def _pieces(text: str | None, start: int) -> list[tuple[str, bool]] | None:
    if text is None:
        return None
    end = start + _SHOWN_CHARACTERS
    parts = _UNSEEN.split("…" * bool(start) + text[start:end] + "…" * (len(text) > end))
    return [
        ("".join(_SIGNS.get(each, f"U+{ord(each):04X}") for each in part), True)
        if number % 2
        else (part, False)
        for number, part in enumerate(parts)
        if part
    ]


def differences_csv(table: TableRun) -> Iterator[str]:
    """A line for each end that has the row, in the form of the rejected rows' file."""
    heading = [_("row"), _("difference"), _("side"), _("differing columns"), *table.columns]
    yield "\ufeff" + csv_lines([heading])
    numbered = enumerate(table.differences.iterator(_ROWS_AT_ONCE), 1)
    for batch in batched(numbered, _ROWS_AT_ONCE, strict=False):
        yield csv_lines(
            [str(number), row.kind, side, ", ".join(table.columns[i] for i in row.cells), *values]
            for number, row in batch
            for side, values in (("source", row.source), ("target", row.target))
            if values is not None
        )
