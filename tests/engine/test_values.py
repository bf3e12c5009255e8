"""Exact or loud, type by type: the value arrives as it was, or its row is rejected by column."""

from itertools import product

import pytest

from tests.support.systems import copy, rows_of

MYSQLS = ("mariadb", "mysql")

# A type, and values at its edges.
MYSQL_TYPES = {
    "tinyint": ["-128", "127"],
    "tinyint(1)": ["0", "1", "5"],
    "mediumint unsigned": ["16777215"],
    "bigint": ["-9223372036854775808"],
    "bigint unsigned": ["18446744073709551615", "0"],
    "decimal(65,30)": ["-" + "9" * 35 + "." + "9" * 30, "0." + "0" * 29 + "1"],
    "float": ["0.1", "16777216", "1.2345678", "3.4028234e38", "7.038531e-26"],
    "double": ["0.1e0 + 0.2e0", "1.7976931348623157e308", "5e-324"],
    "bit(1)": ["b'1'", "b'0'"],
    "bit(64)": ["0xFFFFFFFFFFFFFFFF", "b'101'"],
    "year": ["0", "1901", "2155"],
    "date": ["'1582-10-10'", "'0001-01-01'", "'9999-12-31'"],
    "time(6)": ["'-838:59:59'", "'24:00:00'", "'10:00:00.123456'", "'-00:00:00.5'"],
    "datetime(6)": ["'2024-03-10 02:30:00.123456'", "'9999-12-31 23:59:59.999999'"],
    "timestamp(6) null": ["'1970-01-02 00:00:01'", "'2037-07-01 10:00:00.123456'"],
    "char(5)": ["' a'", "''"],
    "varchar(9)": ["'a  '", "'😀名字'", r"'\\N\t\n\r\\'"],
    "longtext": ["repeat('é', 200)", "repeat('x', 70000)"],
    "binary(3)": ["0x000100"],
    "blob": ["0x00FF5C0A", "''"],
    "enum('2','1','it''s')": ["'1'", "'it''s'"],
    "set('a','b')": ["'a,b'", "''"],
    "json": ["""'{"a": [1, 2.5, null], "b": "é"}'"""],
    "point": ["ST_GeomFromText('POINT(1 2)')"],
}
POSTGRESQL_TYPES = {
    "boolean": ["true", "false"],
    "numeric": ["1.5", "-12345678901234567890.123456789"],
    "real": ["0.1", "3.4028235e38"],
    "money": ["'1234.50'", "'-0.01'"],
    "char(5)": ["'a'"],
    "name": ["'pg_class'"],
    "bit(5)": ["B'00101'"],
    "varbit": ["B'001'", "B''"],
    "time": ["'24:00'", "'10:00:00.123456'"],
    "timetz": ["'10:00+05:30'"],
    "timestamptz": ["'2024-10-27 00:30+00'", "'2024-10-27 01:30+00'", "'2024-11-03 06:30+00'"],
    "interval": ["'1 year -2 days 03:04:05.678'"],
    "uuid": ["'123e4567-e89b-12d3-a456-426614174000'"],
    "jsonb": ["""'{"a": [1, "\\\\n"], "b": null}'"""],
    "text[]": ["""array['a,b', null, '', '"', E'\\\\\\t']""", "'{}'"],
    "int[]": ["'{{1,2},{3,4}}'"],
    "numeric(5,2)[]": ["'{1.25}'"],
    "inet": ["'10.0.0.1'", "'::1/64'"],
    "macaddr": ["'08:00:2b:01:02:03'"],
    "int4range": ["'[1,5)'", "'empty'"],
    "point": ["'(0.1,2)'"],
    "tsvector": ["'a:1 b'"],
    "xml": ["'<a>&amp;</a>'"],
    "mood": ["'so so'"],
    "price": ["9.99"],
}
ONLY_IN_POSTGRESQL = {
    "double precision": ["'NaN'", "'-Infinity'", "'-0'"],
    "numeric": ["'NaN'", "1e200"],
    "date": ["'infinity'", "'0044-03-15 BC'", "'12345-01-01'"],
    "timestamptz": ["'-infinity'", "'1800-01-01 00:00+00'"],
    "json": ["""'{"a": 1,  "a": 2}'"""],
}
ONLY_IN_MYSQL = {
    "date": ["'0000-00-00'", "'2024-00-15'", "'2023-02-30'"],
    "datetime": ["'0000-00-00 00:00:00'"],
    "timestamp null": ["'0000-00-00 00:00:00'"],
    "varchar(3)": [r"'a\0b'"],
}


