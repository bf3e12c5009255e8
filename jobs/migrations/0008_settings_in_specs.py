from django.db import migrations, models

_MOVED = {
    "job": (
        *("jvm_memory", "raw_json", "script", "channels", "error_limit", "rows_per_second"),
        *("bytes_per_second", "batch_size", "source_session_sql", "target_session_sql"),
        *("add_new_columns", "allow_empty", "allow_rounding", "zero_dates_as_null"),
        *("direct_writes", "timeout", "stall_limit", "retries", "retry_delay", "variables"),
        *("time_format", "first_start_time", "first_start_id", "id_query"),
    ),
    "tablemapping": (
        *("query", "where", "mode", "key", "split_key", "cursor", "look_back"),
        *("pre_sql", "post_sql"),
    ),
    "jobversion": ("settings", "references"),
}
_ENGINES = [("builtin", "Built-in"), ("datax", "DataX")]
_OVERLAPS = [
    ("queue", "Queue one run"),
    ("all", "Queue every run"),
    ("skip", "Skip the new run"),
    ("replace", "Stop the old run"),
]
# Their labels and limits are now the spec's.
_COPIED = {
    "description": models.CharField(blank=True, max_length=500),
    "engine": models.CharField(blank=True, choices=_ENGINES, max_length=10),
    "overlap": models.CharField(choices=_OVERLAPS, default="queue", max_length=10),
    "freshness": models.PositiveIntegerField(null=True),
    "worker_group": models.SlugField(blank=True, db_index=False),
    "alert_emails": models.CharField(blank=True, max_length=2000),
}
_CATCH_UP = models.CharField(
    "after missed times",
    choices=[
        ("once", "Run once"),
        ("all", "Run for each missed time"),
        ("none", "Wait for the next time"),
    ],
    default="once",
    help_text="With one run, a job that uses dates still gets a run for each missed date.",
    max_length=10,
)


class Migration(migrations.Migration):
    # The last two read what this removes.
    dependencies = [
        ("jobs", "0007_specs"),
        ("runs", "0003_past_periods"),
        ("increments", "0002_listings"),
    ]

    operations = [
        migrations.DeleteModel("ColumnMapping"),
        *(migrations.RemoveField(model, name) for model in _MOVED for name in _MOVED[model]),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("schedule", "catch_up", _CATCH_UP),
                *(migrations.AlterField("job", name, _COPIED[name]) for name in _COPIED),
                *(
                    migrations.AlterField(
                        "tablemapping", name, models.CharField(blank=True, max_length=500)
                    )
                    for name in ("source_schema", "source_table", "target_schema", "target_table")
                ),
            ]
        ),
    ]
