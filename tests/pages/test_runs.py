"""A job's page, its tables' pages, the history and a run's page."""

import re
from datetime import UTC, datetime

import pytest

from runs.history.log_search import find_line
from runs.history.logs import LogWriter, read_log
from runs.models import Run
from teams.models import Membership
from tests.pages.forms import text_of
from tests.support import systems


def press(client, address, **values):
    return text_of(client.post(address, values, follow=True))


def test_a_run_takes_parameters_and_says_why_it_waits(signed_in, make_job):
    job = make_job(tables=[{"source_table": "orders", "where": "id > ${least}"}], worker_group="eu")
    assert "least has no default" in press(signed_in, f"/jobs/{job.pk}/run/")
    assert "a worker of the group eu" in press(
        signed_in, f"/jobs/{job.pk}/run/", **{"p-least": "1"}
    )
    run = Run.objects.get()
    assert run.parameters == {"least": "1"}
    assert "Stopped" in press(signed_in, f"/runs/{run.pk}/stop/")
    assert "already ended" in press(signed_in, f"/runs/{run.pk}/stop/")
    assert "least 1" in press(signed_in, f"/runs/{run.pk}/again/")
    assert "Stopped 1 run." in press(signed_in, f"/jobs/{job.pk}/stop/")


def test_only_the_failed_tables_are_retried(signed_in, make_job, run_job, work, shop):
    run = run_job(make_job(tables=["orders", "later"]))
    text = text_of(signed_in.get(run.get_absolute_url()))
    assert "Succeeded 1 Failed 1" in text
    assert "Run again copies only the tables that did not succeed" in text
    shop.execute("create table later (id integer primary key)")
    press(signed_in, f"/runs/{run.pk}/again/")
    (retry,) = work()
    assert list(retry.tables.values_list("name", "status")) == [("later → later", "succeeded")]


def test_rejected_rows_are_listed_and_downloaded_but_not_for_viewers(
    signed_in, make_job, run_job, warehouse, django_user_model
):
    warehouse.execute("create table orders (id integer primary key, item text not null)")
    run = run_job(make_job(error_limit=1))
    response = signed_in.get(run.get_absolute_url())
    assert "not every row arrived" in text_of(response)
    assert re.search("Reason id item 3 item .* 3 NULL", text_of(response))
    link = re.search(r'href="([^"]*/rejects/)"', response.text)[1]
    assert signed_in.get(link).getvalue().decode().endswith(",3,\\N\r\n")
    viewer = django_user_model.objects.create_user("viewer")
    Membership.objects.create(project_id=1, user=viewer, role="viewer")
    signed_in.force_login(viewer)
    assert not re.search("Reason|Run again", text_of(signed_in.get(run.get_absolute_url())))
    assert "茶壶" not in signed_in.get(run.job.source.get_absolute_url(), {"table": "orders"}).text


def test_the_history_filters_pages_and_keeps_quiet_runs_out(signed_in, make_job, past_run):
    job, other = make_job(name="busy"), make_job(name="other")
    good = [past_run(job, ago=ago) for ago in range(1, 52)]
    old = past_run(other, "lost", queued_at=datetime(2024, 5, 5, 23, tzinfo=UTC))
    quiet = past_run(job, "unchanged")

    def page(query):
        return signed_in.get(query if "/" in query else f"/runs/?{query}").context["page"]

    assert page("").items == good[:50]
    assert page(page("").next).items == [good[50], old]
    assert page("all=on").items[0] == quiet
    assert page("status=unchanged").items == [quiet]
    assert page("status=failing").items == page("job=other").items == [old]
    signed_in.cookies["syncdeck_zone"] = "Asia/Shanghai"
    assert page("since=2024-05-06T00:00&until=2024-05-07T00:00").items == [old]
    assert "2024-05-06 07:00:00" in text_of(signed_in.get("/runs/?job=other"))
    assert "Enter a valid date" in text_of(signed_in.get("/runs/?since=soon"))


