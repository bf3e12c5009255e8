"""Java's date patterns."""

from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.datax.javatime import DatePattern, wall_times
from engine.errors import SyncError
from engine.schema import Kind


def read(pattern, text):
    return DatePattern(pattern).read(pa.array([text]))[0].as_py()


@settings(max_examples=20)
@given(st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1))
@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("yyyy-MM-dd HH:mm:ss.SSSSSS", "%Y-%m-%d %H:%M:%S.%f"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSSSS", "%Y-%m-%dT%H:%M:%S.%f"),
        ("yyyyMMddHHmmssSSSSSS", "%Y%m%d%H%M%S%f"),
        ("EEE, dd MMM yyyy hh:mm:ss.SSSSSS a", "%a, %d %b %Y %I:%M:%S.%f %p"),
        ("yyyy年MM月dd日'T'HH''mm:ss.SSSSSS", "%Y年%m月%d日T%H'%M:%S.%f"),
    ],
)
def test_a_pattern_shows_what_python_shows_and_reads_it_back(java, python, times):
    pattern = DatePattern(java)
    shown = pattern.format(pa.array([time.isoformat(" ") for time in times]), Kind.DATETIME, "UTC")
    assert shown.to_pylist() == [time.strftime(python) for time in times]
    assert [datetime.fromisoformat(text) for text in pattern.read(shown).to_pylist()] == times


@pytest.mark.parametrize(
    ("pattern", "text", "result"),
    [
        ("d/M/yyyy", "1/2/2024", "2024-02-01"),
        ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-01-31T10:00:00Z", "2024-01-31 10:00:00+00:00"),
        ("yyyy-MM-dd HH:mm Z", "2024-01-31 10:00 -0530", "2024-01-31 10:00:00-05:30"),
        ("yyyy-MM-dd hh:mm:ss", "2024-01-31 12:30:00", "2024-01-31 12:30:00"),
        ("YYYY-MM-dd", "2024-12-31", "2024-12-31"),
        # Java would roll these over, or read only their start.
        ("yyyy-MM-dd", "2023-02-29", None),
        ("yyyy-MM-dd", "2024-01-31T10:00:00", None),
        ("HH:mm:ss", "25:00:00", None),
    ],
)
def test_a_whole_real_date_is_read_or_nothing(pattern, text, result):
    assert read(pattern, text) == result


def test_an_instant_is_shown_in_the_jobs_zone():
    instants = pa.array(["2024-01-15 12:00:00+00", "2024-07-15 12:00:00+00", "infinity"])
    shown = DatePattern("HH:mmXXX").format(instants, Kind.INSTANT, "Europe/Berlin")
    assert shown.to_pylist() == ["13:00+01:00", "14:00+02:00", "infinity"]


@pytest.mark.parametrize(("pattern", "message"), [("yyyy-DD", "letter D"), ("'at", "quote open")])
def test_a_pattern_that_cannot_be_followed_is_refused(pattern, message):
    with pytest.raises(SyncError, match=message):
        DatePattern(pattern)


@pytest.mark.parametrize(
    ("instant", "wall"),
    [
        ("2024-07-01 12:00:00.5+00", "2024-07-01 14:00:00.5"),
        ("2024-07-01 12:00:00.123456789+00", "2024-07-01 14:00:00.123456789"),
        ("2024-07-01 12:00:00.0000000+00", "2024-07-01 14:00:00"),
        ("2050-07-01 12:00:00.10+00", "2050-07-01 14:00:00.1"),
    ],
)
def test_a_wall_time_keeps_its_nanoseconds_and_its_summer_time(instant, wall):
    assert wall_times(pa.array([instant, None]), "Europe/Berlin").to_pylist() == [wall, None]


@pytest.mark.parametrize(("kind", "offset"), [(Kind.DATETIME, ""), (Kind.INSTANT, "+02")])
def test_the_offset_shown_is_that_of_summer_in_any_year(kind, offset):
    values = pa.array([f"{year}-07-01 12:00:00{offset}" for year in (2024, 2050)])
    shown = DatePattern("HH:mmXXX").format(values, kind, "Europe/Berlin")
    assert shown.to_pylist() == ["12:00+02:00"] * 2
