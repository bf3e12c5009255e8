"""`manage.py import_datax_web`, from a database laid out as datax-web's is."""

import base64
import hashlib
import json
from datetime import datetime, timedelta
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from django.core.management import CommandError

from datasources.models import Datasource
from import_export.datax_web.cipher import PUBLISHED_KEY, decrypt
from jobs.models import Job
from teams.models import Project
from tests.support import systems
from tests.support.datax_jobs import job_text, reader, stream_job, writer
from tests.support.people import command
from tests.support.servers import PASSWORD, USER

SHANGHAI = ZoneInfo("Asia/Shanghai")
TABLES = {
    "job_project": "name text, description text, flag tinyint default 1",
    "job_jdbc_datasource": """datasource_name text, datasource text, jdbc_username text,
        jdbc_password text, jdbc_url text, status tinyint default 1""",
    "job_info": """job_cron text, job_desc text, project_id int, alarm_email text,
        executor_block_strategy text, executor_timeout int, executor_fail_retry_count int,
        glue_type varchar(50) default 'BEAN', child_jobid text, trigger_status tinyint,
        job_json text, jvm_param text, increment_type tinyint, replace_param text,
        replace_param_type text, inc_start_time datetime, inc_start_id varchar(20),
        partition_info text, reader_table text, primary_key text, datasource_id bigint""",
}


def encrypt(text, key=PUBLISHED_KEY):
    secret = hashlib.sha1(hashlib.sha1(key.encode()).digest()).digest()[:16]
    missing = 16 - len(text.encode()) % 16
    cipher = Cipher(algorithms.AES(secret), modes.ECB()).encryptor()
    return base64.b64encode(cipher.update(text.encode() + bytes([missing] * missing))).decode()


class OldSite:
    def __init__(self, database):
        self.database = database
        for name, columns in TABLES.items():
            database.execute(f"create table {name} (id int auto_increment primary key, {columns})")

    def add(self, table="job_info", **values):
        with self.database.connect() as connection, connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(values))
            sql = f"insert into {table} ({', '.join(values)}) values ({marks})"
            cursor.execute(sql, list(values.values()))
            return cursor.lastrowid

    def add_datasource(self, name, database, key=PUBLISHED_KEY):
        account = {"jdbc_username": encrypt(USER, key), "jdbc_password": encrypt(PASSWORD, key)}
        return self.add(
            "job_jdbc_datasource", datasource_name=name, jdbc_url=database.jdbc_url, **account
        )

    def move(self, *options):
        account = f"{USER}:{quote(PASSWORD, safe='')}"
        url = f"mysql://{account}@127.0.0.1:{self.database.port}/{self.database.name}"
        return command("import_datax_web", url, *options)


@pytest.fixture
def old(db, mariadb_server):
    with mariadb_server.fresh() as database:
        yield OldSite(database)


def built(reading, writing):
    """As datax-web's builder writes a job."""
    for plugin in (reading, writing):
        plugin["parameter"] |= {"username": encrypt(USER), "password": encrypt(PASSWORD)}
    limits = {"speed": {"channel": 3, "byte": 1048576}}
    return job_text(reading, writing, errorLimit={"record": 0, "percentage": 0.02}, **limits)


def test_the_cipher_is_datax_webs():
    assert decrypt("yRjwDFuoPKlqya9h9H2Amg==", PUBLISHED_KEY) == "root"
    assert encrypt("root") == "yRjwDFuoPKlqya9h9H2Amg=="
    assert [decrypt(text, PUBLISHED_KEY) for text in ("root", "密码", "")] == ["root", "密码", ""]


