"""What one subprocess has told of itself: its figures, its rejected rows and why it failed."""

from collections.abc import Callable
from dataclasses import dataclass, field

from engine.events import (
    Compared,
    DifferingRow,
    Event,
    Failure,
    Progress,
    Reconciled,
    Rejection,
    Shrinkage,
    SweepNeeded,
)
from engine.messages import gettext as _
from engine.redaction import without_rows, without_values
from runs.process.reject_masks import Masks


@dataclass
class Report:
    masks: Masks = field(default_factory=Masks)
    # It is given each rejected row as it came, before any mask.
    on_reject: Callable[[Rejection], None] = lambda _row: None
    progress: Progress = field(default_factory=Progress)
    # Those that have not been saved yet.
    rejects: list[Rejection] = field(default_factory=list)
    reconciled: Reconciled | None = None
    shrinkage: Shrinkage | None = None
    needs_sweep: bool = False
    compared: Compared | None = None
    differing: list[DifferingRow] = field(default_factory=list)
    _last_reject: Rejection | None = None
    _failure: Failure | None = None
    _last_line: str = ""

    def take(self, event: Event) -> None:
        match event:
            case Progress():
                self.progress = event
            case Rejection():
                self._last_reject = event
                self.on_reject(event)
                self.rejects.append(self.masks.apply(event))
            case Reconciled():
                self.reconciled = event
            case Shrinkage():
                self.shrinkage = event
            case SweepNeeded():
                self.needs_sweep = True
            case Compared():
                self.compared = event
            case DifferingRow():
                self.differing.append(event)
            case Failure():
                self._failure = event

    def take_line(self, line: str) -> str:
        """Gives what the run's log may keep of it."""
        line = without_rows(line)
        self._last_line = line.strip() or self._last_line
        return line

    def failure(self, exit_code: int) -> Failure:
        """Its cause reaches viewers and alert channels, which may not see rejected rows."""
        if self._failure:
            cause, reject = without_rows(self._failure.cause), self._last_reject
            cause = without_values(cause, reject.values) if reject else cause
            return Failure(cause, self._failure.transient)
        if exit_code < 0 or exit_code in (137, 143):
            message = _("The process was ended by signal %(number)d, perhaps for lack of memory.")
            return Failure(message % {"number": abs(exit_code) % 128}, transient=True)
        message = _("The process exited with code %(code)d after this line: %(line)s")
        return Failure(message % {"code": exit_code, "line": self._last_line[:300]})
