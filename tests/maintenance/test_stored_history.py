"""The versions, raw JSON and runs that an earlier release stored mean the same after an upgrade.

edited_site.jsonl is an unzipped backup that the release wrote, after these steps:

1. `orders` wrote to the datasource `dw` and ran after `first`; `brief` wrote to `temp`.
2. `dw` became `archive`, `first` became `early` and the project `default` became `main`.
   Other things were given the old names.
3. Both jobs were pointed at the new `dw`. `temp` was deleted and made anew, and `shop` renamed.
4. `raw` and `note` were saved with passwords that the release did not recognise.
5. `daily` was run for 1, 2 and 3 January, each in another way, and stopped for the 4th.
   `mixed` has a table with a window and one with a date, and was run for the 1st and the 3rd.
"""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from jobs.models import Job, JobVersion, TableMapping
from runs import actions
from tests.support.dashboard import log_of
from tests.support.people import command
from tests.support.systems import rows_of

BACKUP = Path(__file__).with_name("edited_site.jsonl").read_text()


@pytest.fixture
def upgrade(transactional_db, shop, warehouse, tmp_path):
    def restore(text=BACKUP):
        (tmp_path / "backup.gz").write_bytes(gzip.compress(text.encode()))
        command("restore", tmp_path / "backup.gz", "--resume")

    return restore


@pytest.fixture
def admin(upgrade, request):
    """The API of the upgraded site. A restore replaces the users, so this one comes after it."""
    upgrade()
    return request.getfixturevalue("api")


def address_of(name):
    return f"/api/jobs/{Job.objects.get(name=name).pk}/"


def test_versions_refer_to_what_had_the_names_then(admin, run_job, warehouse):
    orders = address_of("orders")
    diff = admin.get(f"{orders}versions/2/").json()["diff"].splitlines()
    assert {"-target: archive", "+target: dw"} <= set(diff)
    assert admin.patch(orders, {"description": ""}).json()["version"] == 2
    job = admin.post(f"{orders}versions/1/restore/").json()
    names = [job[key] for key in ("project", "source", "target", "after")]
    assert names == ["main", "store", "archive", ["early"]]
    run_job(Job.objects.get(name="orders"))
    assert len(rows_of(warehouse, "orders")) == 3
    refusal = admin.post(f"{address_of('brief')}versions/1/restore/").json()
    assert refusal["target"][0].endswith("it uses temp (deleted).")


def test_passwords_in_raw_json_are_sealed_and_the_jobs_run_as_before(admin, run_job, postgresql):
    stored = json.dumps([*Job.objects.values(), *JobVersion.objects.values()], default=str)
    assert ("hunter" in stored, "918273645" in stored) == (False, False)
    assert run_job(Job.objects.get(name="note")).status == "succeeded"
    raw = address_of("raw")
    assert admin.put(raw, admin.get(raw).json()).json()["version"] == 2
    postgresql.execute("create role numbered login password '918273645'")
    try:
        for number in (2, 1):
            assert admin.post(f"{raw}versions/{number}/restore/").status_code == 200
            job = Job.objects.get(name="raw")
            assert {*job.raw_secrets.values()} == {"918273645", "sealed before", f"hunter{number}"}
            run = run_job(job, {"url": postgresql.jdbc_url})
            assert (run.status, "\nnumbered\n" in log_of(run)) == ("succeeded", True)
    finally:
        postgresql.execute("drop role numbered")


def test_nothing_is_sealed_under_a_key_that_opens_none_of_the_sites_secrets(upgrade, caplog):
    upgrade(BACKUP.replace("the key of the release fixtures", "a wrong key"))
    assert Job.objects.get(name="note").sealed_raw_secrets == ""
    assert "The job note or its versions may hold a password in clear." in caplog.messages


def test_a_backfill_skips_what_the_stored_runs_loaded(upgrade):
    upgrade()

    def backfill(name):
        job, days = Job.objects.get(name=name), [datetime(2025, 1, n, tzinfo=UTC) for n in (1, 4)]
        return [
            (run.scheduled_for.day, run.only_tables) for run in actions.backfill(job, *days, {})
        ]

    assert backfill("daily") == [(4, [])]
    assert backfill("mixed") == [(2, []), (4, [])]


def test_a_replace_that_has_succeeded_is_not_taken_for_a_first_one(upgrade):
    lines = [json.loads(line) for line in BACKUP.splitlines()]
    at = next(n for n, line in enumerate(lines) if '"jobs.Job"' in json.dumps(line))
    columns = lines[at]["columns"]
    orders = next(row for row in lines[at + 1] if row[columns.index("name")] == "orders")
    orders[columns.index("last_success_at")] = "2025-01-01 00:00:00+00:00"
    upgrade("\n".join(map(json.dumps, lines)))
    replaces = [each for each in TableMapping.objects.all() if each.spec.mode == "replace"]
    noted = {each.job.name: each.replaced_target for each in replaces}
    assert noted == {"orders": f"{Job.objects.get(name='orders').target_id}//orders", "brief": ""}
