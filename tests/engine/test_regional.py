"""Numbers as a region spells them."""

from dataclasses import replace

import pyarrow as pa

from engine.fitting.regional import respell
from engine.schema import TEXT, Kind


def test_a_number_groups_its_digits_with_one_sign():
    values = pa.array(["1.234.567", "1 234 567,5", "1.234 567"])
    plain, reasons = respell(values, replace(TEXT, decimal_mark=","), Kind.DECIMAL)
    assert (plain.to_pylist(), list(reasons)) == (["1234567", "1234567.5", None], [2])
