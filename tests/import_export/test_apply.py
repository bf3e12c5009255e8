"""`manage.py apply` and `manage.py export`."""

import json

import pytest
import yaml
from django.core.management import CommandError

from datasources.models import Datasource
from engine.connectors import KINDS, connector_class
from jobs.models import Job, JobVersion
from jobs.serializers.job import JobSerializer
from jobs.spec import TABLE_SETTINGS
from teams.models import Event, Project
from tests.support import systems
from tests.support.datax_jobs import stream_job
from tests.support.people import command
from tests.support.servers import PASSWORD

EXAMPLE = """\
datasources:
  shop: {url: "jdbc:mysql://127.0.0.1:3306/shop", username: etl, password: "${SHOP_PASSWORD}"}  # from the environment
  warehouse: {url: "jdbc:postgresql://127.0.0.1:5432/dw", username: etl, password: "${DW_PASSWORD}"}
jobs:
  orders:
    source: shop
    target: warehouse
    engine: builtin          # or datax; optional
    schedule: "* * * * *"    # optional
    tables:
      - {source: orders, target: orders, mode: upsert, cursor: updated_at}
  regions:
    source: shop
    target: warehouse
    after: [orders]
    tables:
      - {source: regions, target: regions, mode: replace}
"""  # noqa: E501
FILES = """\
datasources:
  shop: {url: "jdbc:sqlite:shop.db"}
  warehouse: {kind: sqlite, path: warehouse.db}
"""
ORDERS = f"""{FILES}\
jobs:
  orders:
    source: shop
    target: warehouse
    schedule: 0 3 * * *
    tables:
      - query: select * from orders
        target: orders
        mode: append
        cursor: id
"""
EVERYTHING = f"""\
projects:
  销售: {{description: Sales, defaults: {{timeout: 60, channels: 2}}}}
{FILES}\
  remote: {{url: "mysql://etl@db.example/x", password: "${{PW}}", max_runs: 2, project: 销售}}
x-shared: &shared {{source: shop, target: warehouse, project: 销售}}
jobs:
  step: {{target: warehouse, script: "delete from orders;\\nvacuum", after: full}}
  raw:
    raw_json: {json.dumps(stream_job(password="hunter2", token="${token}"))}
    parameters: {{token: "${{PW}}", literal: "$${{kept}}"}}
  shards:
    source: [shop, warehouse]
    source_labels: {{shop: east}}
    target: warehouse
    tables: [{{pattern: "ord*", target: merged, columns: [{{origin: loaded_at, target: at}}]}}]
  usual: {{<<: *shared, timeout: null, tables: [orders]}}
  full:
    <<: *shared
    description: no
    engine: builtin
    jvm_memory: 512
    parameters: {{zip: 01234, at: 12:30}}
    variables: {{day: {{offset: -1d, format: yyyyMMdd}}}}
    channels: 3
    error_limit: 5
    rows_per_second: 100
    bytes_per_second: 1000
    batch_size: 10
    source_session_sql: pragma cache_size=1
    target_session_sql: pragma cache_size=2
    add_new_columns: yes
    foreign_keys: true
    allow_empty: true
    allow_rounding: True
    zero_dates_as_null: on
    direct_writes: true
    schedule: {{preset: daily, at: "03:30", time_zone: Asia/Tokyo, paused: true, catch_up: all}}
    after: [usual]
    after_paused: true
    verify: 0 4 * * *
    overlap: skip
    timeout: 90
    stall_limit: null
    retries: 0
    retry_delay: 5
    freshness: 7200
    worker_group: east
    alert_emails: ops@example.com
    alert_schema_changes: false
    time_format: yyyy-MM-dd
    first_start_time: 2025-01-01T00:00:00Z
    first_start_id: 7
    id_source: shop
    id_query: select max(id) from orders
    tables:
      - source: orders
        source_schema: main
        target: copy
        target_schema: main
        where: item <> '${{zip}}'
        mode: Upsert
        key: id
        split_key: id
        cursor: updated_at
        look_back: 30
        pre_sql: select 1
        post_sql: select 2
        columns:
          - id
          - updated_at
          - {{source: item, target: name, transforms: [{{name: dx_substr, arguments: [0, 2]}}]}}
          - {{origin: constant, source: "${{day}}", target: day, type: "varchar(8)"}}
      - {{query: select 1 as one, target: one}}
      - {{source: orders, target: mirrored, mode: mirror, deletes: flag, max_shrink: 0.2}}
"""


