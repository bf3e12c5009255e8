"""The transformers that change text. Positions count characters from 0."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Converted, join, refuse
from engine.datax.phone_mask import FIRST, HIDDEN, LAST
from engine.messages import gettext as _


def substring(values: pa.Array, start: int, length: int) -> Converted:
    values, reasons = _reaching(values, start, "dx_substr")
    return pc.utf8_slice_codeunits(values, start, start + length), reasons


def replace(values: pa.Array, start: int, length: int, text: str) -> Converted:
    values, reasons = _reaching(values, start, "dx_replace")
    return pc.utf8_replace_slice(values, start, start + length, text), reasons


def mask_phone(values: pa.Array) -> Converted:
    # A CHAR column's padding would make a short value pass for a long one.
    values = pc.utf8_trim(values, " ")
    lengths = pc.utf8_length(values)
    shown = pc.min_element_wise(pc.max_element_wise(pc.subtract(lengths, HIDDEN), 0), FIRST + LAST)
    masked = pc.binary_repeat("*", lengths)
    for count in filter(None, shown.unique().to_pylist()):
        last = min(count, LAST)
        middle = pc.binary_repeat("*", pc.max_element_wise(pc.subtract(lengths, count), 0))
        start = pc.utf8_slice_codeunits(values, 0, count - last)
        whole = join(start, middle, pc.utf8_slice_codeunits(values, -last))
        masked = pc.if_else(pc.equal(shown, count), whole, masked)
    return masked, {}


def pad(values: pa.Array, side: str, length: int, padding: str) -> Converted:
    values = pc.utf8_slice_codeunits(values.fill_null(""), 0, length)
    missing = pc.subtract(length, pc.utf8_length(values)).dictionary_encode()
    longest = padding * (length // len(padding) + 1)
    fills = [longest[:count] for count in missing.dictionary.to_pylist()]
    filling = pa.array(fills, pa.string()).take(missing.indices)
    return (join(filling, values) if side == "l" else join(values, filling)), {}


def digest(values: pa.Array, algorithm: str, case: str) -> Converted:
    # Arrow has no kernel for these hashes.
    function = getattr(hashlib, algorithm)
    raw = values.cast(pa.binary()).fill_null(b"").to_pylist()
    digests = pa.array([function(value).hexdigest() for value in raw], pa.string())
    return (pc.ascii_upper(digests) if case == "toUpperCase" else digests), {}


def _reaching(values: pa.Array, start: int, name: str) -> Converted:
    if not start:
        return values, {}
    short = pc.less(pc.utf8_length(values), start)
    return refuse(
        values,
        short,
        _("ends before position {start}, where {name} starts", start=start, name=name),
    )
