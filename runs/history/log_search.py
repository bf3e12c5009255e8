"""Finding text in a run's log. The database scans the chunks, so few of them are fetched."""

import re
from typing import Any

from django.db.models import Q
from rest_framework import serializers

from common.filters import containing
from engine.messages import Message
from runs.models import Run

_CHUNKS_AT_ONCE = 4


class LogSearchSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=500, trim_whitespace=False)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**62)
    end = serializers.IntegerField(default=2**62, min_value=0, max_value=2**62)


class FoundLineSerializer(serializers.Serializer[Any]):
    line_start = serializers.IntegerField(allow_null=True)
    line_end = serializers.IntegerField(allow_null=True)


def find_line(run: Run, text: str, offset: int, end: int) -> dict[str, int | None]:
    """The first line between `offset` and `end` that holds the text, in any letter case."""
    # A chunk holds whole lines, so no match lies across two. Messages may read otherwise here.
    likely = containing("text", text) | Q(messages__isnull=False)
    chunks = run.log_chunks.filter(likely, end__gt=offset, start__lt=end).order_by("end")
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    for chunk in chunks.iterator(_CHUNKS_AT_ONCE):
        for start, stop, piece in chunk.pieces(offset, end):
            if not (match := pattern.search(piece)):
                continue
            if isinstance(piece, Message):
                return {"line_start": start, "line_end": stop + 1}
            at = start - chunk.start
            first = chunk.text.rfind("\n", 0, at + match.start()) + 1
            last = chunk.text.find("\n", at + match.end()) + 1 or len(chunk.text)
            return {"line_start": chunk.start + first, "line_end": chunk.start + last}
    return {"line_start": None, "line_end": None}
