"""Geometries between MySQL and PostGIS, in hexadecimal.

Both hold well-known binary with the longitude first: a byte order, a type of four bytes, and the
points. MySQL puts the SRID before it all. PostGIS puts it after the type, and flags it there.
"""

import re

lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from engine.schema import ColumnType
lazy from engine.arrays import join

POSTGIS = "postgis"
MYSQL_GEOMETRY = re.compile(r"geom\w+|(multi)?(point|linestring|polygon)")
_FLAT_WITH_SRID = "^01(.{6})20(.{8})"


def is_mysql_geometry(type_: ColumnType) -> bool:
    return type_.system == "mysql" and bool(MYSQL_GEOMETRY.fullmatch(type_.name))


def is_flat_postgis(type_: ColumnType) -> bool:
    """False for a column that is declared with heights or measures, which MySQL lacks."""
    return type_.system == POSTGIS and not re.search(r"[ZM][,)]", type_.name)


def mysql_to_postgis(shapes: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(shapes, "^(.{8})01(.{6})00", r"01\220\1")


def postgis_to_mysql(shapes: pa.Array) -> pa.Array:
    """One with heights or measures keeps its flags, and so MySQL refuses it."""
    return pc.if_else(
        pc.match_substring_regex(shapes, _FLAT_WITH_SRID),
        pc.replace_substring_regex(shapes, _FLAT_WITH_SRID, r"\201\100"),
        join("00000000", shapes),
    )
