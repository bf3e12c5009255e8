"""Finding text in a run's log. The database scans the chunks, so only one of them is fetched."""

import re
from typing import Any

from rest_framework import serializers

from runs.models import Run


class LogSearchSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=500, trim_whitespace=False)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**62)
    end = serializers.IntegerField(default=2**62, min_value=0, max_value=2**62)


class FoundLineSerializer(serializers.Serializer[Any]):
    line_start = serializers.IntegerField(allow_null=True)
    line_end = serializers.IntegerField(allow_null=True)


def find_line(run: Run, text: str, offset: int, end: int) -> dict[str, int | None]:
    """The first line between `offset` and `end` that holds the text, in any letter case."""
    # A chunk holds whole lines, so no match lies across two.
    chunks = run.log_chunks.filter(end__gt=offset, start__lt=end, text__icontains=text)
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    while chunk := chunks.order_by("end").first():
        if match := pattern.search(chunk.text, max(offset - chunk.start, 0), end - chunk.start):
            first = chunk.text.rfind("\n", 0, match.start()) + 1
            last = chunk.text.find("\n", match.end()) + 1 or len(chunk.text)
            return {"line_start": chunk.start + first, "line_end": chunk.start + last}
        chunks = chunks.filter(end__gt=chunk.end)
    return {"line_start": None, "line_end": None}
