"""The example for Hive, run from its very file."""

import re
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from jobs.models import Job
from runs.models import Run, Status
from tests.support.dashboard import log_of
from tests.support.jobs import ROOT
from tests.support.people import command
from tests.support.systems import insert, rows_of

EXAMPLE = ROOT / "docs/examples/hive-aggregation.yaml"


def test_mysql_to_hive_to_mysql(db, mysql, hive, run_job, monkeypatch):
    environment = {
        "SHOP_URL": mysql.jdbc_url.partition("?")[0],
        "SHOP_USER": mysql.settings["username"],
        "SHOP_PASSWORD": mysql.settings["password"],
        "HIVE_URL": f"jdbc:hive2://127.0.0.1:{hive.port}/{hive.name}",
        "HIVE_USER": "etl",
        "TOTALS_URL": f"{hive.files.url}{hive.files.path}/totals",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    today = timezone.localdate()
    day = today - timedelta(days=1)
    mysql.execute(
        "create table orders (id int primary key, customer_id int, amount decimal(10,2), "
        "note text, ordered_at datetime)",
        re.search(r"CREATE TABLE[^;]+", EXAMPLE.read_text())[0].replace("#", ""),
    )
    orders = [(1, 7, "1.10", "a\x01b\nc", day), (2, 7, "2.20", None, day), (3, 8, "5", "", day)]
    insert(mysql, "orders", [*orders, (4, 7, "100", "too late", today)])
    command("apply", EXAMPLE)

    def totals():
        run_job(Job.objects.get(name="orders-to-hive"))
        for run in Run.objects.all():
            assert run.status == Status.SUCCEEDED, log_of(run)
        return sorted(rows_of(mysql, "daily_totals"))

    assert totals() == [(day, 7, 2, Decimal("3.30")), (day, 8, 1, Decimal(5))]
    mysql.execute("update orders set amount = 6 where id = 3")
    assert totals() == [(day, 7, 2, Decimal("3.30")), (day, 8, 1, Decimal(6))]
    assert Run.objects.count() == 6
    assert hive.execute("show partitions orders") == [(f"dt={day}",)]