def make_zoo(database, types):
    """A column for each type, and a row of NULLs after the values."""
    columns = ", ".join(f"c{index} {type_}" for index, type_ in enumerate(types))
    rows = ", ".join(
        f"({n}, {', '.join([*values, *['null'] * 9][n] for values in types.values())})"
        for n in range(max(map(len, types.values())) + 1)
    )
    setup = {
        "mysql": ["set sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'"],
        "postgresql": ["create type mood as enum ('so so')", "create domain price as numeric(4,2)"],
    }
    database.execute(
        *setup[database.kind],
        f"create table zoo (id int primary key, {columns})",
        f"create table back (id int primary key, {columns})",
        f"insert into zoo values {rows}",
    )


def contents(database, table, types):
    exact = "c{}::text" if database.kind == "postgresql" else "hex(concat(c{}))"
    columns = [
        f"c{index} * 1e0" if type_ == "float" else exact.format(index)
        for index, type_ in enumerate(types)
    ]
    return rows_of(database, table, ", ".join(["id", *columns]))


@pytest.mark.parametrize(
    ("home", "away", "types"),
    [
        *((a, b, MYSQL_TYPES) for a, b in product(MYSQLS, (*MYSQLS, "postgresql", "sqlite"))),
        *(("postgresql", b, POSTGRESQL_TYPES) for b in ("postgresql", *MYSQLS, "sqlite")),
        *((a, b, ONLY_IN_MYSQL) for a, b in product(MYSQLS, MYSQLS)),
        ("postgresql", "postgresql", ONLY_IN_POSTGRESQL),
    ],
)
def test_every_type_goes_into_a_new_table_and_back(system, home, away, types):
    home, away = system(home), system(away)
    make_zoo(home, types)
    copy(home, "zoo", away, "away").succeeded()
    copy(away, "away", home, "back").succeeded()
    found, wanted = contents(home, "back", types), contents(home, "zoo", types)
    if away.kind == "mysql" and types is POSTGRESQL_TYPES:
        # A numeric without limits comes back from DECIMAL(65,30) with its trailing zeros.
        found = [(*row[:2], row[2] and row[2].rstrip("0"), *row[3:]) for row in found]
    assert found == wanted


@pytest.mark.parametrize(
    ("home", "away", "types"),
    [
        ("mariadb", "postgresql", MYSQL_TYPES),
        ("mariadb", "mariadb", ONLY_IN_MYSQL),
        ("postgresql", "postgresql", POSTGRESQL_TYPES),
        ("postgresql", "postgresql", ONLY_IN_POSTGRESQL),
    ],
)
def test_datax_alters_nothing_by_way_of_staging(system, datax_home, home, away, types):
    home, away = system(home), system(away)
    make_zoo(home, types)
    copy(home, "zoo", away, "away", datax_home=datax_home).succeeded()
    copy(away, "away", home, "back", datax_home=datax_home).succeeded()
    assert contents(home, "back", types) == contents(home, "zoo", types)


