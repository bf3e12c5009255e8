"""A key that no field reads would be dropped in silence, and with it what a watermark knows."""

import json

import msgspec
import pytest

from watermarks.state import CursorState, WindowState

TOTALS = {"count": 2, "checksum": -5, "copied_at": 1.5, "checked_at": 0}
SAMPLE = {"in_source": "id = 2", "in_target": "id = 2", "columns": ["id"], "digests": ["ab"]}
CURSOR = {
    "settled": {
        "floor": "2",
        "latest": "3",
        "seen_at": 1.5,
        "closed": "2",
        "pending": [{"value": "3", "at": 1.5, "beside": ["7/12"], "closes": True}],
        "is_exact": False,
    },
    "newest": "3",
    "tail": {"digest": None, "count": None, "key": ["id"], "runs": [["2", "3"]]},
    "nulls": {"digest": "cd", "count": 1, "key": [], "runs": None},
    "is_waiting": True,
    "columns": ["id"],
    "definitions": {"id": "=id"},
    "types": "ab",
    "inventory": {
        "basis": "ef",
        "bands": [{"low": None, "high": "2", "listed": 2, "listing": 1} | TOTALS],
        "is_unsure": True,
    },
    "samples": {"1": {"id integer": "abc"}},
    "trail": {
        "traces": [
            {"at": 1.5, "value": "2", "last": SAMPLE, "head": SAMPLE, "tail": None, "late": "1"}
        ],
        "rests_until": 9.5,
    },
    "dates": "01",
    "dates_since": 1.5,
    "rejected": {
        "count": 1,
        "key": ["id"],
        "keys": [["2"]],
        "low": "1",
        "high": "2",
        "passed_over": 3,
    },
}
NOON = "2025-01-01T12:00:00Z"
BOUNDS = {"start": NOON, "end": NOON, "start_id": 0, "end_id": 2}
WINDOW = {
    "time": NOON,
    "last_id": 2,
    "spans": {
        "basis": "ef",
        "spans": [{"window": BOUNDS, "hashes": "AQAAAA=="} | TOTALS],
        "with_rejects": BOUNDS,
    },
    "rejected": CURSOR["rejected"],
}


@pytest.mark.parametrize(("kind", "stored"), [(CursorState, CURSOR), (WindowState, WINDOW)])
def test_every_stored_key_is_read_and_written_again(kind, stored):
    as_earlier_releases_wrote_it = json.loads(json.dumps(stored).replace('Z"', '+00:00"'))
    assert msgspec.to_builtins(msgspec.convert(as_earlier_releases_wrote_it, kind)) == stored
