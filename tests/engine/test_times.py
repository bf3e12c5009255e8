"""Zero dates, instants and wall times between servers in three zones."""

import pytest

from tests.support import jobs
from tests.support.systems import copy, insert, rows_of


def test_a_zero_date_is_rejected_elsewhere_unless_the_job_converts_it(
    mariadb, postgresql, on_engine
):
    mariadb.execute("create table t (id int, day date)", "insert into t values (1, '0000-00-00')")
    assert "column day" in copy(mariadb, "t", postgresql, "t", datax_home=on_engine).cause
    converting = {"zero_dates_as_null": True}
    copy(mariadb, "t", postgresql, "t", write=converting, datax_home=on_engine).succeeded()
    assert rows_of(postgresql, "t") == [(1, None)]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
def test_instants_keep_their_moment_and_wall_times_their_digits(system, postgresql, name):
    source = system(name)
    # Both are 02:30 in Berlin, on the night that the clocks go back.
    moments = [1729989000, 1729992600]
    source.execute(
        "create table t (at timestamp null, wall datetime)",
        "set time_zone = '+00:00'",
        *(f"insert into t values (from_unixtime({n}), '2024-03-10 02:30:00')" for n in moments),
    )
    copy(source, "t", postgresql, "t").succeeded()
    found = rows_of(postgresql, "t", "extract(epoch from at)::int, wall::text")
    assert found == [(moment, "2024-03-10 02:30:00") for moment in moments]
    if name == "mysql":
        query = {"query": "select at from t"}
        assert "came twice" in copy(source, "", postgresql, "u", read=query).cause
        query["session_sql"] = ("set time_zone = '+00:00'",)
        copy(source, "", postgresql, "u", read=query).succeeded()
        assert rows_of(postgresql, "u", "extract(epoch from at)::int") == [(n,) for n in moments]


def test_the_users_own_sql_keeps_the_servers_time_zone(mariadb):
    mariadb.execute(
        "create table a (at timestamp null)",
        "insert into a values ('2024-01-01 08:00:00')",
        "create table b (at timestamp null, loaded datetime default current_timestamp)",
    )
    reader = jobs.reader(mariadb, "a", where="at = '2024-01-01 08:00:00'")
    jobs.run(jobs.job(reader, jobs.writer(mariadb, "b", column=["at"]))).succeeded()
    found = rows_of(mariadb, "b", "cast(at as char), timestampdiff(hour, loaded, now())")
    assert found == [("2024-01-01 08:00:00", 0)]


def test_an_instant_becomes_the_wall_time_of_the_jobs_zone(postgresql, mariadb):
    postgresql.execute("create table t as select timestamptz '2024-01-01 00:00+00' at")
    mariadb.execute("create table t (at datetime)")
    document = jobs.job(jobs.reader(postgresql, "t"), jobs.writer(mariadb, "t"))
    jobs.run(document).succeeded()
    jobs.run({**document, "common": {"column": {"timeZone": "GMT+8"}}}).succeeded()
    assert [str(at) for (at,) in rows_of(mariadb, "t")] == [
        "2023-12-31 19:00:00",
        "2024-01-01 08:00:00",
    ]


@pytest.mark.parametrize(
    ("name", "type_", "day"),
    [("postgresql", "timestamptz", "2024-03-10"), ("mysql", "timestamp(6) null", "2024-03-31")],
)
def test_a_wall_time_that_summer_time_skips_is_rejected(system, sqlite, name, type_, day):
    target = system(name)
    clocks = ["01:59:59.5", "02:00:00", "02:59:59.999999", "03:00:00", "02:30:00+00"]
    sqlite.execute("create table t (at text)")
    insert(sqlite, "t", [*((f"{day} {clock}",) for clock in clocks), (None,)])
    target.execute(f"create table t (at {type_})")
    outcome = copy(sqlite, "t", target, "t", error_limit=2).succeeded()
    assert [(each["row"], each["column"]) for each in outcome.rejects] == [(2, "at"), (3, "at")]
    assert "clocks skip it" in outcome.rejects[0]["exception"]
    walls = {str(at)[:21] for (at,) in rows_of(target, "t")}
    assert f"{day} 01:59:59.5" in walls
    assert any(wall.startswith(f"{day} 03:00:00") for wall in walls)


def test_a_day_whose_midnight_is_skipped_is_rejected_in_the_jobs_zone(postgresql):
    postgresql.execute("create table t (at timestamptz)")
    days = "values (date 'infinity'), ('0001-01-01'), ('2017-10-14'), ('2017-10-15')"
    reader, zone = jobs.reader(postgresql, query=days), {"timeZone": "America/Sao_Paulo"}
    document = jobs.job(reader, jobs.writer(postgresql, "t"), common={"column": zone})
    assert jobs.run(document).cause.startswith("Row 4 ")


def test_a_wall_time_before_mysqls_first_instant_is_not_taken_for_utc(sqlite, mariadb):
    sqlite.execute("create table t (at text)")
    insert(sqlite, "t", [("1970-01-01 05:00:00",), ("1970-01-01 09:00:00",)])
    mariadb.execute("create table t (at timestamp null)")
    outcome = copy(sqlite, "t", mariadb, "t", error_limit=1).succeeded()
    assert "out of the range" in outcome.rejects[0]["exception"]
    assert rows_of(mariadb, "t", "unix_timestamp(at)") == [(3600,)]
