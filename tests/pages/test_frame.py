"""What all pages share."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone, translation

from common.charts import Bar, bar_chart, compact
from common.templatetags.parts import highlight_json, when
from tests.pages.forms import text_of


@pytest.mark.parametrize("address", ["/", "/sign-in/", "/nowhere/", "/api/jobs/"])
def test_only_the_sites_own_scripts_and_styles_may_run(signed_in, address):
    policy = signed_in.get(address)["Content-Security-Policy"]
    assert "default-src 'self';" in policy
    assert "unsafe" not in policy


def test_an_unknown_zone_falls_back_to_the_sites(signed_in, settings):
    settings.TIME_ZONE = "Europe/Lisbon"
    signed_in.cookies["syncdeck_zone"] = "Mars/Olympus"
    assert "Times are in Europe/Lisbon" in text_of(signed_in.get("/runs/"))


def test_refusals_are_pages_that_say_what_to_do(signed_in, make_job):
    make_job()
    assert "no such page" in signed_in.get("/runs/?cursor=odd").text
    assert "was refused" in signed_in.post("/jobs/new/", {"state": "damaged"}).text
    assert "has expired" in Client(enforce_csrf_checks=True).post("/sign-in/").text


@pytest.mark.parametrize(
    ("minutes", "english", "chinese"),
    [(-5.5, "5 min ago", "5 分钟前"), (115, "in 2 h", "2 小时后"), (-4400, "3 days ago", "3 天前")],
)
def test_a_time_is_told_from_now(minutes, english, chinese):
    moment = timezone.now() + timedelta(minutes=minutes)
    assert f">{english}<" in when(moment)
    with translation.override("zh-hans"):
        assert f">{chinese}<" in when(moment)


def test_highlighted_json_stays_text():
    assert "<b>" not in highlight_json('{"<b>": "<b>"} <b> "<b>')


def test_one_failure_among_thousands_still_shows_in_a_chart():
    chart = bar_chart([Bar("day", "", "", [("succeeded", 3100), ("failed", 1)])], compact)
    assert chart.ticks == ["4k", "2k", "0"]
    assert [height for _tone, _top, height in chart.bars[0].blocks] == ["77.50%", "2.50%"]
