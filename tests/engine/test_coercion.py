"""The vectorised shortcuts must never let through what the rule for one value would not."""

from decimal import Decimal

import pyarrow as pa
from hypothesis import given, note, settings
from hypothesis import strategies as st

from engine.coercion import RULES, fit
from engine.coercion.rule import CoercionError, Policy
from engine.connectors.mysql.types import column_type as mysql_type
from engine.connectors.postgresql.types import column_type as postgresql_type
from engine.schema import TEXT, Kind

NUMBERS = st.from_regex(r"-?\d{1,21}(\.\d{0,19})?(e-?\d)?", fullmatch=True, alphabet="-.e0159")
TIMES = st.from_regex(
    r"(0000|2023|2024)-(00|02|12|13)-(00|28|29|31)"
    r"([ T](00|23|24):(00|59):(00|59|60)(\.[05]{1,8})?(\+08|-03:30|Z)?)?",
    fullmatch=True,
)
TARGETS = [
    *(
        mysql_type(name, mariadb=True)
        for name in (
            *("tinyint", "bigint unsigned", "year", "decimal(6,2)", "decimal(2,2)", "float"),
            *("double", "double(8,1)", "date", "datetime(2)", "timestamp", "char(4)", "bit(1)"),
        )
    ),
    *(
        postgresql_type(name, built_in=True, labels=())
        for name in ("numeric", "numeric(3,-1)", "date", "timestamp(0) with time zone")
    ),
]


@settings(max_examples=25)
@given(texts=st.lists(NUMBERS | TIMES | st.text(" 1a", max_size=5), min_size=20, max_size=20))
def test_a_whole_column_fares_as_its_values_would_one_by_one(texts):
    # Drawing the texts takes most of the time, so all targets share them.
    for target in TARGETS:
        note(f"The target is {target}.")
        check(target, texts)


def check(target, texts):
    rule = RULES[target.kind](TEXT, target, Policy())
    values, reasons = fit(pa.array(texts), TEXT, target, Policy())
    for index, (text, value) in enumerate(zip(texts, values.to_pylist(), strict=True)):
        try:
            wanted = rule.convert(text)
        except CoercionError as error:
            assert reasons.get(index) == str(error)
            continue
        assert index not in reasons
        if target.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT) and value is not None:
            assert Decimal(value) == Decimal(wanted)
        else:
            assert value == wanted or rule.convert(value) == wanted
