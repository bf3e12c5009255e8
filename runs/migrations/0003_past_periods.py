"""Note what the runs that are still kept have loaded, so that a backfill passes over it."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

_VALUES = ("date", "start_time", "end_time")


def note_periods(apps: Apps, _schema_editor: object) -> None:
    period = apps.get_model("runs.Period")
    for job in apps.get_model("jobs.Job").objects.all():
        found = [*_windows(job), *_runs(apps, job)]
        period.objects.bulk_create(period(job=job, **each) for each in found)


def _windows(job: Any) -> Iterator[dict[str, Any]]:
    since = job.first_start_time or datetime(1970, 1, 1, tzinfo=UTC)
    for mark in job.window_marks.exclude(time=None):
        yield {"mapping_id": mark.mapping_id, "since": since, "until": mark.time}


def _runs(apps: Apps, job: Any) -> Iterator[dict[str, Any]]:
    kinds = {name: name for name in _VALUES}
    kinds |= {name: variable["value"] for name, variable in job.variables.items()}
    tables = apps.get_model("runs.TableRun").objects.filter(
        run__job=job, status__in=("succeeded", "with_rejects")
    )
    names = ("shown_parameters", "trigger", "window_start", "scheduled_for", "cursor_range")
    seen = set()
    # A run shows the variables of all its tables, of which only some may have a window.
    windowed = set(job.window_marks.exclude(time=None).values_list("mapping", flat=True))
    rows = tables.values_list("mapping", *(f"run__{name}" for name in names))
    for mapping, values, trigger, start, end, cursor_range in rows.iterator():
        used = {kinds[name] for name in values.keys() & kinds.keys()}
        key = (mapping, json.dumps(values, sort_keys=True))
        # The watermarks stand for the windows of all runs but those of backfills.
        if cursor_range or not used or key in seen or (mapping in windowed and not start):
            continue
        seen.add(key)
        yield {
            "mapping_id": mapping,
            "values": values,
            "since": start if "start_time" in used else None,
            # A run by hand may have been given its dates.
            "until": end if trigger in ("schedule", "parent", "backfill") else None,
        }


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_periods_and_keys")]

    operations = [migrations.RunPython(note_periods, migrations.RunPython.noop)]
