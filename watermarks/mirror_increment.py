"""The window of a mirror that has a cursor."""

from copy import replace

from engine.plans import CopyPlan
from watermarks.definitions import definitions_of
from watermarks.incremental_load import Increment
from watermarks.marks import has_one_target
from watermarks.relation import NOTHING, short_digest
from watermarks.state import CursorState
from watermarks.target_history import TargetSearch


class MirrorIncrement(Increment):
    """A mirror holds its target against its source, so it keeps no samples of what it wrote."""

    def is_outdated(self, plan: CopyPlan) -> bool:
        """Whether rows may differ that neither the cursor nor a sweep would show."""
        state = self.mark.cursor
        known = (state.columns, state.definitions, state.types)
        present = (list(plan.write.columns), definitions_of(self.mapping.columns), self._types)
        return known != present or self.mark.was_reset or not has_one_target(self.mapping)

    @property
    def newer_rows(self) -> str:
        """A row that is updated again during the run leaves the window, and must still come."""
        newest = None if self.repeated else self._next_state.value
        return NOTHING if newest is None else self.source.compare(">", newest)

    @property
    def _types(self) -> str:
        # A change of type may change every value, and stamps no row.
        return short_digest(repr([(each.name, str(each.type)) for each in self.source.columns]))

    def _loaded_state(self, state: CursorState, plan: CopyPlan) -> CursorState:
        return replace(super()._loaded_state(state, plan), types=self._types)

    @property
    def _can_copy_again(self) -> bool:
        return True

    @property
    def _target(self) -> TargetSearch | None:
        return None

    def _look_at_target(self) -> bool:
        return False
