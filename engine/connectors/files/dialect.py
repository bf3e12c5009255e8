"""How a delimited file is spelt, and where its records end.

Arrow's parser reads broken quoting as best it can, which would merge or alter rows in silence.
So it is given only stretches of text that are known to be whole, well-formed records.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TextIO

import pyarrow as pa

from engine.arrays import matches
from engine.connectors.files.source import LONGEST_ROW
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import brief

ANY_LINE_END = r"\r\n|\n|\r"
Fields = list[str | None]

# JavaCSV's properties, which DataX's csvReaderConfig and csvWriterConfig set.
CSV_KEYS = ("delimiter", "recordDelimiter", "useTextQualifier", "textQualifier", "escapeMode")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = dict(zip("nrtbfeva", "\n\r\t\b\f\x1b\v\a", strict=True))


class Piece(NamedTuple):
    """Whole records, or else one `broken` line."""

    text: str
    line: int
    lines: int
    broken: bool


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    # Empty for no quoting at all.
    quote: str = '"'
    # A backslash escapes, in place of doubled quotes.
    backslash: bool = False
    # Empty for any of CRLF, LF and CR.
    line_end: str = ""
    # The unquoted text that means NULL.
    null: str = ""
    trim: bool = False
    comment: str = ""

    @classmethod
    def of(cls, options: Options, config: Options) -> Self:
        delimiter = config.text("delimiter") or options.text("fieldDelimiter") or ","
        quote = config.text("textQualifier") or '"'
        if len(quote) != 1:
            raise config.error("textQualifier", _("must be one character"))
        quote = quote if config.flag("useTextQualifier", True) else ""
        line_end = config.text("recordDelimiter") or options.text("lineDelimiter")
        if any(mark and mark in delimiter for mark in (quote, line_end, "\r", "\n")):
            raise options.error("fieldDelimiter", _("must hold neither a quote nor a line end"))
        null = options.text("nullFormat")
        if any(mark and mark in null for mark in (delimiter, line_end, quote, "\r", "\n")):
            raise options.error("nullFormat", _("must hold no delimiter, quote or line end"))
        return cls(
            delimiter=delimiter,
            quote=quote,
            backslash=config.choice("escapeMode", ("1", "2"), "1") == "2",
            line_end=line_end,
            null=null,
            trim=config.flag("trimWhitespace"),
            comment=(config.text("comment") or "#") if config.flag("useComments") else "",
        )

    @property
    def suits_arrow(self) -> bool:
        marks = self.delimiter + self.quote
        rare = self.backslash or self.line_end or self.trim or self.comment or "\0" in marks
        return len(self.delimiter) == 1 and marks.isascii() and not rare

    @property
    def blanks(self) -> str:
        """What is trimmed from the ends of a field."""
        return "".join(set(" \t") - set(self.delimiter)) if self.trim else ""

    def is_bare(self, text: str) -> bool:
        """Whether splitting is all that the text needs."""
        marks = (self.quote, self.comment, "\\" if self.backslash else "")
        return not any(mark and mark in text for mark in marks)

    def count_lines(self, text: str) -> int:
        if self.line_end:
            return text.count(self.line_end)
        return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)

    def pieces(self, stream: TextIO, size: int, line: int, name: str) -> Iterator[Piece]:
        """The stream's text in order, about `size` characters at a time."""
        text, more = "", True
        while more:
            block = stream.read(max(size, len(text)))
            text, more = text + block, bool(block)
            if text and not more and not text.endswith(self.line_end or ("\n", "\r")):
                text += self.line_end or "\n"
            start, end = 0, self._last_line_end(text) if more else len(text)
            while start < end:
                stop = self._end_of_records(text, start, end)
                if broken := stop == start:
                    if more and self._grammar["unfinished"].fullmatch(text, start, end):
                        break
                    line_end = self._grammar["line_end"].search(text, start)
                    stop = line_end.end() if line_end else end
                piece = text[start:stop]
                yield Piece(piece, line, lines := self.count_lines(piece), broken)
                start, line = stop, line + lines
            text = text[start:]
            if len(text) > LONGEST_ROW:
                raise SyncError(
                    _(
                        "Line {line} of {name} starts a row of more than {size} MiB: look there "
                        "for a quote that is never closed.",
                        line=f"{line:,}",
                        name=name,
                        size=LONGEST_ROW >> 20,
                    )
                )

    def records(self, text: str) -> Iterator[tuple[Fields, str]]:
        """The fields and the text of each well-formed record. A blank line has no fields."""
        start = 0
        while start < len(text):
            fields: Fields = []
            ended = self._grammar["empty"].match(text, start)
            stop = ended.end() if ended else start
            while not ended:
                found = self._grammar["field"].match(text, stop)
                assert found
                fields.append(self._value(found["quoted"], found["plain"]))
                stop, ended = found.end(), found if found["last"] else None
            yield fields, text[start:stop]
            start = stop

    def _value(self, quoted: str | None, plain: str) -> str | None:
        if quoted is not None:
            return (
                unescape(quoted) if self.backslash else quoted.replace(self.quote * 2, self.quote)
            )
        plain = plain.strip(self.blanks)
        if plain == self.null:
            return None
        return unescape(plain) if self.backslash and not self.quote else plain

    def _last_line_end(self, text: str) -> int:
        if self.line_end:
            return len(text) - len(text.rpartition(self.line_end)[2])
        # A CR at the very end may be half of a CRLF.
        return text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1

    def _end_of_records(self, text: str, start: int, end: int) -> int:
        if not start:
            if self.is_bare(text):
                return end
            if self.suits_arrow and (likely := self._end_by_pairs(text, end)):
                return likely
        found = self._grammar["records"].match(text, start, end)
        assert found
        return found.end()

    def _end_by_pairs(self, text: str, end: int) -> int:
        """The last line end outside paired quotes, if all before it is well-formed; else 0."""
        odd = text.count(self.quote, 0, end) % 2
        while odd:
            before = text.rfind("\n", 0, text.rfind(self.quote, 0, end)) + 1
            odd, end = odd ^ text.count(self.quote, before, end) % 2, before
        quote, delimiter = (rf"\x{ord(mark):02x}" for mark in (self.quote, self.delimiter))
        plain = rf"[^{quote}{delimiter}\r\n][^{delimiter}\r\n]*"
        field = rf"(?:(?:{quote}[^{quote}]*{quote})+|{plain})?"
        # RE2 checks several times as fast as Python does, and lets other threads run.
        block = pa.array([text[:end].encode()], pa.binary())
        return end if matches(block, rf"(?:{field}[{delimiter}\r\n])*").true_count else 0

    @cached_property
    def _grammar(self) -> dict[str, re.Pattern[str]]:
        quote, delimiter = re.escape(self.quote) or "(?!)", re.escape(self.delimiter)
        end = re.escape(self.line_end) or ANY_LINE_END
        blanks = f"[{self.blanks}]*+" if self.blanks else ""
        escapes = r"\\" if self.backslash else ""
        escaped_quote = r"\\." if self.backslash else quote * 2
        inside = rf"(?:[^{quote}{escapes}]++|{escaped_quote})*+"
        # Runs of harmless characters are taken whole, which is much the quickest.
        starts = re.escape(self.delimiter[0] + (self.line_end[:1] or "\r\n"))
        escaped = r"\\.|" if self.backslash and not self.quote else ""
        plain = rf"(?!{blanks}{quote})(?:{escaped}[^{starts}{escapes}]++|(?!{delimiter}|{end}).)*+"
        opening, closing = blanks + quote, quote + blanks
        comment = f"(?:{re.escape(self.comment)}(?:(?!{end}).)*+)?" if self.comment else ""
        field = f"(?>{opening}{inside}{closing}|{plain})"
        patterns = {
            "line_end": end,
            "empty": f"{comment}(?:{end})",
            "field": f"(?:{opening}(?P<quoted>{inside}){closing}|(?P<plain>{plain}))"
            f"(?:{delimiter}|(?P<last>{end}))",
            "records": f"(?:{comment}(?:{end})|{field}(?:{delimiter}{field})*+(?:{end}))*+",
            "unfinished": f"(?:{field}{delimiter})*+{opening}{inside}",
        }
        return {name: re.compile(text, re.DOTALL) for name, text in patterns.items()}


def unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else _CONTROLS.get(escape[3], escape[3])

    try:
        # Java writes a character beyond U+FFFF as two escapes.
        return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise SyncError(
            _("{text} has the escape of half of a surrogate pair.", text=brief(text))
        ) from None
