"""One load of a window of `${start_time}` or `${start_id}`: no row is missed, and none doubled."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.plans import ReadPlan
from jobs.parameters.variables import Window
from runs.execution.steps import Steps
from runs.models import WindowMark
from runs.scheduling.windows import Filling
from watermarks.hashes import HASH
from watermarks.receipts import COMMITTING
from watermarks.spans import LateRows, Spans

_PATIENCE_SECONDS, _POLL_SECONDS = 2.5, 0.1


class Load(Protocol):
    """A table of a form-built job, a raw job or a SQL step."""

    @property
    def overwrites(self) -> bool:
        """Whether a row that comes a second time does no harm."""

    @property
    def clears_first(self) -> bool:
        """Whether it removes what an earlier try at the same window wrote."""

    def reads(self, values: Mapping[str, str], /) -> Sequence[tuple[Connector, ReadPlan]]:
        """What it would read from databases, if that is known."""

    def add_rows(self, values: Mapping[str, str], late: Sequence[Sequence[ReadPlan]], /) -> bool:
        """Have `run` read those rows too. False if it cannot."""

    def run(self, values: Mapping[str, str], steps: Steps) -> int | None:
        """Gives the rows written, or None if there was nothing to copy."""


def deletes(sql: str) -> bool:
    """Such SQL before a load is taken to delete the window's rows."""
    return bool(re.search(r"\b(?:delete|truncate)\b", sql, re.IGNORECASE))


def may_double(load: Load) -> bool:
    return not (load.overwrites or load.clears_first)


@dataclass
class WindowLoad:
    load: Load
    filling: Filling
    mark: WindowMark
    steps: Steps

    def run(self) -> int | None:
        """Gives the rows written. The watermark is then as it is to be saved."""
        filling, mark = self.filling, self.mark
        spans, late = self._check()
        values = self._with(late) if late.first else filling.values
        checked = spans.to_json() if spans else mark.spans
        if filling.is_empty and not late.first:
            if checked != mark.spans:
                self._stored().update(spans=checked)
            return None
        mark.spans = checked
        with self._in_doubt():
            written = self.load.run(values, self.steps)
        if spans and not (self.load.overwrites or filling.is_empty):
            # The rows are published, so this must not fail the run.
            with suppress(SyncError):
                spans.confirm(self.steps.table.rows_read - late.count)
                mark.spans = spans.to_json()
        return written

    def _check(self) -> tuple[Spans | None, LateRows]:
        filling = self.filling
        try:
            if not Spans.follow(self._reads):
                return None, LateRows()
            if not filling.is_empty:
                self._await_commits()
            spans = Spans(self._reads, self.mark.spans, filling.window)
            late = spans.check()
            if not filling.is_empty:
                spans.add()
        except SyncError as error:
            if error.transient and not self.steps.table.run.spec.is_raw:
                raise
            # DataX may reach a source, or take SQL, that Syncdeck's own drivers do not.
            self.steps.begin()
            message = _("The earlier windows could not be checked for late rows: %(reason)s")
            self.steps.log.say(message % {"reason": error}, "WARN")
            return None, LateRows()
        return spans, late

    def _reads(self, window: Window) -> Sequence[tuple[Connector, ReadPlan]]:
        return self.load.reads(self.filling.values_for(window))

    def _await_commits(self) -> None:
        """Most transactions that are open as the window ends commit in a moment."""
        database, waiting = self._reads(self.filling.window)[0][0].as_database(), None
        while time.time() < self.filling.ended_at + _PATIENCE_SECONDS:
            if (shown := database.open_transactions(HASH)) is not None:
                young = {name for name, age in shown.items() if (age or 0) <= _PATIENCE_SECONDS}
                if not (waiting := young if waiting is None else waiting & young):
                    return
            time.sleep(_POLL_SECONDS)

    def _with(self, late: LateRows) -> Mapping[str, str]:
        """The values with which the load takes the late rows too."""
        assert late.first
        filling, first = self.filling, late.first
        self.steps.begin()
        if self.load.overwrites:
            window = filling.window
            end = max(window.start, window.end)
            values = filling.values_for(Window(first.start, end, first.start_id, window.end_id))
        elif not late.is_mixed and self.load.add_rows(filling.values, late.plans):
            values = filling.values
        else:
            message = _(
                "Rows have committed late in the windows from %(first)s, and cannot be told from "
                "those that were copied. Delete the target's rows from there on and move the next "
                "window there, or move it to %(next)s to pass over them."
            )
            ends = {"first": first, "next": filling.window}
            shown = {name: filling.shown(each.start, each.start_id) for name, each in ends.items()}
            raise SyncError(message % shown)
        self.steps.log.say(_("Rows have committed late in earlier windows, and are copied too."))
        return values

    @contextmanager
    def _in_doubt(self) -> Iterator[None]:
        """From when rows may arrive until the watermark is saved, it says that they may have."""
        steps, spec = self.steps, self.steps.table.run.spec
        # Who sets the retries of a job that is not all or nothing accepts repeated rows.
        if not may_double(self.load) or (not spec.is_all_or_nothing and spec.retries is not None):
            yield
            return
        steps.wants_receipt = True
        steps.before_commit = lambda: self._note(committing=True)
        if not spec.is_all_or_nothing:
            self._note()
        try:
            yield
        except Exception as error:
            table = steps.table
            was_refused = isinstance(error, SyncError) and not error.transient
            if spec.is_all_or_nothing:
                is_untouched = not table.committing or (was_refused and not steps.receipt)
            else:
                # A script's own transaction undoes it, and DataX tells what it has read.
                has_read = table.rows_read and not (spec.is_script and not spec.direct_writes)
                is_untouched = not steps.launched or (table.exit_code == 1 and not has_read)
            if is_untouched:
                self._stored().update(doubt={})
            elif was_refused and steps.receipt:
                self._note()
            raise

    def _note(self, *, committing: bool = False) -> None:
        mark, receipt = self.mark, self.steps.receipt
        doubt = {
            "time": mark.time and mark.time.isoformat(),
            "last_id": mark.last_id,
            "spans": mark.spans,
            "receipt": receipt and receipt | {COMMITTING: committing},
        }
        place: dict[str, Any] = {"job": mark.job, "mapping_id": mark.mapping_id}
        mark.pk = WindowMark.objects.update_or_create({"doubt": doubt}, **place)[0].pk

    def _stored(self) -> QuerySet[WindowMark]:
        return WindowMark.objects.filter(job=self.mark.job, mapping=self.mark.mapping_id)
