"""A table that Syncdeck creates holds its source's rows, within the limits of its own server."""

import pytest

from engine.plans import DELETED_AT, Deletes, MirrorPlan, Mode, Origin, Selected
from engine.schema import Kind
from engine.target_tables import new_table
from tests.support.systems import connector, copy, insert, plan_for, rows_of

MYSQLS = ("mariadb", "mysql", "mysql_5_7")
# Longitude first. It is no latitude, so a point whose axes were swapped would be refused.
SHAPES = [
    (1, "POINT(121.5 31.25)", 4326),
    (2, "POLYGON((0 0,4 0,4 4,0 0))", 0),
    (3, "GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4))", 3857),
    (4, None, None),
]


@pytest.mark.parametrize("name", MYSQLS)
@pytest.mark.parametrize(("count", "length"), [(100, 60), (250, 63), (300, 10)])
def test_many_short_texts_fit_a_page_of_innodb(system, postgresql, name, count, length):
    columns = ", ".join(f"c{number} varchar({length})" for number in range(count))
    postgresql.execute(f"create table wide (id int primary key, {columns})")
    # No row format takes every row of more than 196 texts.
    row = (1, *["😀" * length if count < 196 else "a few"] * count)
    insert(postgresql, "wide", [row])
    target = system(name)
    copy(postgresql, "wide", target, "wide").succeeded()
    assert rows_of(target, "wide") == [row]


@pytest.fixture
def postgis(postgresql):
    if not postgresql.execute("select 1 from pg_available_extensions where name = 'postgis'"):
        pytest.skip("PostGIS is not installed")
    # As on Supabase, it lies in a schema that is not on the path.
    postgresql.execute("create schema gis", "create extension postgis schema gis")
    return postgresql


@pytest.mark.parametrize("name", MYSQLS)
def test_a_geometry_keeps_its_place_and_its_srid(system, postgis, name):
    home = system(name)
    # Only MySQL 8 and later read a latitude first.
    axes = ", 'axis-order=long-lat'" * (name == "mysql")
    home.execute("create table places (id int primary key, shape geometry)")
    for id_, text, srid in SHAPES:
        shape = f"ST_GeomFromText('{text}', {srid}{axes})" if text else "null"
        home.execute(f"insert into places values ({id_}, {shape})")
    copy(home, "places", postgis, "places").succeeded()
    copy(postgis, "places", postgis, "again").succeeded()
    assert rows_of(postgis, "again", "id, gis.ST_AsText(shape), gis.ST_SRID(shape)") == SHAPES
    copy(postgis, "again", home, "back").succeeded()
    exact = "id, hex(shape), ST_SRID(shape)"
    assert rows_of(home, "back", exact) == rows_of(home, "places", exact)


def test_a_geometry_that_does_not_fit_is_rejected(mysql, postgis, on_engine):
    mysql.execute(
        "create table places (id int primary key, shape geometry)",
        "insert into places values (1, ST_SRID(point(1, 2), 4326))",
        "insert into places values (2, ST_SRID(point(1, 2), 3857))",
    )
    postgis.execute("create table points (id int, shape gis.geometry(Point, 4326))")
    copy(mysql, "places", postgis, "points", error_limit=1, datax_home=on_engine).succeeded()
    assert rows_of(postgis, "points", "id, gis.ST_AsEWKT(shape)") == [(1, "SRID=4326;POINT(1 2)")]

    postgis.execute(
        "create table shapes (id int, shape gis.geometry)",
        "insert into shapes values (3, 'POINT Z(1 2 3)'), (4, 'POINT(1 2)')",
        "create table texts (id, shape) as values (5, 'nowhere'), (6, 'POINT(1 2)')",
    )
    for table, target, destination in (("shapes", mysql, "places"), ("texts", postgis, "points")):
        outcome = copy(postgis, table, target, destination, error_limit=1).succeeded()
        assert [each["row"] for each in outcome.rejects] == [1]
    assert rows_of(mysql, "places", "id") == [(1,), (2,), (4,)]
    assert rows_of(postgis, "points", "id") == [(1,), (6,)]


def created(source, target, **options):
    plan = plan_for(source, "people", "copied", **options)
    with connector(source) as reader, connector(target) as writer:
        writer.create_table(new_table(reader, plan))
        return writer.describe(plan.write.table)


@pytest.mark.parametrize(("key", "primary"), [((), ("id",)), (("mail",), ("mail",))])
def test_a_mirror_that_flags_deletes_keeps_only_its_own_key(sqlite, postgresql, key, primary):
    sqlite.execute("create table people (id integer primary key, mail text not null unique)")
    mirror = MirrorPlan(deletes=Deletes.FLAG)
    table = created(sqlite, postgresql, write={"mode": Mode.MIRROR, "key": key, "mirror": mirror})
    assert table.keys == (primary,)
    flag = table.column(DELETED_AT)
    assert (flag.type.kind, flag.nullable) == (Kind.INSTANT, True)


@pytest.mark.parametrize("key", ["", ", primary key (a, b, c), unique (a)"])
def test_a_shard_leads_each_key_with_its_whole_name(sqlite, mariadb, key):
    sqlite.execute(f"create table people (a text, b text, c text{key})")
    columns = (*map(Selected, "abc"), Selected("one", Origin.CONSTANT))
    write = {"columns": (*"abc", "_source"), "mirror": MirrorPlan(shard=(("_source", "one"),))}
    table = created(sqlite, mariadb, read={"columns": columns}, write=write)
    assert table.keys == ((("_source", *"abc"), ("_source", "a")) if key else ())
    insert(mariadb, "copied", [(*"abc", letter * 255) for letter in "xX"])
    assert mariadb.execute("select count(distinct _source) from copied") == [(2,)]
