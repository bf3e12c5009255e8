"""Give each version its spec.

That of the current version is made from the job's own rows, which are what its runs have read:
a run added new columns there and not to the version.
"""

import json
from datetime import UTC
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

_REFERRED = ("project", "source", "target", "id_source")
_COLUMN = ("origin", "source", "target", "transforms")
_TABLE = (
    *("id", "source_schema", "source_table", "query", "target_schema", "target_table", "where"),
    *("mode", "key", "split_key", "cursor", "look_back", "pre_sql", "post_sql"),
)
_JOB = (
    *("name", "description", "engine", "jvm_memory", "variables", "raw_json", "script"),
    *("channels", "error_limit", "rows_per_second", "bytes_per_second", "batch_size"),
    *("source_session_sql", "target_session_sql", "add_new_columns", "allow_empty"),
    *("allow_rounding", "zero_dates_as_null", "direct_writes", "overlap", "timeout"),
    *("stall_limit", "retries", "retry_delay", "freshness", "worker_group", "alert_emails"),
    *("time_format", "first_start_time", "first_start_id", "id_query"),
)


def write_specs(apps: Apps, _schema_editor: object) -> None:
    for job in apps.get_model("jobs.Job").objects.all():
        for version in job.versions.exclude(number=job.version):
            version.spec_json = _spec_json(version.settings, version.references)
            version.save(update_fields=["spec_json"])
        facts = {name: getattr(job, name) for name in ("sealed_parameters", "sealed_raw_secrets")}
        facts["spec_json"] = _spec_json(_settings(apps, job), _references(job))
        # A save that was cut short left no version.
        job.version, job.kind = job.version or 1, json.loads(facts["spec_json"])["kind"]
        job.versions.update_or_create(number=job.version, defaults=facts | {"settings": {}})
        job.save(update_fields=["version", "kind"])


def _spec_json(settings: dict[str, Any], references: dict[str, list[dict[str, Any]]]) -> str:
    spec = {name: settings[name] for name in (*_JOB, "tables", "schedule") if name in settings}
    spec["kind"] = "raw" if spec["raw_json"] else "script" if spec["script"] else "form"
    for key, found in references.items():
        for each in found:
            each["project_id"] = each.pop("project")
        found.sort(key=lambda each: each["id"] or 0)
        spec[key] = found if key == "after" else next(iter(found), None)
    return json.dumps(spec, default=lambda moment: moment.astimezone(UTC).isoformat())


def _settings(apps: Apps, job: Any) -> dict[str, Any]:
    tables = {each["id"]: each | {"columns": []} for each in job.tables.values(*_TABLE)}
    columns = apps.get_model("jobs.ColumnMapping").objects.filter(table__job=job)
    for column in columns.values("table", *_COLUMN):
        tables[column.pop("table")]["columns"].append(column)
    schedules = apps.get_model("jobs.Schedule").objects.filter(job=job)
    return {name: getattr(job, name) for name in _JOB} | {
        "tables": list(tables.values()),
        "schedule": schedules.values("cron", "time_zone", "catch_up").first(),
    }


def _references(job: Any) -> dict[str, list[dict[str, Any]]]:
    things = {key: filter(None, [getattr(job, key)]) for key in _REFERRED}
    return {
        key: [
            {
                "id": each.pk,
                "created": "" if key == "project" else each.created_at.isoformat(),
                "name": each.name,
                "project": each.pk if key == "project" else each.project_id,
            }
            for each in found
        ]
        for key, found in (things | {"after": job.after.all()}).items()
    }


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_spec_fields")]

    operations = [migrations.RunPython(write_specs, migrations.RunPython.noop)]
