"""A run's log, in chunks in the database, so that workers need no shared disk."""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from common.outages import if_reachable
from jobs.parameters.scrubber import public_text
from jobs.raw_json.masks import Scrubber
from runs.models import LogChunk, Run

LONGEST_LINE = 100_000
_LONGEST_SECRET = 20_000
_CHUNK_CHARACTERS = 64_000
_CHUNK_SECONDS = 0.3
_CHUNKS_PER_READ = 16
_TAIL_SHARE = 0.1
_SHORTEST_TAIL = 4_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Text that PostgreSQL accepts: NUL and lone surrogates become a visible mark."""
    return _UNSTORABLE.sub("\ufffd", text)


class LogWriter:
    """Past its cap, a log keeps only the worker's own lines and each subprocess's last ones."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._scrubber: Scrubber | None = None
        self._cap = int(settings.MAX_LOG_MIB * (1 << 20))
        self._lines: list[str] = []
        self._chunks: list[LogChunk] = []
        self._chunked = 0
        self._flushed_at = 0.0
        self._tail: deque[str] = deque()
        self._tail_length = self._left_out = 0
        self.length = 0

    def learn_secrets(self, secrets: Iterable[str]) -> None:
        self._scrubber = self._scrubber or Scrubber(public_text(self._run.spec))
        self._scrubber.learn(secrets)

    def clean(self, text: str) -> str:
        return storable(self._scrubber(text) if self._scrubber else text)

    def write(self, line: str) -> None:
        self._append(self._fit(line))

    def say(self, message: str, level: str = "INFO") -> None:
        """A line of the worker's own, in the engines' layout."""
        stamp = timezone.localtime().strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
        self.write(f"{stamp} [worker] {level:<5} Syncdeck - {message}")
        self.flush()

    def relay(self, line: str) -> None:
        """A line of a subprocess."""
        if self.length < self._cap * (1 - _TAIL_SHARE):
            self.write(line)
            return
        if not self._tail:
            self.say(_("The log is full; the last lines follow when this step ends."), "WARN")
        self._tail.append(self._fit(line))
        self._tail_length += len(self._tail[-1])
        # Half of what is left, so that later tables have room for theirs.
        room = max((self._cap - self.length) // 2, _SHORTEST_TAIL)
        while self._tail_length > room and len(self._tail) > 1:
            self._tail_length -= len(self._tail.popleft())
            self._left_out += 1

    def end_relay(self) -> None:
        if self._left_out:
            self.say(_("%(count)d lines are left out here.") % {"count": self._left_out}, "WARN")
        while self._tail:
            self._append(self._tail.popleft())
        self._tail_length = self._left_out = 0

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed_at >= _CHUNK_SECONDS:
            self.flush()

    def flush(self) -> None:
        with if_reachable():
            self.store()

    def store(self) -> None:
        """What the database does not take stays here for the next time."""
        self._flushed_at = time.monotonic()
        if self._lines:
            place = {"start": self._chunked, "end": self.length}
            self._chunks.append(LogChunk(run=self._run, text="".join(self._lines), **place))
            self._lines, self._chunked = [], self.length
        # A connection may break after the server has taken them.
        LogChunk.objects.bulk_create(self._chunks, batch_size=16, ignore_conflicts=True)
        self._chunks = []

    def _fit(self, line: str) -> str:
        # Cleaned before it is cut, so that no half of a secret is left.
        text = self.clean(line[: LONGEST_LINE + _LONGEST_SECRET])
        if len(line) > LONGEST_LINE:
            note = _("[cut: the line has %(count)d characters]") % {"count": len(line)}
            text = f"{text[:LONGEST_LINE]} {note}"
        return text + "\n"

    def _append(self, text: str) -> None:
        self._lines.append(text)
        self.length += len(text)
        if self.length - self._chunked >= _CHUNK_CHARACTERS:
            self.flush()


def read_log(run: Run, start: int, end: int | None = None) -> str:
    """Some of the log from `start`, up to about a megabyte; empty at its end."""
    chunks = run.log_chunks.filter(end__gt=start).order_by("end")[:_CHUNKS_PER_READ]
    text = "".join(chunk.text[max(start - chunk.start, 0) :] for chunk in chunks)
    return text if end is None else text[: max(end - start, 0)]


def whole_log(run: Run, start: int = 0, end: int | None = None) -> Iterator[str]:
    while text := read_log(run, start, end):
        yield text
        start += len(text)


def log_length(run: Run) -> int:
    return run.log_chunks.order_by("end").values_list("end", flat=True).last() or 0
