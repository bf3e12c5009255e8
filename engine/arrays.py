"""Steps on whole Arrow columns of text or bytes, which spare Python an object for each value."""

import binascii
import json
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import show
from engine.messages import compose
from engine.rejects import Fault, brief
from engine.schema import Kind

# The new values, and why the ones at some indexes could not be made. Those are NULL.
Converted = tuple[pa.Array, dict[int, str]]

NULL = pa.scalar(None, pa.string())
# Only values of these kinds can hold a character that a format escapes.
FREE_TEXT = (Kind.TEXT, Kind.JSON, Kind.OTHER)
_JSON_ESCAPES = (
    ("\\", "\\\\"),
    ('"', '\\"'),
    *((chr(n), json.dumps(chr(n))[1:-1]) for n in range(32)),
)
_TAB_SEPARATED_ESCAPES = (("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"), ("\r", "\\r"))


def offsets(values: pa.Array) -> pa.Array:
    """Where each value starts in the array's data buffer, and where the last one ends."""
    buffers = [None, values.buffers()[1]]
    return pa.Array.from_buffers(pa.int32(), len(values) + 1, buffers, offset=values.offset)


def contents(values: pa.Array) -> memoryview:
    """All the values end to end, without a copy."""
    _, bounds, data = values.buffers()
    if not len(values) or data is None:
        return memoryview(b"")
    ends = memoryview(bounds).cast("B")[: 4 * (values.offset + len(values) + 1)].cast("i")
    return memoryview(data).cast("B")[ends[values.offset] : ends[-1]]


def escaped(values: pa.Array, escapes: Sequence[tuple[str, str]]) -> pa.Array:
    """Apply the replacements in order. Most columns need none, which a quick scan shows."""
    data = contents(values).tobytes()
    for old, new in escapes:
        # One byte is found many times faster than two.
        if ord(old[0]) in data and old.encode() in data:
            values = pc.replace_substring(values, old, new)
            data = contents(values).tobytes()
    return values


def tab_separated(columns: Sequence[pa.Array], kinds: Sequence[Kind]) -> pa.Array:
    """Each row as a line of the format that both COPY and LOAD DATA read."""
    fields = [
        escaped(values, _TAB_SEPARATED_ESCAPES) if kind in FREE_TEXT else values
        for values, kind in zip(columns, kinds, strict=True)
    ]
    return joined_lines(fields, "\t", "\\N", "\n")


def json_strings(texts: pa.Array) -> pa.Array:
    return join('"', escaped(texts, _JSON_ESCAPES), '"')


def to_hex(values: pa.Array) -> pa.Array:
    data = binascii.b2a_hex(contents(values))
    return _rebuilt(values, pa.string(), pc.multiply_checked, data)


def from_hex(values: pa.Array) -> pa.Array:
    return _rebuilt(values, pa.binary(), pc.divide, binascii.a2b_hex(contents(values)))


def _rebuilt(
    values: pa.Array, type_: pa.DataType, scale: Callable[..., pa.Array], data: bytes
) -> pa.Array:
    bounds = offsets(values)
    bounds = scale(pc.subtract(bounds, bounds[0]), pa.scalar(2, pa.int32()))
    rebuilt = pa.Array.from_buffers(
        type_, len(values), [None, bounds.buffers()[1], pa.py_buffer(data)]
    )
    return pc.if_else(values.is_valid(), rebuilt, None) if values.null_count else rebuilt


def map_distinct(values: pa.Array, convert: Callable[[Any], Any], type_: pa.DataType) -> pa.Array:
    """Call Python once for each different value."""
    encoded = values.dictionary_encode()
    return pa.array(map(convert, encoded.dictionary.to_pylist()), type_).take(encoded.indices)


def float_text(numbers: pa.Array) -> pa.Array:
    """The shortest text that gives each float back, with the names that `Kind.FLOAT` uses."""
    text = numbers.cast(pa.string())
    if pc.all(pc.is_finite(numbers), min_count=0).as_py():
        return text
    return escaped(text, (("-nan", "nan"), ("nan", "NaN"), ("inf", "Infinity")))


def as_float32_text(values: pa.Array) -> pa.Array:
    """From the text of 32-bit floats that were widened, such as 0.10000000149011612, to 0.1."""
    return float_text(values.cast(pa.float64()).cast(pa.float32()))


def shortest_floats(values: pa.Array, bits: int | None) -> pa.Array:
    """From floats as a server prints them for DataX, with all the digits that keep them whole."""
    if bits == 32:
        return as_float32_text(values)
    is_padded = pc.match_substring(values, "E")
    return rewrite(values, is_padded, lambda padded: float_text(padded.cast(pa.float64())))


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def matches(values: pa.Array, pattern: str) -> pa.Array:
    """Whether each whole value fits an RE2 pattern; NULL for NULL."""
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def mismatches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.invert(matches(values, pattern)).fill_null(False)


def indexes(mask: pa.Array) -> list[int]:
    found: list[int] = pc.indices_nonzero(mask).to_pylist()
    return found


def joined_lines(fields: Sequence[pa.Array], delimiter: str, null: str, end: str) -> pa.Array:
    options = pc.JoinOptions("replace", null)
    # Ending the last field copies far less than ending each whole line would.
    last = pc.binary_join_element_wise(fields[-1], end, "", options=options)
    return pc.binary_join_element_wise(*fields[:-1], last, delimiter, options=options)


def rewrite(values: pa.Array, mask: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change only the values under `mask`, at a cost that follows their number."""
    if not mask.true_count:
        return values
    if mask.true_count == len(values):
        return change(values)
    mask = mask.fill_null(False)
    return pc.replace_with_mask(values, mask, change(values.filter(mask)))


def mend(values: pa.Array, mask: pa.Array, repair: Callable[[Any], Any]) -> Converted:
    """Pass the rare values under `mask` through Python, where a ValueError gives the reason."""
    reasons: dict[int, str] = {}

    def repair_each(odd: pa.Array) -> pa.Array:
        repaired = []
        for index, value in zip(indexes(mask), odd.to_pylist(), strict=True):
            try:
                repaired.append(repair(value))
            except ValueError as error:
                repaired.append(None)
                reasons[index] = compose(t"{quoted(values[index])} {error}")
        return pa.array(repaired, values.type)

    return rewrite(values, mask, repair_each), reasons


def refuse(values: pa.Array, mask: pa.Array, problem: str) -> Converted:
    reasons = {index: compose(t"{quoted(values[index])} {problem}") for index in indexes(mask)}
    return rewrite(values, mask, lambda bad: pa.nulls(len(bad), bad.type)), reasons


def cast(values: pa.Array, target: pa.DataType, problem: str) -> Converted:
    """Arrow fails a whole cast for one value, so the ones to blame are found by halving."""
    try:
        return values.cast(target), {}
    except pa.ArrowInvalid:
        if len(values) == 1:
            return pa.nulls(1, target), {0: compose(t"{quoted(values[0])} {problem}")}
    half = len(values) // 2
    left, reasons = cast(values[:half], target, problem)
    right, later = cast(values[half:], target, problem)
    return pa.concat_arrays([left, right]), reasons | {half + i: why for i, why in later.items()}


def blame(faults: dict[int, Fault], column: str, converted: Converted) -> pa.Array:
    """Note a column's reasons among its batch's faults, and give its values."""
    values, reasons = converted
    for index, reason in reasons.items():
        faults.setdefault(index, Fault(column, reason))
    return values


def quoted(value: pa.Scalar) -> str:
    return brief(show(value) or "")
