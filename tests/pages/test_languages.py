"""What a worker or a check has stored shows in each viewer's own language."""

import re

import pytest
from django.utils import translation

from common.message_field import SEPARATOR
from datasources.models import Datasource
from engine.messages import compose, edited, from_json, gettext, to_json
from jobs.models import Job
from runs.models import Run
from teams import audit
from teams.models import Verb
from tests.pages.forms import text_of
from tests.support.dashboard import edit
from tests.support.people import command

CHINESE = re.compile("[一-鿿]")


@pytest.fixture(params=["en", "zh-hans"])
def failed(request, make_job, run_job, warehouse, settings):
    """A run that has rejected a row, on a site of either language."""
    settings.LANGUAGE_CODE = request.param
    warehouse.execute("create table orders (id integer primary key, item integer) strict")
    with translation.override(request.param):
        return run_job(make_job())


def test_a_cause_a_reason_and_a_log_are_in_the_viewers_language(failed, signed_in):
    def read(address, language):
        return signed_in.get(address, HTTP_ACCEPT_LANGUAGE=language)

    api = f"/api/runs/{failed.pk}/"
    for address in (api, f"{api}rejects/", f"{api}log/", f"/api/jobs/{failed.job_id}/"):
        english, chinese = (read(address, each).text for each in ("en", "zh-CN"))
        assert (CHINESE.findall(english), bool(CHINESE.search(chinese))) == ([], True), address
    for address in ("/", "/jobs/", "/runs/", failed.get_absolute_url()):
        assert "was rejected at column item: its value" in text_of(read(address, "en"))
        assert "was rejected" not in text_of(read(address, "zh-CN"))
    log = read(f"{api}log/", "zh-CN").json()
    assert (log["finished"], "Starting" in log["text"], "kettle" in log["text"]) == (
        True,
        False,
        False,
    )
    for words, language in (("was rejected", "en"), ("被拒绝", "zh-CN")):
        line = read(f"{api}log/find/?text={words}", language).json()
        found = read(f"{api}log/?offset={line['line_start']}&end={line['line_end']}", language)
        assert re.fullmatch(f".* ERROR .*{words}.*\n", found.json()["text"])


def test_the_overview_links_to_the_jobs_of_a_cause_in_any_language(failed, signed_in):
    page = signed_in.get("/", HTTP_ACCEPT_LANGUAGE="zh-CN").text
    link = re.search(r'href="([^"]*cause=[^"]*)"', page)[1].replace("&amp;", "&")
    assert failed.job.name in text_of(signed_in.get(link))


def test_a_backup_keeps_the_messages(failed, tmp_path):
    command("backup", tmp_path / "backup.gz")
    Job.objects.all().delete()
    Datasource.objects.all().delete()
    command("restore", tmp_path / "backup.gz")
    for language, words in (("en", "was rejected"), ("zh-hans", "被拒绝")):
        with translation.override(language):
            assert words in Run.objects.get().cause


def test_a_finding_that_quotes_an_error_is_in_the_viewers_language(make_job, api):
    address = f"/api/jobs/{make_job(tables=['absent']).pk}/"
    [finding] = api.get(address, HTTP_ACCEPT_LANGUAGE="zh-CN").json()["findings"]
    assert CHINESE.search(finding["message"])


def test_the_audit_names_settings_and_a_restore_in_the_viewers_language(make_job, signed_in):
    job = edit(make_job(), timeout=5)
    signed_in.post(f"/jobs/{job.pk}/versions/1/restore/")
    assert "Restored Job job-1 #1: Timeout, seconds" in text_of(signed_in.get("/audit/"))
    assert "imeout" not in text_of(signed_in.get("/audit/", HTTP_ACCEPT_LANGUAGE="zh-CN"))


def test_users_text_is_never_taken_for_a_template(make_job, run_job):
    name = f'{{p0}} %(x)s {SEPARATOR}{{"template": "Stopped.", "values": {{}}}}'
    run = run_job(make_job(tables=[{"source_table": name}]))
    assert name.replace(SEPARATOR, "\ufffd") in run.cause


def test_a_secret_that_spans_two_values_leaves_no_part_behind():
    first, second = "hun", "ter2"
    message = gettext("{name} must not be empty", name=compose(t"{first}{second}"))
    scrubbed = edited(message, lambda text: text.replace("hunter2", "***"))
    assert (from_json(to_json(scrubbed)), "ter2" in str(to_json(scrubbed))) == (
        "*** must not be empty",
        False,
    )


def test_the_audit_leaves_a_statement_as_it_was_run(make_job, signed_in):
    audit.record(Verb.CHANGED, make_job(), "ALTER TABLE t ADD timeout int")
    assert "ALTER TABLE t ADD timeout int" in text_of(signed_in.get("/audit/"))
