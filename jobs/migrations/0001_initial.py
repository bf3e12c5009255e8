import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasources", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Dependency",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ready_for", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=0)),
                ("name", models.CharField(max_length=200, unique=True, verbose_name="name")),
                (
                    "description",
                    models.CharField(blank=True, max_length=500, verbose_name="description"),
                ),
                (
                    "engine",
                    models.CharField(
                        blank=True,
                        choices=[("builtin", "Built-in"), ("datax", "DataX")],
                        max_length=10,
                        verbose_name="engine",
                    ),
                ),
                (
                    "jvm_memory",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="For DataX only, which takes 1024 unless told.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(64),
                            django.core.validators.MaxValueValidator(1048576),
                        ],
                        verbose_name="JVM memory, MiB",
                    ),
                ),
                ("sealed_parameters", models.TextField(blank=True)),
                ("raw_json", models.TextField(blank=True, verbose_name="job JSON")),
                ("sealed_raw_secrets", models.TextField(blank=True)),
                (
                    "script",
                    models.TextField(
                        blank=True,
                        help_text="One or more statements, ended by semicolons.",
                        verbose_name="SQL script",
                    ),
                ),
                (
                    "channels",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="Parts of a table that are read at once, cut by its split key.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(64),
                        ],
                        verbose_name="channels",
                    ),
                ),
                (
                    "error_limit",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Rows that each table may reject before it fails.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                        verbose_name="error limit",
                    ),
                ),
                (
                    "rows_per_second",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                        verbose_name="most rows per second",
                    ),
                ),
                (
                    "bytes_per_second",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2147483647),
                        ],
                        verbose_name="most bytes per second",
                    ),
                ),
                (
                    "batch_size",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="batch size",
                    ),
                ),
                (
                    "source_session_sql",
                    models.TextField(blank=True, verbose_name="session SQL on the source"),
                ),
                (
                    "target_session_sql",
                    models.TextField(blank=True, verbose_name="session SQL on the target"),
                ),
                (
                    "add_new_columns",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise they are reported on the job, and not copied.",
                        verbose_name="add new source columns to the target",
                    ),
                ),
                (
                    "allow_empty",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise a source with no rows fails the run, and the old rows stay.",
                        verbose_name="let a replace empty the target",
                    ),
                ),
                (
                    "allow_rounding",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise a value with more digits than its column holds is rejected.",
                        verbose_name="round numbers and seconds to fit",
                    ),
                ),
                (
                    "zero_dates_as_null",
                    models.BooleanField(
                        default=False,
                        help_text="For 0000-00-00, where the target cannot hold it.",
                        verbose_name="turn zero dates into NULL",
                    ),
                ),
                (
                    "direct_writes",
                    models.BooleanField(
                        default=False,
                        help_text="For targets that cannot roll back. A failed run may leave part of its rows.",
                        verbose_name="write directly",
                    ),
                ),
                (
                    "overlap",
                    models.CharField(
                        choices=[
                            ("queue", "Queue one run"),
                            ("all", "Queue every run"),
                            ("skip", "Skip the new run"),
                            ("replace", "Stop the old run"),
                        ],
                        default="queue",
                        help_text="What happens when its schedule or its parents call for another run.",
                        max_length=10,
                        verbose_name="if it is still running",
                    ),
                ),
                (
                    "timeout",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="A run that takes longer is stopped.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="timeout, seconds",
                    ),
                ),
                (
                    "stall_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        default=3600,
                        help_text="A table that moves no row for this long is stopped. SQL steps have only the timeout.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="stall limit, seconds",
                    ),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="For faults that may pass. If empty: three, but none after a failure that may have left rows in the target.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="retries",
                    ),
                ),
                (
                    "retry_delay",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="Each later retry waits twice as long.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                        verbose_name="first retry after, seconds",
                    ),
                ),
                (
                    "freshness",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Alert when it has had no success for this long.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="freshness limit, seconds",
                    ),
                ),
                (
                    "worker_group",
                    models.SlugField(
                        blank=True,
                        db_index=False,
                        help_text="Only workers of this group run it. If empty, those of the default group.",
                        verbose_name="worker group",
                    ),
                ),
                (
                    "alert_emails",
                    models.CharField(
                        blank=True,
                        help_text="Separated by commas. They are sent through the first e-mail channel.",
                        max_length=2000,
                        verbose_name="also alert these addresses",
                    ),
                ),
                ("variables", models.JSONField(default=dict, verbose_name="variables")),
                (
                    "time_format",
                    models.CharField(
                        blank=True,
                        help_text="Such as yyyy-MM-dd HH:mm:ss. If empty, epoch seconds.",
                        max_length=100,
                        verbose_name="format of ${start_time} and ${end_time}",
                    ),
                ),
                (
                    "first_start_time",
                    models.DateTimeField(
                        blank=True,
                        help_text="If empty, 1970.",
                        null=True,
                        verbose_name="first ${start_time}",
                    ),
                ),
                (
                    "first_start_id",
                    models.BigIntegerField(default=0, verbose_name="first ${start_id}"),
                ),
                (
                    "id_query",
                    models.TextField(
                        blank=True,
                        help_text="Such as SELECT max(id) FROM orders.",
                        verbose_name="query for ${end_id}",
                    ),
                ),
                ("last_run_id", models.BigIntegerField(null=True)),
                ("last_status", models.CharField(blank=True, max_length=12)),
                ("last_cause", models.TextField(blank=True)),
                ("last_finished_at", models.DateTimeField(null=True)),
                ("last_success_at", models.DateTimeField(null=True)),
                ("stale_at", models.DateTimeField(null=True)),
                ("findings", models.JSONField(default=list)),
                ("checked_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "after",
                    models.ManyToManyField(
                        related_name="followers",
                        through="jobs.Dependency",
                        through_fields=("child", "parent"),
                        to="jobs.job",
                    ),
                ),
                (
                    "id_source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasources.datasource",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        default=1,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="teams.project",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reading_jobs",
                        to="datasources.datasource",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="writing_jobs",
                        to="datasources.datasource",
                    ),
                ),
            ],
            options={
                "verbose_name": "job",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="dependency",
            name="child",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parent_links",
                to="jobs.job",
            ),
        ),
        migrations.AddField(
            model_name="dependency",
            name="parent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="child_links",
                to="jobs.job",
            ),
        ),
        migrations.CreateModel(
            name="JobVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("author", models.CharField(blank=True, max_length=150)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("settings", models.JSONField()),
                ("sealed_parameters", models.TextField(blank=True)),
                ("sealed_raw_secrets", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cron",
                    models.CharField(
                        help_text="Five fields, Quartz's six or seven, or an interval such as @every 7m.",
                        max_length=500,
                        verbose_name="cron expression",
                    ),
                ),
                ("time_zone", models.CharField(max_length=100, verbose_name="time zone")),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
                (
                    "catch_up",
                    models.CharField(
                        choices=[
                            ("once", "Run once"),
                            ("all", "Run for each missed time"),
                            ("none", "Wait for the next time"),
                        ],
                        default="once",
                        help_text="Choose each missed time if every run writes a partition of its own.",
                        max_length=10,
                        verbose_name="after missed times",
                    ),
                ),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TableMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                (
                    "source_schema",
                    models.CharField(blank=True, max_length=500, verbose_name="source schema"),
                ),
                (
                    "source_table",
                    models.CharField(blank=True, max_length=500, verbose_name="source table"),
                ),
                (
                    "query",
                    models.TextField(
                        blank=True,
                        help_text="Any SELECT, joins included. Its columns appear below.",
                        verbose_name="query",
                    ),
                ),
                (
                    "where",
                    models.TextField(
                        blank=True,
                        help_text="Optional. An SQL condition, without WHERE.",
                        verbose_name="filter",
                    ),
                ),
                (
                    "target_schema",
                    models.CharField(blank=True, max_length=500, verbose_name="target schema"),
                ),
                (
                    "target_table",
                    models.CharField(blank=True, max_length=500, verbose_name="target table"),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("append", "Append"),
                            ("replace", "Replace"),
                            ("upsert", "Upsert"),
                        ],
                        default="append",
                        max_length=10,
                        verbose_name="mode",
                    ),
                ),
                ("key", models.JSONField(default=list, verbose_name="upsert key")),
                (
                    "split_key",
                    models.CharField(
                        blank=True,
                        help_text="The column by which channels share the table.",
                        max_length=500,
                        verbose_name="split key",
                    ),
                ),
                (
                    "cursor",
                    models.CharField(
                        blank=True,
                        help_text="A time or a number that grows. Each run then copies only what is new.",
                        max_length=500,
                        verbose_name="cursor",
                    ),
                ),
                (
                    "look_back",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        verbose_name="look-back, seconds",
                    ),
                ),
                (
                    "pre_sql",
                    models.TextField(
                        blank=True,
                        help_text="Runs on the target. @table stands for the target table.",
                        verbose_name="SQL before the load",
                    ),
                ),
                (
                    "post_sql",
                    models.TextField(
                        blank=True,
                        help_text="Runs only if the load succeeds.",
                        verbose_name="SQL after the load",
                    ),
                ),
                ("depth", models.PositiveIntegerField(default=0)),
                ("new_columns", models.JSONField(default=list)),
                ("matched_columns", models.JSONField(default=list)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tables",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="ColumnMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("column", "Column"),
                            ("constant", "Constant"),
                            ("expression", "Expression"),
                        ],
                        default="column",
                        max_length=10,
                    ),
                ),
                ("source", models.TextField(blank=True)),
                ("target", models.CharField(blank=True, max_length=500)),
                ("transforms", models.JSONField(default=list)),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="columns",
                        to="jobs.tablemapping",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddConstraint(
            model_name="dependency",
            constraint=models.UniqueConstraint(fields=("child", "parent"), name="one_link_each"),
        ),
        migrations.AddConstraint(
            model_name="jobversion",
            constraint=models.UniqueConstraint(fields=("job", "number"), name="one_per_number"),
        ),
    ]
