"""Whether the dates in a table's SQL pick its rows or slide over them.

`day = '${date}'` picks other rows each day, so each day needs a watermark of its own. With
`day >= '${date}'`, one day's rows are also the next day's, and a second one would double them.
"""

import re

from jobs.parameters.literals import loosened
from jobs.parameters.variables import Variables, variables_in
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks.relation import short_digest

_EQUALITY = r"(?:(?<![<>!])=|\blike\b)\s*(?:\w+\s*\(\s*|date\s+)*'?[^\s'$]*"
# With any of these, a row may be read though it fails the equality.
_OTHER_ROWS = r"\b(?:x?or|not\s+like|not(?=\s*\()|union|case|(?:left|right|outer)\s+join)\b"


def dates_in(planner: Planner, mapping: TableSpec) -> Variables:
    return variables_in(planner.spec, _sql(mapping))


def picking_dates(planner: Planner, mapping: TableSpec) -> set[str]:
    """Those that a column must equal for its row to be read."""
    sql = _sql(mapping)
    if re.search(_OTHER_ROWS, re.sub("'[^']*'", "", sql), re.IGNORECASE):
        return set()
    return {
        name
        for name in dates_in(planner, mapping)
        if re.search(rf"{_EQUALITY}\$\{{{name}\}}", sql, re.IGNORECASE)
    }


def sliding_dates(planner: Planner, mapping: TableSpec) -> str:
    """A digest of the values of the others, or nothing if there are none."""
    names = dates_in(planner, mapping).keys() - picking_dates(planner, mapping)
    return short_digest(repr([planner.values.get(name) for name in sorted(names)])) if names else ""


def _sql(mapping: TableSpec) -> str:
    return loosened(f"{mapping.query} {mapping.where}")
