"""What the pages' scripts do."""

import re

from django.db import OperationalError
from playwright.sync_api import expect

from datasources.models import Datasource
from jobs.models import Job
from runs import actions
from runs.history.logs import LogWriter
from runs.models import Run
from tests.browser.steps import field, follow, press, save_job, start_job

_TRACE = "java.sql.SQLException: <b>refused</b>" + "\n\tat com.example.Frame.call(F.java:1)" * 30


def running(job):
    run = Run.objects.create(job=job, trigger="page", status="running")
    return run, LogWriter(run)


def test_the_log_is_followed_live_and_the_run_can_be_stopped(page, make_job):
    run, log = running(make_job())
    page.goto(run.get_absolute_url())
    for line in ("one", "two <script>alert(1)</script>"):
        log.say(line)
        expect(page.locator("#log")).to_contain_text(line)
    Run.objects.update(rows_read=1234)
    expect(page.locator("#rows-read")).to_have_text("1,234")
    press(page, "Stop")
    expect(page.get_by_role("button", name="Stopping…")).to_be_disabled()
    assert Run.objects.get().stop_requested


def test_a_long_log_is_searched_and_paged_without_being_loaded(page, make_job):
    run, log = running(make_job())
    for number in range(30_000):
        log.write(f"{number:05} {'a Needle' if number in (77, 20_000) else 'hay'} {'.' * 80}")
        if number in (9_000, 15_000):
            log.say(f"after {number}\n{_TRACE}", "ERROR")
    log.flush()
    Run.objects.update(status="failed")
    page.goto(run.get_absolute_url())
    view, found = page.locator("#log"), page.locator(".log-found")
    expect(view).to_contain_text("29999 hay")

    press(page, "First error")
    expect(found).to_contain_text("after 9000")
    expect(found).to_be_in_viewport()
    assert "<b>refused</b>" in view.inner_text()
    assert "com.example" not in view.inner_text()
    view.get_by_text("30 stack frames").click()
    assert view.inner_text().count("com.example") == 30

    field(page, "Search the log").fill("needle")
    for line in ("00077 a Needle", "20000 a Needle", "00077 a Needle"):
        press(page, "Find next")
        expect(view).to_contain_text(line)
        expect(found).to_have_text("Needle")
    for last in range(1_000, 6_000, 600):
        press(page, "Show later lines")
        expect(view).to_contain_text(f"{last:05} hay")
    numbers = list(map(int, re.findall(r"^(\d{5}) ", view.inner_text(), re.M)))
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert numbers[0] > 77

    field(page, "Search the log").fill("nowhere")
    press(page, "Find next")
    expect(page.locator("#log-answer")).to_have_text("Not found.")
    press(page, "End")
    expect(view).to_contain_text("29999 hay")


def test_typing_goes_on_undisturbed_while_the_preview_follows(page, make_job):
    job = make_job()
    start_job(page, job.source.name, job.target.name)
    field(page, "Source table").fill("orders")
    expect(page.locator("#ddl")).to_be_visible()
    condition = field(page, "Filter")
    for part in ("id > ", "1 and item", " <> '${item}'"):
        condition.press_sequentially(part)
        page.wait_for_event("requestfinished")
    expect(field(page, "Default")).to_be_visible()
    expect(condition).to_be_focused()
    field(page, "Default").fill("cup")
    expect(page.locator("#preview")).to_contain_text("id > 1 and item <> 'cup'")
    with page.expect_download() as download:
        press(page, "Download")
    assert "sqlitereader" in download.value.path().read_text()


def test_the_code_editor_starts_from_a_template_and_saves_what_is_typed(page):
    page.goto("/jobs/new/json/")
    field(page, "Reader").select_option("streamreader")
    press(page, "Use their templates")
    expect(page.locator("#editor")).to_contain_text("sliceRecordCount")
    page.locator("#editor").click()
    page.keyboard.press("Control+Home")
    page.keyboard.type("// typed\n")
    field(page, "Name").fill("raw")
    save_job(page)
    assert Job.objects.get().spec.raw_json.startswith('// typed\n{\n  "job"')


def test_ticks_outlive_the_lists_refresh(page, make_job):
    jobs = [make_job(schedule="@daily") for _ in range(2)]
    actions.queue_run(jobs[0], {}, "page")
    follow(page, "Jobs")
    field(page, "Tick all on this page").check()
    # Enter must not press the first row's Run.
    page.keyboard.press("Enter")
    actions.stop_all(jobs[0])
    expect(page.locator("#rows .tone-queued")).to_have_count(0)
    press(page, "Pause")
    expect(page.get_by_text("Paused 2 schedules.")).to_be_visible()


def test_theme_language_and_zone_follow_the_browser_or_a_switch(visit, live_server, admin_user):
    options = {"color_scheme": "dark", "locale": "zh-CN", "timezone_id": "Asia/Shanghai"}
    page = visit(live_server.url, "password", **options)
    page.goto("/runs/")
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")
    expect(page.get_by_role("heading", level=1)).to_have_text("运行记录")
    page.locator("#theme").click()
    press(page, "English")
    expect(page.locator("main")).to_contain_text("Times are in Asia/Shanghai")
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "light")


def test_arrow_keys_step_through_a_filter_and_enter_applies_it(page, make_job):
    make_job()
    page.goto("/jobs/")
    field(page, "State").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("state=stale"))


def test_a_save_that_the_database_refuses_names_the_cause_and_keeps_the_text(page, monkeypatch):
    def fail(*args, **kwargs):
        raise OperationalError("database or disk is full")

    page.goto("/datasources/new/")
    monkeypatch.setattr("datasources.views.DatasourceForm", fail)
    field(page, "Name").fill("shop")
    expect(page.locator("#trouble")).to_contain_text("database is away or full")
    expect(field(page, "Name")).to_have_value("shop")


def test_a_pasted_urls_password_is_not_left_readable(page):
    page.goto("/datasources/new/")
    box = page.get_by_label("Paste a URL")
    box.fill("postgresql://etl@db.example/shop")
    expect(page.get_by_label("Host")).to_have_value("db.example")
    expect(box).not_to_have_attribute("type", "password")
    box.fill("postgresql://etl:hunter2@other.example/shop")
    expect(box).to_have_attribute("type", "password")
    field(page, "Name").fill("shop")
    press(page, "Save")
    expect(page.get_by_role("heading", name="shop")).to_be_visible()
    assert Datasource.objects.get().secrets == {"password": "hunter2"}
