"""Rows that cannot arrive unchanged: counted against the job's limit, printed and saved."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TextIO

lazy import pyarrow as pa

from engine.errors import SyncError
from engine.events import Rejection, worker
from engine.messages import clause, edited, gettext_noop
from engine.messages import gettext as _
from engine.report import Statistics, log
lazy from engine.batch import Batch, show

SHOWN_CHARACTERS = 60
LONGEST_VALUE = 10_000
# A server's complaint often goes on after the value that it quotes.
_REASON_TAIL = 200

type Value = str | pa.Scalar | None


class Fault(NamedTuple):
    """Why a row is rejected. `column` is empty when no single column is to blame."""

    column: str
    reason: str


@dataclass(frozen=True)
class ErrorLimit:
    """At most `rows`, or else `fraction` of the rows read. Neither means none at all."""

    rows: int | None = None
    fraction: float | None = None


class Rejects:
    def __init__(
        self, limit: ErrorLimit, statistics: Statistics, path: Path | None, printed: int
    ) -> None:
        self._limit = limit
        self._statistics = statistics
        self._path = path
        self._printed = printed
        self._file: TextIO | None = None
        # How many rows were rejected that the writer never saw.
        self.before_writer = 0
        # The columns that transformers change, and who is shown the rows that they reject.
        self.edited_columns: frozenset[int] = frozenset()
        self.on_transformer_reject: Callable[[Batch], None] = lambda _rows: None
        self._most = limit.rows if limit.rows is not None else None if limit.fraction else 0

    def remove(self, batch: Batch, faults: Mapping[int, Fault], stage: str = "writer") -> Batch:
        """Reject the rows at those indexes of `batch`, and give back the rest."""
        self.report(batch, faults, stage)
        return batch.without(faults)

    def report(self, batch: Batch, faults: Mapping[int, Fault], stage: str = "writer") -> None:
        if stage == "transformer" and faults:
            self.on_transformer_reject(batch.take(pa.array(sorted(faults))))
        for index, fault in sorted(faults.items()):
            cells = [column[index] for column in batch.values]
            self.add(cells, batch.numbers[index].as_py(), batch.source, fault, stage)

    def add(
        self, values: Sequence[Value], number: int, source: str, fault: Fault, stage: str
    ) -> None:
        """Reject one row; raise if that is one too many. `stage`: reader, transformer or writer."""
        kept = list(map(cut_value, values))
        row = Rejection(cut_reason(fault.reason), kept, number, source, fault.column, stage)
        statistics = self._statistics
        record = {
            "type": row.stage,
            "source": row.source,
            "row": row.number,
            "column": row.column,
            "exception": row.reason,
            "record": [{"index": index, "rawData": text} for index, text in enumerate(row.values)],
        }
        line = json.dumps(record, ensure_ascii=False)
        with statistics.lock:
            statistics.rejected += 1
            statistics.rejected_size += sum(len(text or "") for text in kept)
            # Such rows never reach the point where the pipeline counts the rest.
            statistics.rows += row.stage != "writer"
            self.before_writer += row.stage != "writer"
            is_last = self._most is not None and statistics.rejected > self._most
            # The dashboard needs the last row, to keep its values out of the run's cause.
            if statistics.rejected <= self._printed or (is_last and self._printed):
                if worker.is_attached:
                    worker.send(row)
                else:
                    log("ERROR", f"脏数据: \n{line}")
            if is_last:
                raise SyncError(self._refusal(row))
            self._save(line)

    def discount(self, rows: int) -> None:
        """Count rows that the target itself has dropped as if a filter had left them out."""
        with self._statistics.lock:
            self._statistics.rows -= rows
            self._statistics.filtered += rows

    def enforce_share(self) -> None:
        """Apply the fractional limit, once all rows have been read."""
        rejected, rows = self._statistics.rejected, self._statistics.rows
        fraction = self._limit.fraction
        if self._limit.rows is None and fraction is not None and rejected > fraction * rows:
            share = f"{fraction * 100:g}%"
            raise SyncError(
                _(
                    "{rejected} of {rows} rows were rejected, "
                    "which is more than the error limit of {share}.",
                    rejected=f"{rejected:,}",
                    rows=f"{rows:,}",
                    share=share,
                )
            )

    def finish(self) -> None:
        """Call it last before the commit: a writer may reject rows as it finishes."""
        self.enforce_share()
        if self._file:
            self._file.close()
            log("WARN", f"{self._statistics.rejected:,} rejected rows are saved in {self._path}.")

    def _save(self, line: str) -> None:
        if self._path is None:
            return
        try:
            if self._file is None:
                # The rows are the user's data, so nobody else may read them.
                descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
                self._file = os.fdopen(descriptor, "w", encoding="utf-8", buffering=1)
            self._file.write(line + "\n")
        except OSError as error:
            raise SyncError(
                _(
                    "The rejected rows cannot be saved in {path}: {error}.",
                    path=self._path,
                    error=error.strerror,
                )
            ) from None

    def _refusal(self, fault: Rejection) -> str:
        number, source = fault.number, fault.source
        row = (
            _("Row {number} of {source}", number=f"{number:,}", source=source)
            if source
            else _("Row {number}", number=f"{number:,}")
        )
        # By whether a column is to blame, and whether the job has a limit.
        sentences = {
            (False, False): gettext_noop("{row} was rejected: {reason}."),
            (True, False): gettext_noop("{row} was rejected at column {column}: {reason}."),
            (False, True): gettext_noop(
                "{row} was rejected, which passes the error limit of {limit}: {reason}."
            ),
            (True, True): gettext_noop(
                "{row} was rejected at column {column}, which passes the error limit of {limit}: "
                "{reason}."
            ),
        }
        sentence, reason = (
            sentences[bool(fault.column), bool(self._most)],
            clause(fault.reason),
        )
        return _(sentence, row=row, column=fault.column, limit=f"{self._most:,}", reason=reason)


def brief(value: str) -> str:
    """A value as a reason quotes it."""
    return repr(value if len(value) <= SHOWN_CHARACTERS else value[:SHOWN_CHARACTERS] + "…")


def cut_value(value: Value) -> str | None:
    if not isinstance(value, str | None):
        return _cut_cell(value)
    if value is None or len(value) <= LONGEST_VALUE:
        return value
    return value[:LONGEST_VALUE] + _("… (cut from {count} characters)", count=f"{len(value):,}")


def cut_reason(reason: str) -> str:
    def cut(text: str) -> str:
        is_short = len(text) <= LONGEST_VALUE + _REASON_TAIL
        return text if is_short else f"{text[:LONGEST_VALUE]} … {text[-_REASON_TAIL:]}"

    return edited(reason, cut)


def _cut_cell(cell: pa.Scalar) -> str | None:
    """Only the start of a long value leaves Arrow's memory."""
    # A character takes up to four bytes.
    most = 4 * LONGEST_VALUE
    if not cell.is_valid or (data := cell.as_buffer()).size <= most:
        return cut_value(show(cell))
    start = data[:most].to_pybytes()
    text = f"\\x{start.hex()}" if cell.type == pa.binary() else start.decode(errors="replace")
    return text[:LONGEST_VALUE] + _("… (cut from {count} bytes)", count=f"{data.size:,}")
