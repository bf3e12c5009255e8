"""The limits that docs/configuration.md states. Those of rows and logs are tested with them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from jobs.models import Job
from runs.models import Run
from tests.support.datax_jobs import stream_job
from tests.support.people import command

MIB = 1 << 20


def test_a_job_of_8_mib_is_taken_and_a_larger_one_is_not(api):
    def padded(size):
        return stream_job(note="x" * (size - len(stream_job(note="")))).encode()

    files = [SimpleUploadedFile(f"{size}.json", padded(size)) for size in (8 * MIB, 8 * MIB + 1)]
    assert (
        "larger than 8 MiB" in api.post("/jobs/import/", {"files": files}, format="multipart").text
    )
    typed = api.post("/api/jobs/", {"name": "x", "raw_json": padded(8 * MIB + 1).decode()})
    assert "8 MiB" in typed.json()["raw_json"][0]
    assert [job.name for job in Job.objects.all()] == [str(8 * MIB)]


def test_a_yaml_file_over_32_mib_is_refused(db, tmp_path):
    (tmp_path / "jobs.yaml").write_bytes(b"#" * (32 * MIB + 1))
    with pytest.raises(CommandError, match="larger than 32 MiB"):
        command("apply", tmp_path / "jobs.yaml")


def test_too_large_a_request_and_too_many_files_get_a_page_that_names_the_limit(signed_in):
    many = [SimpleUploadedFile(f"{number}.json", b"{}") for number in range(2001)]
    for form, status, limit in (
        ({"files": many}, 400, "2,000"),
        ({"x": "x" * 32 * MIB}, 413, "32 MiB"),
        ({"files": SimpleUploadedFile("huge.json", bytes(32 * MIB))}, 413, "32 MiB"),
    ):
        answer = signed_in.post("/jobs/import/", form)
        assert (answer.status_code, limit in answer.text) == (status, True)


def test_too_many_tables_runs_or_characters_are_refused(api, make_job):
    job = make_job(tables=[{"source_table": "orders", "where": "item = '${date}'"}])
    address, tables = f"/api/jobs/{job.pk}/", [{"source_table": f"t{n}"} for n in range(2001)]
    range_ = {"since": "2020-01-01T00:00Z", "until": "2023-01-01T00:00Z"}
    refusals = {
        "2000": api.patch(address, {"tables": tables}),
        "1000": api.post(f"{address}backfill/", range_),
        "20000": api.patch(address, {"parameters": {"x": "x" * 20_001}}),
    }
    for limit, answer in refusals.items():
        assert (answer.status_code, limit in answer.text) == (400, True), answer.text[:300]
    assert (job.tables.count(), Run.objects.count()) == (1, 0)
