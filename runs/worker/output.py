"""Reads what either engine prints: its statistics, its rejected rows and why it failed."""

import re
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from engine.report import FAILED, FAILED_FOR_NOW
from runs.worker.causes import datax_cause
from runs.worker.rejects import Masks, Reject, parse_reject, without_values

# Anchored at a line's prefix, so that a row which a stream writer prints is not taken for one.
_PREFIX = r"\d{4}-\d\d-\d\d [\d:.]+ \[[^\]]*\] "
_PROGRESS = re.compile(
    _PREFIX + r"INFO +(?:StandAloneJobContainerCommunicator|Engine) - "
    r"Total (\d+) records, (\d+) bytes \|.*?\| Error (\d+) records.*Percentage ([\d.]+)%"
)
_SUMMARY = re.compile(r"(读出记录总数|读写失败总数) +: +(\d+)")
_REJECT_FOLLOWS = re.compile(_PREFIX + r"ERROR \S+ - 脏数据: *$")
_FAILURE = re.compile(
    _PREFIX + rf"ERROR Engine - ({re.escape(FAILED)}|{re.escape(FAILED_FOR_NOW)})(.*)"
)
_DATAX_CAUSE_FOLLOWS = "经DataX智能分析"
# DataX's second copy of a rejected row, and the engine's file of them, which goes with its folder.
_LEFT_OUT = re.compile(
    _PREFIX + r"WARN +\S+ - (?:ERROR : record \{|[\d,]+ rejected rows are saved)"
)
# What follows these, up to the next prefix, is a database's complaint and may quote any value.
_COMPLAINT_FOLLOWS = re.compile(
    _PREFIX + r"(?:WARN +\S+ - (?:回滚此次写入.*?因为:|Insert fatal error SqlState =.*?, "
    r"errorCode = -?\d+,)|ERROR StdoutPluginCollector - (?= *$))"
)
_QUOTED_ROW = re.compile(r"(Failing row contains |Batch entry \d+ INSERT INTO .*? VALUES ?)\(.*")
_CAUSE_LINES = 20


@dataclass
class Output:
    masks: Masks = field(default_factory=Masks)
    rows: int = 0
    size: int = 0
    rejected: int = 0
    progress: float = 0
    transient: bool = False
    # Those that have been printed and not yet taken away.
    rejects: list[Reject] = field(default_factory=list)
    first_reject: Reject | None = None
    _last_reject: Reject | None = None
    _cause: str = ""
    _datax_cause: list[str] = field(default_factory=list)
    _last_line: str = ""
    _expecting: str = ""

    @property
    def figures(self) -> tuple[float, ...]:
        return self.rows, self.size, self.rejected, self.progress

    def read(self, line: str) -> str | None:
        """Take in a line, and give what the log may keep of it."""
        if self._expecting == "reject":
            self._expecting = ""
            self._last_reject = parse_reject(line)
            self.rejects.append(self.masks.apply(self._last_reject))
            self.first_reject = self.first_reject or self._last_reject
            return None
        if _REJECT_FOLLOWS.match(line):
            self._expecting = "reject"
            return None
        if self._expecting == "complaint":
            if not re.match(_PREFIX, line):
                return None
            self._expecting = ""
        if _LEFT_OUT.match(line):
            return None
        if found := _COMPLAINT_FOLLOWS.match(line):
            self._expecting = "complaint"
            return f"{found[0]} …"
        line = _QUOTED_ROW.sub(r"\1(…)", line)
        if self._expecting == "cause":
            if line.startswith("\tat ") or len(self._datax_cause) == _CAUSE_LINES:
                self._expecting = ""
            else:
                self._datax_cause.append(line)
        elif line.startswith(_DATAX_CAUSE_FOLLOWS):
            self._expecting, self._datax_cause = "cause", []
        elif found := _PROGRESS.match(line):
            self.rows, self.size, self.rejected = map(int, found.groups()[:3])
            self.progress = min(float(found[4]) / 100, 1)
        elif found := _SUMMARY.fullmatch(line):
            setattr(self, "rows" if found[1] == "读出记录总数" else "rejected", int(found[2]))
        elif found := _FAILURE.match(line):
            self._cause = _without_values(found[2], self._last_reject)
            self.transient = found[1] == FAILED_FOR_NOW
            line = line[: found.start(2)] + self._cause
        self._last_line = line.strip() or self._last_line
        return line

    def failure(self, exit_code: int) -> tuple[str, bool]:
        """Why the process failed, in one sentence, and whether another try may pass."""
        if self._cause:
            return self._cause, self.transient
        if self._datax_cause:
            reject = self.first_reject
            first = _without_values(reject.reason, reject) if reject else ""
            return datax_cause(" ".join(self._datax_cause), _QUOTED_ROW.sub(r"\1(…)", first))
        if exit_code < 0 or exit_code in (137, 143):
            message = _("The process was ended by signal %(number)d, perhaps for lack of memory.")
            return message % {"number": abs(exit_code) % 128}, True
        message = _("The process exited with code %(code)d after this line: %(line)s")
        return message % {"code": exit_code, "line": self._last_line[:300]}, False


def _without_values(reason: str, reject: Reject | None) -> str:
    """A cause reaches viewers and alert channels, which may not see rejected rows."""
    return without_values(reason, reject.values) if reject else reason