@pytest.fixture
def apply(db, shop, warehouse, tmp_path):
    def run(text, *options):
        (tmp_path / "jobs.yaml").write_text(text)
        return command("apply", tmp_path / "jobs.yaml", *options)

    return run


def test_the_example_works_on_real_servers(apply, mariadb, postgresql, monkeypatch, run_job):
    mariadb.execute(
        "create table orders (id int primary key, updated_at datetime(6), key (updated_at))",
        "insert into orders values (1, '2025-01-01 09:00:00')",
        "create table regions (name varchar(9))",
        "insert into regions values ('north')",
    )
    for name in ("SHOP_PASSWORD", "DW_PASSWORD"):
        monkeypatch.setenv(name, PASSWORD)
    text = EXAMPLE.replace("3306/shop", f"{mariadb.port}/{mariadb.name}")
    text = text.replace("5432/dw", f"{postgresql.port}/{postgresql.name}")
    assert "4 new, 0 changed" in apply(text)
    assert run_job(Job.objects.get(name="orders")).status == "succeeded"
    assert systems.rows_of(postgresql, "orders", "id") == [(1,)]
    assert systems.rows_of(postgresql, "regions") == [("north",)]
    assert apply(text) == "0 new, 0 changed, 4 unchanged.\n"
    assert JobVersion.objects.get(job__name="regions").spec.engine == "builtin"


def test_every_setting_has_a_key_and_an_export_changes_nothing(apply, monkeypatch):
    monkeypatch.setenv("PW", "hunter3")
    apply(EVERYTHING)
    full, usual = Job.objects.get(name="full"), Job.objects.get(name="usual")
    assert (full.description, full.parameters) == ("no", {"zip": "01234", "at": "12:30"})
    assert (usual.spec.channels, usual.spec.timeout) == (2, None)
    assert Job.objects.get(name="raw").parameters == {"token": "hunter3", "literal": "${kept}"}

    exported = command("export")
    assert "hunter" not in exported
    jobs = yaml.safe_load(exported)["jobs"]
    writable = {name for name, field in JobSerializer().fields.items() if not field.read_only}
    assert writable - {key for job in jobs.values() for key in job} == {"name", "version"}
    table_keys = {key for table in jobs["full"]["tables"] for key in table}
    assert set(TABLE_SETTINGS) - table_keys == {"source_table", "target_table"}

    monkeypatch.delenv("PW")
    before = Event.objects.count(), list(Job.objects.values()), list(Datasource.objects.values())
    assert apply(exported) == "0 new, 0 changed, 9 unchanged.\n"
    assert before == (
        Event.objects.count(),
        list(Job.objects.values()),
        list(Datasource.objects.values()),
    )

    # On another site the export asks for its secrets, and then makes the same again.
    for model in (Job, Datasource):
        model.objects.all().delete()
    Project.objects.exclude(pk=1).delete()
    with pytest.raises(CommandError, match="REMOTE_PASSWORD"):
        apply(exported)
    for name in ("REMOTE_PASSWORD", "RAW_TOKEN", "RAW_SECRET_1"):
        monkeypatch.setenv(name, "new \"$ecret'")
    apply(exported)
    assert command("export") == exported
    assert Job.objects.get(name="raw").raw_secrets == {"1": "new \"$ecret'"}
    assert "0 changed" in apply(exported)


def test_no_setting_of_a_datasource_hides_behind_a_key_of_the_file():
    names = {field.name for kind in KINDS for field in connector_class(kind).fields}
    assert not names & {"url", "kind", "project", "max_runs"}


def test_a_dry_run_shows_the_changes_and_makes_none(apply):
    assert "New job orders" in apply(ORDERS, "--dry-run")
    assert not Datasource.objects.exists()
    apply(ORDERS)
    shown = apply(ORDERS.replace("0 3 *", "0 4 *"), "--dry-run")
    assert "-  cron: 0 3 * * *\n  +  cron: 0 4 * * *" in shown
    assert Job.objects.get().schedule.cron == "0 3 * * *"


