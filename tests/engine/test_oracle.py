"""What is particular to Oracle, on the server that SYNCDECK_TEST_ORACLE names."""

import pytest

from engine.plans import Mode
from tests.support import jobs
from tests.support.systems import copy, rows_of

VALUES = [
    ("number", "1 / 3", "-1e-100"),
    ("number(38)", "1e38 - 1", "0"),
    ("number(5,-2)", "1234500", "-100"),
    ("binary_double", "0.1d", "binary_double_infinity"),
    ("binary_float", "0.1f", "3.4e38f"),
    ("date", "timestamp '2024-01-31 10:20:30'", "date '9999-12-31'"),
    ("timestamp(9)", "timestamp '2024-01-31 10:00:00.123456789'", "date '0001-01-01'"),
    ("timestamp with time zone", "timestamp '2024-01-31 10:00:00.5 -05:30'", "systimestamp"),
    ("timestamp with local time zone", "timestamp '2024-07-01 10:00:00 +08:00'", "systimestamp"),
    ("interval day to second", "interval '1 2:3:4.5' day to second", "interval '-1' second"),
    ("char(4)", "'a'", "' '"),
    ("nvarchar2(9)", "unistr('\\540d')", "n'it''s'"),
    ("clob", "to_clob(rpad('a', 4000, 'b')) || rpad('c', 4000, 'd')", "'short'"),
    ("blob", "hextoraw('00ff')", "hextoraw('00')"),
    ("binary_double", "binary_double_max_normal", "-binary_double_min_subnormal"),
    ("binary_double", "0d", "-binary_double_infinity"),
]


def test_every_type_goes_into_a_new_table(oracle, on_engine):
    columns = ", ".join(f"c{index} {case[0]}" for index, case in enumerate(VALUES))
    oracle.execute(
        f"create table src (id int primary key, {columns})",
        *(f"insert into src values ({n}, {', '.join(v[n] for v in VALUES)})" for n in (1, 2)),
        "insert into src (id) values (3)",
    )
    # These would change the text of numbers and times, if the connector relied on it.
    odd = ("alter session set nls_numeric_characters = ',.' nls_date_format = 'DD/MM/RR'",)
    sessions = {"read": {"session_sql": odd}, "write": {"session_sql": odd}}
    copy(oracle, "src", oracle, "clone", datax_home=on_engine, **sessions).succeeded()
    exact = "id, dump(c0), dump(c1), dump(c6), to_char(c7, 'HH24:MI:SS.FF TZH:TZM')"
    for columns in ("*", exact):
        assert rows_of(oracle, "clone", columns) == rows_of(oracle, "src", columns)


@pytest.mark.parametrize("accepted", [False, True])
def test_an_empty_text_becomes_null_only_by_choice(oracle, postgresql, accepted):
    oracle.execute("create table dst (id int, v varchar2(9))")
    reader = jobs.reader(postgresql, query="values (1, ''), (2, 'a')")
    writer = jobs.writer(oracle, "dst", **({"emptyAsNull": True} if accepted else {}))
    jobs.run(jobs.job(reader, writer, errors=1)).succeeded()
    assert rows_of(oracle, "dst") == [(1, None)] * accepted + [(2, "a")]


def test_a_procedure_cannot_commit_half_a_load(oracle, postgresql):
    oracle.execute(
        "create table dst (id int)",
        "insert into dst values (1)",
        "create procedure tidy is begin commit; end;",
    )
    read, write = {"query": "select 2 id"}, {"mode": Mode.REPLACE, "post_sql": ("call tidy()",)}
    assert "ORA-00034" in copy(postgresql, "", oracle, "dst", read=read, write=write).cause
    assert rows_of(oracle, "dst") == [(1,)]