# The target's type, the source's text, and what is stored or else a word of the reason.
ANYWHERE = [
    ("smallint", " 12 ", "12"),
    ("smallint", "12.0", "12"),
    ("smallint", "", None),
    ("smallint", "12.5", ValueError("allowRounding")),
    ("smallint", "9" * 30, ValueError("range")),
    ("smallint", "0x10", ValueError("not a number")),
    ("smallint", "1,234", ValueError("1234.5")),
    ("decimal(5,2)", "1.2500", "1.25"),
    ("decimal(5,2)", "1.25e1", "12.5"),
    ("decimal(5,2)", "1.255", ValueError("allowRounding")),
    ("decimal(5,2)", "1000", ValueError("range")),
    ("decimal(5,2)", "1e999999999", ValueError("range")),
    ("double precision", "0.10000000000000001", "0.1"),
    ("double precision", "9007199254740993", ValueError("allowRounding")),
    ("double precision", "1e999", ValueError("range")),
    ("double precision", "1e-999", ValueError("allowRounding")),
    ("date", "2024/1/5", "2024-01-05"),
    ("date", "20240229", "2024-02-29"),
    ("date", "2024-01-05T00:00:00", "2024-01-05"),
    ("date", "2024-01-05 10:00:00", ValueError("allowRounding")),
    ("date", "2023-02-29", ValueError("calendar")),
    ("date", "01/02/2024", ValueError("year first")),
    ("date", "14 Mar 26", ValueError("year first")),
    ("date", "30 Feb 2026", ValueError("calendar")),
    ("time", "9:05", "09:05:00"),
    ("time", "10:61:00", ValueError("time of day")),
]
ON_SERVERS = [
    ("smallint", "32768", ValueError("range")),
    ("varchar(5)", "名字名字名", "名字名字名"),
    ("varchar(5)", "Thirteen long", ValueError("13 characters")),
    ("varchar(5)", "abcde ", ValueError("6 characters")),
    ("time(0)", "10:00:00.5", ValueError("allowRounding")),
    ("json", "{oops", ValueError("")),
]
BY_KIND = {
    "postgresql": [
        ("text", "a\0b", ValueError("NUL")),
        ("real", "0.123456789", ValueError("allowRounding")),
        ("timestamp(3)", "2024-01-01 10:00:00.123456", ValueError("allowRounding")),
        ("timestamp", "2024-01-01T10:00:00Z", ValueError("timeZone")),
        ("date", "0000-00-00", ValueError("zeroDatesAsNull")),
        ("boolean", "YES", "true"),
        ("boolean", "2", ValueError("neither")),
        ("name", "n" * 64, ValueError("cut")),
        ("numeric(5,2)[]", "{1.255}", ValueError("cut or rounded")),
        ("varchar(2)[]", '{"ab "}', ValueError("cut")),
        ("interval(0)", "1.5 seconds", ValueError("rounded")),
        ("money", "1.005", ValueError("rounded")),
        ("jsonb", '{"a": 1, "a": 2}', ValueError("repeats")),
        ("inet", "nowhere", ValueError("inet")),
    ],
    "mysql": [
        ("float", "0.123456789", ValueError("allowRounding")),
        ("double(6,2)", "1.234", ValueError("allowRounding")),
        ("int unsigned", "-1", ValueError("range")),
        ("year", "24", ValueError("range")),
        ("datetime", "2024-01-01 10:00:00.5", ValueError("allowRounding")),
        ("timestamp null", "2024-07-01 10:00:00", "2024-07-01 10:00:00"),
        ("timestamp null", "2999-01-01 00:00:00", ValueError("")),
        ("char(5)", "a ", ValueError("space")),
        ("binary(4)", "ab", ValueError("padded")),
        ("tinytext", "é" * 200, ValueError("")),
        ("varchar(5) charset latin1", "名", ValueError("")),
        ("varchar(5) charset utf8mb3", "😀", ValueError("")),
        ("enum('a','b')", "1", ValueError("not a value")),
        ("enum('a','b')", "A", ValueError("not a value")),
    ],
    "sqlite": [
        ("decimal(30,2)", "12345678901234567890.12", ValueError("allowRounding")),
        ("real", "NaN", ValueError("cannot be stored")),
        ("string", "007", ValueError("TEXT")),
        ("blob", "abc", "abc"),
    ],
}


