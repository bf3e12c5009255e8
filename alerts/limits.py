"""How much a chat service takes in one message, and how an alert is made to fit."""

import html
import json
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

# No line is cut shorter than this, so that a cause still says something.
_SHORTEST_LINE = 80


@dataclass(frozen=True)
class SizeLimit:
    most: int
    measure: Callable[[str], int]

    def fit(self, title: str, body: str) -> str:
        """The body, with its long lines shortened and then, if need be, its last ones left out."""
        lines = body.split("\n")

        def size(text: str) -> int:
            return self.measure(f"{title}\r\n{text}")

        def largest(numbers: range, text: Callable[[int], str]) -> int:
            fitting = bisect_right(numbers, self.most, key=lambda number: size(text(number)))
            return numbers[max(fitting - 1, 0)]

        def abridged(width: int, count: int = len(lines)) -> str:
            kept = [_shortened(line, width) for line in lines[:count]]
            return "\n".join(kept + ["…"] * (count < len(lines)))

        width = largest(range(_SHORTEST_LINE, _SHORTEST_LINE + len(body) + 1), abridged)
        return abridged(width, largest(range(len(lines) + 1), lambda n: abridged(width, n)))


def _shortened(line: str, width: int) -> str:
    is_link = line.startswith(("http://", "https://")) and " " not in line
    return line if is_link or len(line) <= width else f"{line[: width - 1]}…"


# DingTalk and Feishu refuse a request of more than 20,000 bytes, with its JSON and its escapes.
REQUEST_OF_20_KB = SizeLimit(19_800, lambda text: len(json.dumps(text)))
WECOM_TEXT = SizeLimit(2048, lambda text: len(text.encode()))
# Slack asks for no more, and splits or cuts what is longer.
SLACK_TEXT = SizeLimit(4000, lambda text: len(html.escape(text)))
