"""Reading JSON Lines. Every value becomes text, and numbers keep their digits."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from engine.arrays import contents, matches
from engine.batch import BATCH_BYTES, Batch
from engine.connectors.files.formats import Decoder
from engine.connectors.files.source import HEAD_CHARACTERS, LONGEST_ROW, Source
from engine.datax.javatypes import JSON_NUMBER
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects, brief
from engine.schema import TEXT, Column

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_BEFORE_KEY = re.compile(r"\s*[{,]\s*")
_BEFORE_VALUE = re.compile(r"\s*:\s*")
_STRING = r'"(?:[^"\\]|\\[^u]|\\u(?:[^dD]|[dD][0-7]|[dD][89abAB]..\\u[dD][c-fC-F]))*"'
_MEMBER = rf"{_STRING}: ?(?:{_STRING}|{JSON_NUMBER}|true|false|null)"
# One object of plain values, as nearly every program writes it.
_FLAT = rf"\s*\{{\s*{_MEMBER}(?:\s*,\s*{_MEMBER})*\s*\}}\s*"
_SMALLEST_SPLIT = 64


class JsonLines(Decoder):
    def __init__(self, source: Source, *, whole: bool) -> None:
        self.source = source
        self._whole = whole
        with source.text() as stream:
            head = self._lines(stream, 8 * HEAD_CHARACTERS).to_pylist()
        names: dict[str, object] = {}
        for line in head:
            with suppress(ValueError, RecursionError):
                names |= _DECODER.decode(line) if line.lstrip().startswith("{") else {}
        if not names and any(line.strip() for line in head):
            raise SyncError(
                _("{source} is not JSON Lines: each line must be one JSON object.", source=source)
            )
        self.columns = tuple(Column(name, TEXT) for name in names)

    def add_column(self, name: str) -> int:
        """Add a key that the first lines lack, since objects often leave out their NULLs."""
        self.columns = (*self.columns, Column(name, TEXT))
        return len(self.columns) - 1

    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        columns = tuple(self.columns[place] for place in places)
        schema = pa.schema(dict.fromkeys((column.name for column in columns), pa.string()))
        first = 1
        with self.source.text() as stream:
            while len(lines := self._lines(stream, BATCH_BYTES)):
                numbers = pa.arange(first, first + len(lines))
                first += len(lines)
                flat = matches(lines, _FLAT)
                parts = [self._by_arrow(lines.filter(flat), numbers.filter(flat), schema, rejects)]
                if flat.false_count:
                    rest = pc.invert(flat)
                    parts += [
                        self._singly(lines.filter(rest), numbers.filter(rest), schema, rejects)
                    ]
                numbers = pa.concat_arrays([part[1] for part in parts])
                table = pa.concat_tables([part[0] for part in parts])
                values = [table[column.name].combine_chunks() for column in columns]
                if flat.false_count:
                    order = pc.sort_indices(numbers)
                    numbers, values = numbers.take(order), [each.take(order) for each in values]
                yield Batch(columns, tuple(values), numbers, str(self.source))

    def _lines(self, stream: TextIO, size: int) -> pa.Array:
        text = stream.read(size) + (last := stream.readline(LONGEST_ROW))
        if len(last) == LONGEST_ROW:
            raise SyncError(
                _(
                    "{source} has a line of more than {size} MiB.",
                    source=self.source,
                    size=LONGEST_ROW >> 20,
                )
            )
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = pc.split_pattern(pa.array([text]), "\n").flatten()
        return lines[:-1] if text[-1:] in "\n" else lines

    def _by_arrow(
        self, lines: pa.Array, numbers: pa.Array, schema: pa.Schema, rejects: Rejects
    ) -> tuple[pa.Table, pa.Array]:
        if len(lines) < _SMALLEST_SPLIT or not schema:
            return self._singly(lines, numbers, schema, rejects)
        text = _quote_bare_values(lines)
        unknown = "error" if self._whole else "ignore"
        with suppress(pa.ArrowInvalid):
            table = pyarrow.json.read_json(
                pa.py_buffer(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                pyarrow.json.ParseOptions(schema, True, unknown),
            )
            return table, numbers
        # Some line has a key too many or twice. Halving finds it and keeps the rest quick.
        half = len(lines) // 2
        parts = [
            self._by_arrow(lines[part], numbers[part], schema, rejects)
            for part in (slice(half), slice(half, None))
        ]
        return pa.concat_tables([p[0] for p in parts]), pa.concat_arrays([p[1] for p in parts])

    def _singly(
        self, lines: pa.Array, numbers: pa.Array, schema: pa.Schema, rejects: Rejects
    ) -> tuple[pa.Table, pa.Array]:
        rows, kept, known = [], [], set(schema.names)
        for line, number in zip(lines.to_pylist(), numbers.to_pylist(), strict=True):
            if not line.strip():
                continue
            row = _members(line)
            if isinstance(row, dict) and self._whole and (extra := row.keys() - known):
                row = Fault(min(extra), _("the file's first lines lack this key; list the columns"))
            if isinstance(row, Fault):
                rejects.add([line], number, str(self.source), row, "reader")
            else:
                rows.append(row)
                kept.append(number)
        return pa.Table.from_pylist(rows, schema), pa.array(kept, pa.int64())


def _quote_bare_values(lines: pa.Array) -> memoryview:
    """Arrow would read numbers as doubles, so they and the booleans are made strings first.

    What looks like such a value inside a string breaks that string, so Arrow refuses the line.
    """
    return contents(pc.replace_substring_regex(lines, r'": ?([-0-9tf][-+.\w]*)', r'":"\1"'))


def _members(line: str) -> dict[str, str | None] | Fault:
    """An object's values as text. Lists and objects among them stay as they are written."""
    members: dict[str, str | None] = {}
    try:
        if not isinstance(whole := _DECODER.decode(line), dict):
            return Fault("", _("the line is no JSON object"))
        end = 0
        while whole and (key_at := _BEFORE_KEY.match(line, end)):
            key, end = _DECODER.raw_decode(line, key_at.end())
            value_at = _BEFORE_VALUE.match(line, end)
            assert value_at
            value, end = _DECODER.raw_decode(line, value_at.end())
            if key in members:
                return Fault(key, _("the line has the key {key} twice", key=brief(key)))
            members[key] = (
                value if value is None or isinstance(value, str) else line[value_at.end() : end]
            )
            (members[key] or "").encode()
    except json.JSONDecodeError as error:
        return Fault("", _("the line is not valid JSON at character {pos}", pos=error.pos + 1))
    except UnicodeEncodeError:
        return Fault(key, _("the text holds half of a surrogate pair"))
    except RecursionError:
        return Fault("", _("the line's values are nested too deeply"))
    return members
