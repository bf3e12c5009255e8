"""The examples for Oracle and SQL Server: always applied, and run where a server is named."""

from datetime import datetime
from decimal import Decimal

import pytest
import sqlglot

from datasources.models import Datasource
from jobs.models import Job
from runs.models import Status
from tests.support import servers
from tests.support.dashboard import edit_all, log_of
from tests.support.jobs import ROOT
from tests.support.people import command
from tests.support.systems import rows_of

ORACLE = ROOT / "docs/examples/oracle-to-mysql.yaml"
SQLSERVER = ROOT / "docs/examples/postgresql-sqlserver.yaml"


@pytest.fixture
def apply(db, monkeypatch):
    """Each end is a test's database, or a URL at which nothing listens."""

    def run(path, **ends):
        for name, end in ends.items():
            settings = getattr(end, "settings", {"username": "etl", "password": "pw"})
            monkeypatch.setenv(f"{name}_URL", getattr(end, "jdbc_url", end))
            monkeypatch.setenv(f"{name}_USER", settings["username"])
            monkeypatch.setenv(f"{name}_PASSWORD", settings["password"])
        command("apply", path)
        return {job.name: job for job in Job.objects.all()}

    return run


@pytest.fixture
def sync(run_job):
    def run(job):
        ended = run_job(job)
        assert ended.status in (Status.SUCCEEDED, Status.UNCHANGED), log_of(ended)
        return ended

    return run


def kinds():
    return dict(Datasource.objects.values_list("name", "kind"))


def test_the_oracle_example_is_applied(apply):
    place = f"127.0.0.1:{servers.free_port()}"
    jobs = apply(ORACLE, ERP=f"jdbc:oracle:thin:@{place}:ERP", REPORTS=f"jdbc:mysql://{place}/r")
    assert kinds() == {"erp": "oracle", "reports": "mysql"}
    table = jobs["order-report"].tables.get()
    given = [name.upper() for name in sqlglot.parse_one(table.spec.query, "oracle").named_selects]
    assert [column.source for column in table.spec.columns] == given
    assert table.spec.cursor in given


def test_the_sql_server_example_is_applied(apply):
    place = f"127.0.0.1:{servers.free_port()}"
    erp = f"jdbc:sqlserver://{place};DatabaseName=erp"
    jobs = apply(SQLSERVER, SHOP=f"jdbc:postgresql://{place}/shop", ERP=erp)
    assert kinds() == {"erp": "sqlserver", "shop": "postgresql"}
    assert {name: (job.schedule.cron, job.tables.count()) for name, job in jobs.items()} == {
        "shop-to-erp": ("* * * * *", 2),
        "erp-to-shop": ("* * * * *", 2),
    }


def test_the_oracle_example_runs(oracle, mariadb, apply, engine, sync):
    oracle.execute(
        "create table customers (customer_id number primary key, name nvarchar2(20), "
        "updated_at date default sysdate)",
        "create table orders (order_id number primary key, customer_id number, amount number, "
        "ordered_at date, note clob, updated_at date default sysdate)",
        "insert into customers (customer_id, name) values (1, unistr('\\540d'))",
        "insert into orders values (7, 1, 0.1234567890123456789, "
        "timestamp '2024-01-31 10:20:30', 'long', sysdate)",
    )
    apply(ORACLE, ERP=oracle, REPORTS=mariadb)
    edit_all(engine=engine)
    job = Job.objects.get()
    sync(job)
    oracle.execute("update orders set note = '', updated_at = sysdate")
    sync(job)
    assert rows_of(mariadb, "order_report", "order_id, customer, amount, ordered_at, note") == [
        (7, "名", Decimal("0.1234567890123456789"), datetime(2024, 1, 31, 10, 20, 30), None)
    ]


def test_the_sql_server_example_runs(sqlserver, postgresql, apply, engine, sync):
    stamp = "updated_at timestamptz not null default now()"
    postgresql.execute(
        f"create table customers (id int primary key, v varchar(20), {stamp})",
        f"create table orders (id int primary key, v numeric(9,2), {stamp})",
        "insert into customers values (1, '名😀'), (2, '')",
        "insert into orders values (1, 9.5)",
    )
    sqlserver.execute(
        "create table products (id int identity primary key, v nvarchar(20), version rowversion)",
        "create table stock (id int primary key, v int, version rowversion)",
        "insert into products (v) values (N'茶壶'), (null)",
        "insert into stock (id, v) values (1, 5)",
    )
    apply(SQLSERVER, SHOP=postgresql, ERP=sqlserver)
    edit_all(engine=engine)
    jobs = Job.objects.order_by("pk")

    def sync_both_ways():
        written = [sync(job).rows_written for job in jobs]
        for table in ("customers", "orders", "products", "stock"):
            assert rows_of(sqlserver, table, "id, v") == rows_of(postgresql, table, "id, v")
        return written

    assert sync_both_ways() == [3, 3]
    postgresql.execute("insert into orders values (2, 0.01)")
    sqlserver.execute("update products set v = N'kettle' where id = 2")
    # A recent row may be read again beside the one that changed, but never all three.
    assert set(sync_both_ways()) <= {1, 2}


def test_a_late_commit_is_not_passed_by_a_rowversion(sqlserver, postgresql, make_job, sync):
    sqlserver.execute("create table t (id int primary key, version rowversion)")
    table = {"source_table": "t", "mode": "append", "cursor": "version"}
    job = make_job(sqlserver, postgresql, [table])
    with sqlserver.connect() as connection:
        connection.cursor().execute("begin transaction; insert into t (id) values (1)")
        sqlserver.execute("insert into t (id) values (2)")
        sync(job)
        sync(job)
        connection.cursor().execute("commit")
    sync(job)
    assert rows_of(postgresql, "t", "id") == [(1,), (2,)]