def test_a_jobs_page_charts_its_runs_and_draws_its_graph(signed_in, make_job, past_run):
    top = make_job(name="top")
    middle = [make_job(name=name, after=["top"]) for name in ("left", "right")]
    make_job(name="bottom", after=["left", "right"])
    past_run(middle[0], "running", finished_at=None)
    for rows in (250, 1000):
        past_run(top, rows_written=rows, ago=1000 / rows)
    context = signed_in.get(top.get_absolute_url()).context
    assert [bar.blocks[0][2] for bar in context["charts"]["rows"].bars] == ["25.00%", "100.00%"]
    nodes = {node.label: node for node in context["graph"].nodes}
    assert nodes["top"].x < nodes["left"].x == nodes["right"].x < nodes["bottom"].x
    assert (nodes["left"].state, len(context["graph"].edges)) == ("Running", 4)


def test_a_schedule_is_paused_and_resumed_from_the_jobs_page(signed_in, make_job):
    address = f"/jobs/{make_job(schedule='30 2 * * *').pk}/pause/"
    assert "Schedule Paused Resume At 02:30" in press(signed_in, address, action="pause")
    assert press(signed_in, address, action="resume").count(" 02:30") == 6


def test_a_tables_mark_is_shown_reset_and_run_again(signed_in, make_job, run_job, work, warehouse):
    job = make_job(tables=[{"source_table": "orders", "mode": "upsert", "cursor": "id"}])
    address = f"/jobs/{job.pk}/tables/{job.tables.get().pk}/"
    assert "no watermark yet" in text_of(signed_in.get(address))
    run_job(job)
    assert "Copied up to 3" in text_of(signed_in.get(address))
    warehouse.execute("delete from orders where id > 1")
    press(signed_in, f"{address}run/", after="1", through="2")
    work()
    assert systems.rows_of(warehouse, "orders", "id") == [(1,), (2,)]
    assert "Copied up to 2" in press(signed_in, address, mark="2")
    press(signed_in, f"{address}run/")
    work()
    assert systems.rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,)]


def test_a_backfill_queues_a_run_for_each_day(signed_in, make_job):
    job = make_job(tables=[{"source_table": "orders", "where": "updated_at < '${date}'"}])
    address = f"/jobs/{job.pk}/backfill/"
    assert "wrong format" in press(signed_in, address, since="soon", until="")
    assert "Queued 3 runs" in press(
        signed_in, address, since="2025-01-01T00:00", until="2025-01-03T12:00"
    )


def test_the_next_window_is_moved_in_the_viewers_zone(signed_in, make_job):
    job = make_job(tables=[{"source_table": "orders", "where": "0 < ${start_time}"}])
    signed_in.cookies["syncdeck_zone"] = "Asia/Shanghai"
    assert "2025-01-02 08:00:00" in press(
        signed_in, f"/jobs/{job.pk}/window/", time="2025-01-02T08:00"
    )
    assert job.window_watermarks.get().time == datetime(2025, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "lines"), [("NEEDLE", [1, 4]), ("100%_", [2]), ("针", [4]), ("x", [])]
)
def test_a_search_finds_each_line_once(make_job, past_run, text, lines):
    run = past_run(make_job())
    log, written = LogWriter(run), ["🍵", "needle, needle", "100%_", "1000", "针 Needle"]
    for index, line in enumerate(written):
        log.write(line)
        if index % 2 == 0:
            log.flush()
    found, offset = [], 0
    while offset := (line := find_line(run, text, offset, 2**62))["line_end"]:
        found.append(read_log(run, line["line_start"], offset)[0])
    assert found == [f"{written[index]}\n" for index in lines]


def test_a_jobs_tables_are_found_by_accented_letters_in_any_case(signed_in, make_job):
    job = make_job(tables=[{"source_table": "Élèves"}, {"source_table": "orders"}])
    found = signed_in.get(f"/jobs/{job.pk}/", {"q": "élÈ"}).context["page"].items
    assert [each.source_table for each in found] == ["Élèves"]