def test_marks_and_pauses_stay_and_what_is_left_out_is_reset(apply, api, run_job, shop, warehouse):
    apply(f"{ORDERS}    channels: 2\n")
    job = Job.objects.get()
    run_job(job)
    api.post(f"/api/jobs/{job.pk}/pause/")
    apply(f"{ORDERS}        post_sql: select 1\n")
    shop.execute("insert into orders values (4, 'cup', null)")
    job = Job.objects.get()
    assert (job.spec.channels, job.schedule.paused, run_job(job).rows_written) == (1, True, 1)
    assert systems.rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (
            "mode: append",
            "mode: merge",
            r"Line 12, jobs.orders.tables\[0\].mode: .merge. is not.* from append",
        ),
        ("cursor: id", "curser: id", r"Line 13, jobs.orders.tables\[0\].curser: There is no such"),
        ("target: orders", "target:", r"Line 11, jobs.orders.tables\[0\].target: Name the target"),
        ("source: shop", "source: shoop", "Line 6, jobs.orders.source: There is no datasource"),
        ("0 3 * * *", "0 25 * * *", "Line 8, jobs.orders.schedule.cron"),
        ("0 3 * * *", "* * * * *", "Line 8 is not valid YAML.*quotes"),
        ("schedule: 0 3 * * *", "after: orders", "wait for each other: orders → orders"),
        ("schedule: 0 3 * * *", "source: shop", "Line 8 is not valid YAML: source comes twice"),
        ("schedule: 0 3 * * *", "secrets: x", "Line 8, jobs.orders.secrets"),
        ("path: warehouse.db", 'path: "${UNSET}"', "Line 3, datasources.warehouse.path: .* UNSET"),
        ("path: warehouse.db", "path: ../x.db", "Line 3, .* outside the folders"),
        ("path: warehouse.db", "path: a, pth: b", "datasources.warehouse.pth: There is no such"),
        ("kind: sqlite", "kind: [sqlite]", "Line 3, datasources.warehouse.kind"),
        ("jobs:", "job:", "Line 4, job: There is no such section"),
        ("  orders:", "  - orders:", "not a list|not valid YAML"),
        ("    source", "\tsource", "Line 6 is not valid YAML"),
        ("source: shop", "source:\xa0shop", "Line 6 is not valid YAML: it has a no-break"),
        ("target: warehouse", "target：warehouse", "Line 7 is not valid YAML: .* full-width"),
        ("jobs:", "x-a: &a [*a]\njobs:", "alias holds itself"),
        ("jobs:", "---\njobs:", "Line 4 is not valid YAML"),
    ],
)
def test_a_fault_is_named_by_its_line_and_nothing_is_saved(apply, old, new, fault):
    with pytest.raises(CommandError, match=fault):
        apply(ORDERS.replace(old, new))
    assert not Datasource.objects.exists()


def test_broken_yaml_does_not_quote_a_password(apply):
    for password in ('"hunter2', "*hunter2", "!hunter2", "{hunter2", "hunter2: x"):
        with pytest.raises(CommandError) as refusal:
            apply(f"datasources:\n  shop:\n    password: {password}\n")
        assert "hunter2" not in str(refusal.value)


def test_an_export_can_be_narrowed(apply, make_job):
    apply(ORDERS)
    make_job(name="raw", raw_json=stream_job())
    assert list(yaml.safe_load(command("export", "raw"))) == ["jobs"]
    narrowed = yaml.safe_load(command("export", "orders"))
    assert ([*narrowed["jobs"]], [*narrowed["datasources"]]) == (["orders"], ["shop", "warehouse"])
    with pytest.raises(CommandError, match="no job named absent"):
        command("export", "absent")


def test_a_choice_named_null_needs_no_quotes(apply):
    account = "host: db, database: x, username: u, password: p"
    apply(f"datasources: {{erp: {{kind: oracle, {account}, empty_text: null}}}}")
    assert Datasource.objects.get(name="erp").settings["empty_text"] == "null"


@pytest.mark.parametrize("name", ["订单\u3000每日", "two\nlines"])
def test_the_export_of_any_stored_name_is_applied(apply, make_job, name):
    job = make_job(name="a")
    Job.objects.update(name=name)
    assert "0 new" in apply(command("export"))
    job.refresh_from_db()
    assert job.name == name


def test_a_new_name_is_one_line(api):
    answer = api.post("/api/jobs/", {"name": "two\nlines", "raw_json": stream_job()})
    assert answer.json() == {"name": ["A name must be one line of text."]}


def test_aliases_count_towards_the_limit_without_being_unfolded(apply):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(CommandError, match="more than 2000000 values"):
        apply("\n".join(["x-0: &a0 x", *levels]))


def test_a_long_apply_says_how_far_it_is(apply, monkeypatch):
    monkeypatch.setattr("import_export.management.commands.apply._PROGRESS_SECONDS", 0)
    assert "3 of 3 entries are done." in apply(ORDERS)
