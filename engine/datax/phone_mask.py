"""Our `mask_phone` for DataX, which lacks it: one Groovy script for all of a job's columns."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from engine.errors import SyncError
from engine.messages import gettext as _

NAME = "mask_phone"
# At most so many characters show at each end, and at least so many are hidden between them.
FIRST, LAST, HIDDEN = 3, 4, 4

# It counts code points, as the built-in engine does. A dollar sign would start a variable.
_SCRIPT = (
    "for (int i : [%s]) { String v = record.getColumn(i).asString(); if (v == null) continue; "
    r"v = v.replaceAll('\\A +| +\\z', ''); int n = v.codePointCount(0, v.length()); "
    f"int shown = Math.min(Math.max(n - {HIDDEN}, 0), {FIRST + LAST}); "
    f"int last = Math.min(shown, {LAST}); "
    "record.setColumn(i, new StringColumn(v.substring(0, v.offsetByCodePoints(0, shown - last)) "
    "+ '*' * (n - shown) + v.substring(v.offsetByCodePoints(0, n - last)))) }; return record"
)

type Step = dict[str, Any]


def with_script(steps: Sequence[Step]) -> list[Step]:
    """DataX runs one script at most, so each column's other steps go before it or after it."""
    before, after, masked = list[Step](), list[Step](), set[int]()
    for step in steps:
        index = step["parameter"]["columnIndex"]
        if step["name"] != NAME:
            (after if index in masked else before).append(step)
        elif any(each["parameter"]["columnIndex"] == index for each in after):
            raise SyncError(_("DataX can mask a column as a phone number only once."))
        else:
            masked.add(index)
    script = {"name": "dx_groovy", "parameter": {"code": _code(sorted(masked))}}
    return [*before, script, *after] if masked else before


def masked_columns(code: str) -> list[int]:
    """The places of the columns that our script masks; none for any other script."""
    indexes = [int(each) for each in re.findall(r"[0-9]{1,9}", code.partition("]")[0])]
    return indexes if code == _code(indexes) else []


def _code(indexes: Iterable[int]) -> str:
    return _SCRIPT % ", ".join(map(str, indexes))
