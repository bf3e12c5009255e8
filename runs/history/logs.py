"""A run's log, in chunks in the database, so that workers need no shared disk."""

import re
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from common.message_field import SEPARATOR
from common.outages import if_reachable
from engine.messages import Message, compose, edited, to_json
from engine.messages import gettext as _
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
_UNSTORABLE = re.compile(f"[\0{SEPARATOR}\ud800-\udfff]")


def storable(text: str) -> str:
    """Text that any column accepts: NUL, lone surrogates and the like become a visible mark."""
    return edited(text, partial(_UNSTORABLE.sub, "\ufffd"))


class LogWriter:
    """Past its cap, a log keeps only the worker's own lines and each subprocess's last ones."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._scrubber: Scrubber | None = None
        self._cap = int(settings.MAX_LOG_MIB * (1 << 20))
        self._lines: list[str] = []
        self._messages: list[Any] = []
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
        return storable(edited(text, self._scrubber) if self._scrubber else text)

    def write(self, line: str) -> None:
        self._append(self._fit(line))

    def say(self, message: str, level: str = "INFO") -> None:
        """A line of the worker's own, in the engines' layout."""
        stamp = timezone.localtime().strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
        self.write(compose(t"{stamp} [worker] {level.ljust(5)} Syncdeck - {message}"))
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
            place = {"start": self._chunked, "end": self.length, "messages": self._messages or None}
            self._chunks.append(LogChunk(run=self._run, text="".join(self._lines), **place))
            self._lines, self._messages, self._chunked = [], [], self.length
        # A connection may break after the server has taken them.
        LogChunk.objects.bulk_create(self._chunks, batch_size=16, ignore_conflicts=True)
        self._chunks = []

    def _fit(self, line: str) -> str:
        if len(line) <= LONGEST_LINE:
            return self.clean(line)
        # Cleaned before it is cut, so that no half of a secret is left.
        text = self.clean(line[: LONGEST_LINE + _LONGEST_SECRET])[:LONGEST_LINE]
        return f"{text} " + _("[cut after %(count)d characters]") % {"count": LONGEST_LINE}

    def _append(self, text: str) -> None:
        if isinstance(text, Message):
            self._messages.append([self.length, len(text), to_json(text)])
        self._lines.append(text + "\n")
        self.length += len(text) + 1
        if self.length - self._chunked >= _CHUNK_CHARACTERS:
            self.flush()


def read_log(run: Run, start: int, end: int | None = None) -> tuple[str, int]:
    """Up to about a megabyte from `start`, in the reader's language, and where to go on from."""
    end = sys.maxsize if end is None else end
    chunks = run.log_chunks.filter(end__gt=start, start__lt=end).order_by("end")[:_CHUNKS_PER_READ]
    pieces = [piece for chunk in chunks for piece in chunk.pieces(start, end)]
    return "".join(text for _start, _end, text in pieces), max(
        start, *(each[1] for each in pieces), 0
    )


def whole_log(run: Run, start: int = 0, end: int | None = None) -> Iterator[str]:
    while (read := read_log(run, start, end))[0]:
        text, start = read
        yield text


def log_length(run: Run) -> int:
    return run.log_chunks.order_by("end").values_list("end", flat=True).last() or 0
