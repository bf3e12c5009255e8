"""A rejected row as either engine prints it, and what of it may be shown."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from engine.options import Options
from engine.rejects import brief
from jobs.masking import MASK

_QUOTED_KEY = re.compile(r"\)=\(.*\)")
# DataX leaves a value that it cannot convert out of the row, and quotes it in the reason.
_QUOTED_BY_DATAX = re.compile(
    r"(?<=无法将)\[.*\](?= ?转换为)|(?<=String)\[.*\](?=不能转为)", re.DOTALL
)


@dataclass(frozen=True)
class Reject:
    reason: str
    values: list[str | None]
    number: int | None = None
    source: str = ""
    column: str = ""
    # "reader", "transformer" or "writer". Only the last comes after every mask.
    stage: str = "reader"


@dataclass(frozen=True)
class Masks:
    """The places of the columns that a job's transformers change."""

    places: frozenset[int] = frozenset()
    # A script can change any column.
    everywhere: bool = False

    @classmethod
    def of(cls, job: Mapping[str, Any]) -> Masks:
        entries = Options(job, "").block("job").blocks("content")
        steps = [step for entry in entries for step in entry.blocks("transformer")]
        edits = [step.block("parameter") for step in steps if step.text("name") != "dx_filter"]
        places = (each.integer("columnIndex", 0, 0) for each in edits if "columnIndex" in each)
        return cls(frozenset(places), any("code" in each for each in edits))

    def apply(self, reject: Reject) -> Reject:
        """The row without the values that had not yet been through their masks."""
        if reject.stage == "writer" or not (self.places or self.everywhere):
            return reject
        # The engine gives a line that it cannot read as it stands, so any field may be that value.
        is_line = reject.stage == "reader" and (reject.number or len(reject.values) == 1)
        places = range(len(reject.values)) if is_line or self.everywhere else self.places
        hidden = {place: text for place, text in enumerate(reject.values) if place in places}
        values = [MASK if place in hidden else text for place, text in enumerate(reject.values)]
        return replace(reject, values=values, reason=without_values(reject.reason, hidden.values()))


def parse_reject(line: str) -> Reject:
    try:
        row = json.loads(line, parse_float=str, strict=False)
        return Reject(
            reason=str(row.get("exception") or row.get("message") or ""),
            values=[_text(cell.get("rawData")) for cell in row.get("record", [])],
            number=int(row["row"]) if "row" in row else None,
            source=str(row.get("source") or ""),
            column=str(row.get("column") or ""),
            stage=str(row.get("type") or "reader"),
        )
    except ValueError, AttributeError, TypeError:
        return Reject(_("The engine's report of this row could not be read."), [line])


def without_values(reason: str, values: Iterable[str | None]) -> str:
    for value in filter(None, values):
        for quoted in (brief(value), f"'{value}'", f'"{value}"'):
            reason = reason.replace(quoted, _("its value"))
    return _QUOTED_BY_DATAX.sub("[…]", _QUOTED_KEY.sub(")=(…)", reason))


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