@pytest.mark.parametrize("cursors", [True, False], ids=["tables", "queries"])
def test_each_kind_of_increment_goes_on_from_its_old_mark(
    old, mariadb, postgresql, run_job, engine, cursors
):
    now = datetime.now(SHANGHAI).replace(tzinfo=None, microsecond=0)
    mark, yesterday = now - timedelta(hours=2), (now - timedelta(days=1)).date()
    mariadb.execute("create table events (id int primary key, at datetime, dt date)")
    moments = (mark - timedelta(seconds=1), mark, mark + timedelta(hours=1))
    days = (yesterday - timedelta(days=1), yesterday, now.date())
    systems.insert(mariadb, "events", list(zip((1, 2, 3), moments, days, strict=True)))
    source = old.add_datasource("商城", mariadb)
    old.add_datasource("dw", postgresql)
    project = old.add("job_project", name="Sales")

    def add(name, where, **settings):
        postgresql.execute(f"create table {name} (id int, at timestamp)")
        reading = reader(mariadb, "events", column=["`id`", "`at`"], where=where)
        if not cursors:
            reading = reader(mariadb, query=f"select id, at from events where {where or 'true'}")
        text = built(reading, writer(postgresql, name, column=["id", "at"]))
        return old.add(
            job_desc=name, job_json=text, project_id=project, job_cron="0 0 1 * * ?", **settings
        )

    child = add("child", "")
    add(
        "by_id",
        "id > ${startId} and id <= ${endId}",
        increment_type=1,
        replace_param="-DstartId='%s' -DendId='%s'",
        inc_start_id="1",
        reader_table="events",
        primary_key="id",
        datasource_id=source,
        child_jobid=str(child),
    )
    add(
        "by_time",
        "at >= '${from}' and at < '${to}'",
        increment_type=2,
        replace_param="-Dfrom='%s' -Dto='%s'",
        replace_param_type="yyyy-MM-dd HH:mm:ss",
        inc_start_time=mark,
    )
    # The server is at +08:00, as datax-web is.
    add(
        "by_epoch",
        "at > from_unixtime(${lastTime}) and at <= from_unixtime(${currentTime})",
        increment_type=2,
        replace_param="-DlastTime='%s' -DcurrentTime='%s'",
        replace_param_type="Timestamp",
        inc_start_time=mark,
    )
    add(
        "by_partition",
        "concat('dt=', dt) = '${partition}'",
        increment_type=3,
        partition_info="dt,-1,yyyy-MM-dd",
    )

    report = old.move()
    assert (report.count("form-built job"), report.count("now the cursor")) == (5, 3 * cursors)
    assert {*Datasource.objects.values_list("name", "project__name")} == {
        ("商城", "Sales"),
        ("dw", "Sales"),
    }
    jobs = {job.name: job for job in Job.objects.filter(project__name="Sales", engine=engine)}
    assert not any(job.spec.bytes_per_second for job in jobs.values())
    expected = {"by_id": [2, 3], "by_time": [2, 3], "by_epoch": [3], "by_partition": [2]}
    for name in expected:
        assert (run := run_job(jobs[name])).status == "succeeded", run.cause
    expected["child"] = [1, 2, 3]
    assert {name: [n for n, _at in systems.rows_of(postgresql, name)] for name in jobs} == expected

    mariadb.execute("insert into events (id) values (4)")
    old.database.execute("update job_info set inc_start_id = 3 where job_desc = 'by_id'")
    assert "its watermark is left alone" in old.move()
    run_job(jobs["by_id"])
    assert systems.rows_of(postgresql, "by_id", "id") == [(2,), (3,), (4,)]


