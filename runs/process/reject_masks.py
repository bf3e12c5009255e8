"""What of a rejected row may be shown."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine.datax.options import Options
from engine.datax.phone_mask import masked_columns
from engine.events import Rejection
from engine.redaction import without_values
from jobs.raw_json.masks import MASK


@dataclass(frozen=True)
class Masks:
    """The places of the columns that a job's transformers change."""

    places: frozenset[int] = frozenset()
    # A user's script can change any column.
    everywhere: bool = False

    @classmethod
    def of(cls, job: Mapping[str, Any]) -> Masks:
        entries = Options(job, "").block("job").blocks("content")
        steps = [step for entry in entries for step in entry.blocks("transformer")]
        edits = [step.block("parameter") for step in steps if step.text("name") != "dx_filter"]
        places = (each.integer("columnIndex", 0, 0) for each in edits if "columnIndex" in each)
        scripts = [masked_columns(each.text("code")) for each in edits if "code" in each]
        return cls(frozenset(places).union(*scripts), not all(scripts))

    def apply(self, reject: Rejection) -> Rejection:
        """The row without the values that had not yet been through their masks."""
        if reject.stage == "writer" or not (self.places or self.everywhere):
            return reject
        # The engine gives a line that it cannot read as it stands, so any field may be that value.
        is_line = reject.stage == "reader" and (reject.number or len(reject.values) == 1)
        places = range(len(reject.values)) if is_line or self.everywhere else self.places
        hidden = {place: text for place, text in enumerate(reject.values) if place in places}
        values = [MASK if place in hidden else text for place, text in enumerate(reject.values)]
        return replace(reject, values=values, reason=without_values(reject.reason, hidden.values()))
