"""Rejected rows as a file for a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from django.utils.translation import gettext as _

from runs.models import TableRun

_ROWS_AT_ONCE = 500
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def value_names(table: TableRun) -> list[str]:
    if table.columns:
        return list(table.columns)
    first = table.rejects.first()
    count = len(first.values) if first else 0
    return [_("value %(number)d") % {"number": index + 1} for index in range(count)]


def rejects_csv(table: TableRun) -> Iterator[str]:
    r"""NULL is written as \N. The byte order mark tells Excel that this is UTF-8."""
    heading = [_("row"), _("source"), _("column"), _("reason"), *value_names(table)]
    yield "\ufeff" + csv_lines([heading])
    rows = table.rejects.values_list("number", "source", "column", "reason", "values_json")
    stream = rows.iterator(_ROWS_AT_ONCE)
    while batch := list(islice(stream, _ROWS_AT_ONCE)):
        yield csv_lines([str(number or ""), *why, *json.loads(row)] for number, *why, row in batch)


def csv_lines(rows: Iterable[Iterable[str | None]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, cells) for cells in rows)
    return text.getvalue()


def _inert(cell: str | None) -> str:
    if cell is None:
        return r"\N"
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