@pytest.mark.parametrize(
    ("where", "rest"),
    [
        ("`id`>=${a} AND `id`<${b}", ""),
        ("n = 1 and id > '${a}' and id <= '${b}' and n in (1, 2)", "n = 1 AND n in (1, 2)"),
        ("n = 1 or n = 2 and id > ${a} and id <= ${b}", None),
        ("not (n = 1 and id > ${a} and id <= ${b} and n = 2)", None),
        ("id > ${a} - 5 and id <= ${b}", None),
        ("id > ${a} and n <= ${b}", None),
        ("id >= ${a} and id <= ${b}", None),
        ("id > ${a} and id <= ${b} and n < ${b}", None),
    ],
)
def test_only_a_plain_window_becomes_a_cursor_and_its_mark_follows(old, where, rest):
    here = old.database
    here.execute("create table t (id int primary key, n int)", "create table u (id int, n int)")
    systems.insert(here, "t", [(number, 1) for number in range(1, 9)])
    old.add(
        job_desc="x",
        job_json=built(reader(here, "t", where=where), writer(here, "u")),
        increment_type=1,
        replace_param="-Da=%s -Db=%s",
        inc_start_id="3",
        reader_table="t",
        primary_key="id",
        datasource_id=old.add_datasource("here", here),
    )
    old.move()
    here.execute("update job_info set inc_start_id = 6")
    old.move()
    table = Job.objects.get().tables.get()
    found = table.spec.cursor, table.spec.where, [mark.value for mark in table.marks.all()]
    mark = "5" if ">=" in where else "6"
    assert found == (("", where, []) if rest is None else ("id", rest, [mark]))


def test_policies_come_over_and_the_report_says_what_did_not(old, settings):
    settings.TIME_ZONE = "UTC"
    text = stream_job()
    old.add("job_jdbc_datasource", datasource_name="hbase", jdbc_url="zookeeper:2181")
    old.add("job_jdbc_datasource", datasource_name="deleted", status=0)
    old.add(
        job_desc="夜间",
        job_json=text,
        job_cron="0 30 2 ? * 6#3",
        trigger_status=1,
        executor_block_strategy="DISCARD_LATER",
        executor_timeout=5,
        executor_fail_retry_count=2,
        alarm_email="a@example.com,b@example.com",
        jvm_param="-Xms1G -Xmx2G -XX:+UseG1GC -Dregion=north",
        child_jobid="2,3,99",
    )
    old.add(
        job_desc="夜间",
        job_json=text,
        job_cron="not cron",
        child_jobid="1",
        alarm_email="x",
        increment_type=3,
        partition_info="dt,0,yyyyMMdd",
    )
    old.add(job_desc="clean up", glue_type="GLUE_SHELL")
    old.add(job_desc="broken", job_json="{")
    old.add(job_desc="no watermark", job_json=text, increment_type=1, replace_param="-Da=%s -Db=%s")

    dry = old.move("--dry-run")
    assert not Job.objects.exists()
    report = old.move()
    assert dry.splitlines()[:-1] == report.splitlines()[:-1]
    first, second = Job.objects.all()
    spec = first.spec
    assert (spec.overlap, spec.timeout, spec.retries, spec.jvm_memory) == ("skip", 300, 2, 2048)
    assert (first.alert_emails, first.parameters) == (
        "a@example.com, b@example.com",
        {"region": "north"},
    )
    assert (first.description, second.description) == ("Was scheduled in datax-web", "")
    assert (first.schedule.paused, first.schedule.next_at) == (True, None)
    friday = first.schedule.next_times(1)[0]
    assert (friday.weekday(), (friday.day - 1) // 7, friday.hour, friday.tzinfo) == (
        4,
        2,
        2,
        SHANGHAI,
    )
    assert (second.name, list(second.after.all())) == ("夜间 (2)", [first])
    came, left = report.split("Did not come over (4):")
    for words in (
        "-XX:+UseG1GC",
        "schedule not cron did not",
        "is malformed",
        "make a cycle",
        "a schedule in Asia/Shanghai",
        "99",
    ):
        assert words in came
    for words in ("datasource hbase", "Shell script", "not valid JSON", "gives its highest id"):
        assert words in left
    assert "deleted" not in report


def test_a_second_import_adds_nothing_and_takes_the_newest_mark(old, mariadb):
    source = old.add_datasource("shop", mariadb)
    old.add("job_project", name="Sales")
    increment = {"increment_type": 1, "replace_param": "-Da=%s -Db=%s", "datasource_id": source}
    old.add(
        job_desc="x",
        job_json=stream_job(),
        inc_start_id="5",
        reader_table="t",
        primary_key="id",
        **increment,
    )
    old.move()
    Job.objects.update(name="renamed here")
    old.database.execute("update job_info set inc_start_id = 8, job_desc = 'renamed there'")
    report = old.move()
    assert "Here already (3)" in report
    assert "Came over" not in report
    assert [model.objects.count() for model in (Project, Datasource, Job)] == [2, 1, 1]
    assert Job.objects.get().spec.first_start_id == 8


