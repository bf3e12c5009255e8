"""Turns DataX's log into the events that the built-in engine sends."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from engine.datax.causes import datax_cause
from engine.datax.summary import ROWS_READ, ROWS_REJECTED
from engine.events import Event, Failure, Progress, Rejection
from engine.messages import gettext as _
from engine.redaction import without_rows, without_values
from engine.rejects import cut_reason, cut_value

# Anchored at a line's prefix, so that a row which a stream writer prints is not taken for one.
_PREFIX = r"\d{4}-\d\d-\d\d [\d:.]+ \[[^\]]*\] "
_PROGRESS = re.compile(
    _PREFIX + r"INFO +StandAloneJobContainerCommunicator - "
    r"Total (\d+) records, (\d+) bytes \|.*?\| Error (\d+) records.*Percentage ([\d.]+)%"
)
_TOTALS = {ROWS_READ: "rows", ROWS_REJECTED: "rejected"}
_SUMMARY = re.compile(rf"({'|'.join(_TOTALS)}) +: +(\d+)")
_REJECT_FOLLOWS = re.compile(_PREFIX + r"ERROR \S+ - 脏数据: *$")
_CAUSE_FOLLOWS = ("经DataX智能分析", "Based on the DataX analysis")
_SECOND_COPY_OF_REJECT = re.compile(_PREFIX + r"WARN +\S+ - ERROR : record \{")
# What follows these, up to the next prefix, is a database's complaint and may quote any value.
_COMPLAINT_FOLLOWS = re.compile(
    _PREFIX + r"(?:WARN +\S+ - (?:回滚此次写入.*?因为:|Insert fatal error SqlState =.*?, "
    r"errorCode = -?\d+,)|ERROR StdoutPluginCollector - (?= *$))"
)
_CAUSE_LINES = 20


class DataxLog:
    def __init__(self, on_event: Callable[[Event], None]) -> None:
        self._on_event = on_event
        self._progress = Progress()
        self._first_reason = ""
        self._cause: list[str] = []
        self._expecting = ""

    def read(self, line: str) -> str | None:
        """Take in a line, and give what the run's log may keep of it."""
        if self._expecting == "reject":
            self._expecting, reject = "", _parse_reject(line)
            self._first_reason = self._first_reason or without_values(reject.reason, reject.values)
            self._on_event(reject)
            return None
        if _REJECT_FOLLOWS.match(line):
            self._expecting = "reject"
            return None
        if self._expecting == "complaint":
            if not re.match(_PREFIX, line):
                return None
            self._expecting = ""
        if _SECOND_COPY_OF_REJECT.match(line):
            return None
        if found := _COMPLAINT_FOLLOWS.match(line):
            self._expecting = "complaint"
            return f"{found[0]} …"
        if self._expecting == "cause":
            if line.startswith("\tat ") or len(self._cause) == _CAUSE_LINES:
                self._expecting = ""
            else:
                self._cause.append(without_rows(line))
        elif line.startswith(_CAUSE_FOLLOWS):
            self._expecting, self._cause = "cause", []
        elif found := _PROGRESS.match(line):
            rows, size, rejected = map(int, found.groups()[:3])
            self._report(Progress(rows, size, rejected, min(float(found[4]) / 100, 1)))
        elif found := _SUMMARY.fullmatch(line):
            self._report(replace(self._progress, **{_TOTALS[found[1]]: int(found[2])}))
        return line

    def finish(self) -> None:
        """Only the end of the log shows that an account of a failure is whole."""
        if self._cause:
            cause = datax_cause(" ".join(self._cause), without_rows(self._first_reason))
            self._on_event(Failure(*cause))

    def _report(self, progress: Progress) -> None:
        self._progress = progress
        self._on_event(progress)


def _parse_reject(line: str) -> Rejection:
    try:
        row = json.loads(line, parse_float=str, strict=False)
        return Rejection(
            reason=cut_reason(str(row.get("exception") or row.get("message") or "")),
            values=[cut_value(_text(cell.get("rawData"))) for cell in row.get("record", [])],
            stage=str(row.get("type") or "reader"),
        )
    except ValueError, AttributeError, TypeError:
        return Rejection(_("The engine's report of this row could not be read."), [cut_value(line)])


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
