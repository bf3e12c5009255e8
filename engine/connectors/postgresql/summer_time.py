"""Finding the wall times that a session's zone skips, without asking the server of every row."""

import pyarrow as pa
import pyarrow.compute as pc

from engine.connectors.sql.database import Database
from engine.connectors.sql.silent_changes import refuse_skipped, wall_times
from engine.schema import Column

# A gap may lie across midnight, so each day is measured together with its neighbours.
_DAYS_NEAR_GAPS = """
SELECT to_char(day, 'YYYY-MM-DD') FROM unnest(%s::int[]) years(y),
  generate_series(make_date(y, 1, 1)::timestamp, make_date(y, 12, 31), '1 day') days(day)
WHERE (day + '2 days')::timestamptz - (day + '-1 day')::timestamptz < '72 hours'
"""
_SKIPPED = "SELECT v FROM unnest(%s::text[]) v WHERE v::timestamptz::timestamp <> v::timestamp"


class Gaps:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._years: set[bytes] = set()
        self._days: list[str] = []

    def check(self, values: pa.Array, column: Column) -> None:
        database = self._database
        days = pc.binary_slice(values.view(pa.binary()), 0, len("YYYY-MM-DD"))
        years = pc.binary_slice(days.unique().drop_null(), 0, len("YYYY")).unique().to_pylist()
        if new := [int(year) for year in set(years) - self._years if year.isdigit()]:
            self._days += [day for (day,) in database.execute(_DAYS_NEAR_GAPS, new)]
            self._years.update(years)
        near = values.filter(pc.is_in(days, pa.array(self._days, pa.binary())))
        if walls := near.filter(wall_times(near)).unique().to_pylist():
            skipped = [wall for (wall,) in database.execute(_SKIPPED, walls)]
            refuse_skipped(values, skipped, column, database.execute("SHOW TimeZone")[0][0])