def test_another_key_is_asked_for_and_a_jobs_own_password_is_kept(old, mariadb):
    mariadb.execute("create table t (id int)")
    old.add_datasource("shop", mariadb, key="our own key")
    ends = [reader(mariadb, "t", column=["id"]), writer(mariadb, "t", column=["id"])]
    ends[1]["parameter"]["password"] = encrypt("an older password", "our own key")
    old.add(job_desc="x", job_json=json.dumps(json.loads(job_text(*ends))).replace("$", "\\u0024"))
    assert old.move().count("--aes-key") == 2
    report = old.move("--aes-key", "our own key")
    job = Job.objects.get()
    assert (job.source.name, job.target.secrets) == ("shop", {"password": "an older password"})
    assert "s3cr3t" not in report


def test_a_pasted_password_that_looks_like_ciphertext_stays_as_it_is(old):
    old.add_datasource("here", old.database)
    password = base64.b64encode(bytes(16)).decode()
    old.add(job_desc="x", job_json=stream_job(password=password))
    old.move()
    assert [*Job.objects.get().raw_secrets.values()] == [password]


def test_a_datasource_with_datax_webs_usual_options_goes_to_the_project_that_uses_it(old):
    options = "serverTimezone=Asia/Shanghai&useLegacyDatetimeCode=false&nullNamePatternMatchesAll=1"
    for name in ("shop", "shop_eu"):
        url = f"jdbc:mysql://127.0.0.1:{old.database.port}/{name}?{options}"
        old.add("job_jdbc_datasource", datasource_name=name, jdbc_url=url, jdbc_username=USER)
        project = old.add("job_project", name=name)
        old.add(job_desc=name, job_json=stream_job(jdbcUrl=url), project_id=project)
    old.move()
    assert [each.project.name for each in Datasource.objects.all()] == ["shop", "shop_eu"]


def test_a_wrong_database_or_url_gets_one_sentence(old):
    old.database.execute("drop table job_info")
    with pytest.raises(CommandError, match="no database of datax-web"):
        old.move()
    with pytest.raises(CommandError, match="no URL of a known system"):
        command("import_datax_web", "datax_web")


def test_a_clone_of_a_site_is_another_site_only_if_it_copies_other_databases(
    old, mariadb_server, mariadb, postgresql
):
    def add_to(site, source):
        text = built(reader(source, "orders"), writer(postgresql, "orders"))
        site.add(job_desc="orders", job_json=text)
        site.move()
        return Job.objects.count()

    assert add_to(old, mariadb) == 1
    with mariadb_server.fresh() as moved, mariadb_server.fresh() as staging:
        assert add_to(OldSite(moved), mariadb) == 1
        assert add_to(OldSite(staging), staging) == 2


def test_a_job_that_is_not_utf8_is_left_with_its_place_named(old):
    old.database.execute("alter table job_info modify job_json blob")
    for name, encoding in (("good", "utf-8"), ("bad", "gbk")):
        text = json.dumps(json.loads(stream_job()) | {"note": "订单"}, ensure_ascii=False)
        old.add(job_desc=name, job_json=text.encode(encoding))
    assert "In job_info, the job_json of row 2 is not UTF-8" in old.move()
    assert [job.name for job in Job.objects.all()] == ["good"]


def test_the_report_names_the_jobs_that_cannot_run_yet(old):
    old.add(job_desc="sound", job_json=stream_job())
    old.add(job_desc="stuck", job_json=stream_job().replace("streamreader", "mongodbreader"))
    report = old.move()
    assert "It cannot run yet. Neither the built-in engine nor DataX here has" in report
    assert "Imported, but cannot run yet (1): stuck\n" in report