@pytest.mark.parametrize("name", ["postgresql", "mariadb", "mysql", "sqlite"])
def test_text_is_stored_as_it_was_meant_or_rejected_with_its_column(sqlite, system, name):
    database = system(name)
    cases = ANYWHERE + BY_KIND[database.kind] + (ON_SERVERS if database is not sqlite else [])
    names = [f"c{index}" for index in range(len(cases))]
    with sqlite.connect() as connection:
        connection.execute(f"create table texts (id int, {', '.join(n + ' text' for n in names)})")
        for index, (_, text, _) in enumerate(cases):
            connection.execute(f"insert into texts (id, c{index}) values (?, ?)", (index, text))
    columns = ", ".join(f"{name} {case[0]}" for name, case in zip(names, cases, strict=True))
    database.execute(f"create table typed (id int, {columns})")

    outcome = copy(sqlite, "texts", database, "typed", error_limit=len(cases)).succeeded()

    as_text = "char" if database.kind == "mysql" else "text"
    casts = ", ".join(f"cast({name} as {as_text})" for name in names)
    stored = {row[0]: row[1 + row[0]] for row in rows_of(database, "typed", f"id, {casts}")}
    rejects = {int(reject["record"][0]["rawData"]): reject for reject in outcome.rejects}
    for index, (type_, text, wanted) in enumerate(cases):
        if isinstance(wanted, ValueError):
            assert index not in stored, (type_, text, stored[index])
            assert str(wanted) in rejects[index]["exception"], (type_, text)
            assert rejects[index]["column"] == names[index], rejects[index]["exception"]
        else:
            assert index not in rejects, (type_, rejects[index]["exception"])
            assert stored[index] in (wanted, f"{wanted}0"), (type_, text)


def test_mysql_json_does_not_round_long_numbers(postgresql, mysql):
    postgresql.execute("""create table t as select '{"n": 0.12345678901234567890}'::jsonb doc""")
    assert "allowRounding" in copy(postgresql, "t", mysql, "t").cause


@pytest.mark.parametrize("name", ["mariadb", "sqlite"])
def test_negative_zero_is_not_turned_into_zero(postgresql, system, name):
    postgresql.execute("create table t as select '-0'::float8 n")
    assert "'-0' would be rounded" in copy(postgresql, "t", system(name), "t").cause


def test_a_job_may_opt_in_to_rounding(postgresql, server):
    stamp = "datetime" if server.kind == "mysql" else "timestamp(0)"
    postgresql.execute(
        "create table fine as select 1.255 a, 2.5 b, timestamp '2024-12-31 23:59:59.6' c, 'long' d"
    )
    server.execute(f"create table coarse (a decimal(5,2), b int, c {stamp}, d varchar(4))")
    copy(postgresql, "fine", server, "coarse", write={"allow_rounding": True}).succeeded()
    assert list(map(str, rows_of(server, "coarse")[0])) == [
        "1.26",
        "3",
        "2025-01-01 00:00:00",
        "long",
    ]
    postgresql.execute("update fine set d = 'longer'")
    assert (
        "6 characters"
        in copy(postgresql, "fine", server, "coarse", write={"allow_rounding": True}).cause
    )


@pytest.mark.parametrize("name", MYSQLS)
def test_an_id_of_zero_is_not_renumbered(system, name):
    database = system(name)
    database.execute("create table a as select 0 id", "create table b (id int auto_increment key)")
    copy(database, "a", database, "b").succeeded()
    assert rows_of(database, "b") == [(0,)]


def test_sqlite_keeps_each_values_storage_class(sqlite):
    sqlite.execute(
        "create table a (id integer primary key, loose, n integer, d decimal(9,2))",
        "insert into a values (1, 1, 'abc', 2), (2, '1', 2, 2.5), "
        "(3, 1.5, null, 3), (4, x'31', 3.5, 0.1)",
    )
    copy(sqlite, "a", sqlite, "b").succeeded()
    typed = "*, typeof(loose), typeof(n), typeof(d)"
    assert rows_of(sqlite, "b", typed) == rows_of(sqlite, "a", typed)


def test_a_row_longer_than_one_mysql_packet(mysql, postgresql):
    sizes = [250, 251, 65535, 65536, 0xFFFFFF - 6, 0xFFFFFF - 5, 0x1000000, 5]
    mysql.execute(
        "create table t (id int primary key, body longtext)",
        *(f"insert into t values ({i}, repeat('{i}', {size}))" for i, size in enumerate(sizes)),
    )
    copy(mysql, "t", postgresql, "t").succeeded()
    found = rows_of(postgresql, "t", "id, encode(sha256(body::bytea), 'hex')")
    assert found == rows_of(mysql, "t", "id, sha2(body, 256)")
