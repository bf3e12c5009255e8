"""`manage.py import_jobs`, and the same through the API."""

import pytest
from django.core.management import CommandError, call_command

from datasources.models import Datasource
from jobs.models import Job
from tests.support import systems
from tests.support.datax_jobs import job_text, reader, stream_job, writer
from tests.support.people import command
from tests.support.ports import closed_port
from tests.support.servers import PASSWORD, Database


@pytest.fixture
def bring(db, tmp_path):
    def run(*options, **texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.json").write_text(text)
        return command("import_jobs", *(tmp_path / f"{name}.json" for name in texts), *options)

    return run


@pytest.fixture
def copy(warehouse):
    warehouse.execute("create table copy (n integer primary key, what text, at datetime)")
    return warehouse


def test_a_folder_is_imported_by_file_name_and_bad_files_are_named(db, tmp_path, capsys):
    files = {
        "每日 orders.v2.json": b"\xef\xbb\xbf" + stream_job().replace("\n", "\r\n").encode(),
        "deeper/UPPER.JSON": stream_job().encode(),
        "deeper/twice.json": stream_job().encode(),
        "twice.json": stream_job().encode(),
        "notes.txt": b"not a job",
        "broken.json": b'{"job": {\n"password": "hunter2" "x"}}',
        "gbk.json": '{\n"注释": 1}'.encode("gbk"),
        "empty.json": b" ",
        "other.json": b'{"name": "a package"}',
    }
    (tmp_path / "deeper").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CommandError, match="6 of 9 files were refused"):
        call_command("import_jobs", tmp_path, tmp_path / "absent.json", "--replace")
    assert sorted(Job.objects.values_list("name", flat=True)) == [
        "UPPER",
        "twice",
        "每日 orders.v2",
    ]
    refusals = capsys.readouterr().err
    for words in ("JSON at line 2", "Line 2 is not UTF-8", "is empty", "job is required"):
        assert words in refusals
    assert "No such file" in refusals
    assert "already exists" in refusals
    assert "hunter2" not in refusals


def test_connections_become_shared_datasources_and_jobs_form_built(
    bring, mariadb, postgresql, run_job
):
    mariadb.execute(
        "create table Users (Id int primary key, `order` varchar(9), phone varchar(11))",
        "insert into Users values (1, 'a', '13812345678'), (2, 'b', null)",
    )
    postgresql.execute(
        'create table people (phone text, "Order" text, id int primary key, origin text)',
        "insert into people values ('old', 'old', 9, 'old')",
        "create table totals (n bigint)",
    )
    mask = {"name": "dx_replace", "parameter": {"columnIndex": 2, "paras": ["3", "4", "****"]}}
    people = job_text(
        reader(mariadb, "Users", column=["ID, `order`", "phone", "'shop' as o"], where="Id < 2;"),
        writer(
            postgresql,
            "PEOPLE",
            column=["ID", '"Order"', "phone", "origin"],
            preSql=["truncate table @table"],
        ),
        [mask],
        speed={"channel": 2},
        errorLimit={"record": 3, "percentage": 0.02},
    )
    totals = job_text(
        reader(mariadb, query="select count(*) c from Users"), writer(postgresql, "totals")
    )
    assert bring(people=people, totals=totals).count("form-built") == 2
    assert [each.secrets for each in Datasource.objects.all()] == [{"password": PASSWORD}] * 2
    job = Job.objects.get(name="people")
    assert (job.spec.channels, job.spec.error_limit, job.tables.get().spec.mode) == (
        2,
        3,
        "replace",
    )
    assert [run_job(each).status for each in Job.objects.all()] == ["succeeded"] * 2
    assert systems.rows_of(postgresql, "people") == [("138****5678", "a", 1, "shop")]
    assert systems.rows_of(postgresql, "totals") == [(2,)]


def test_sql_is_imported_by_the_quotes_of_its_own_dialect(bring, shop, copy, run_job):
    copy.execute("create table notes (folder text, note text)")
    noting = "insert into notes select 'C:\\', 'a; b'"
    bring(x=job_text(reader(shop, "orders"), writer(copy, "copy", postSql=[noting])))
    job = Job.objects.get()
    assert (job.spec.is_raw, run_job(job).status) == (False, "succeeded")
    assert systems.rows_of(copy, "notes") == [("C:\\", "a; b")]


def test_stars_pair_columns_by_position_as_datax_does(bring, shop, copy, run_job):
    bring(x=job_text(reader(shop, "orders"), writer(copy, "copy", writeMode="replace")))
    job = Job.objects.get()
    assert (job.spec.is_raw, job.tables.get().spec.mode, run_job(job).status) == (
        False,
        "upsert",
        "succeeded",
    )
    assert systems.rows_of(copy, "copy") == systems.rows_of(shop, "orders")


@pytest.mark.parametrize(
    ("reading", "writing", "reason"),
    [
        ({"table": "orders,orders"}, {}, "not one URL and one table"),
        ({"table": "orders o join orders p"}, {}, "not the name of one table"),
        ({"mandatoryEncoding": "GBK"}, {}, "no job.content[0].reader.parameter.mandatoryEncoding"),
        ({"password": "${pw}"}, {}, "has a parameter"),
        ({"column": ["id"]}, {}, "reads 1 columns and writes 3"),
        ({}, {"writeMode": "insert ignore"}, "no writeMode insert ignore"),
        ({}, {"table": "absent"}, "could not be looked up"),
        ({"column": ["item"]}, {"column": ["what"], "writeMode": "update"}, "key"),
    ],
)
def test_what_the_forms_cannot_say_stays_raw(bring, shop, copy, reading, writing, reason):
    ends = (
        reader(shop, **{"table": "orders", **reading}),
        writer(copy, **{"table": "copy", **writing}),
    )
    printed = bring(x=job_text(*ends))
    assert "stays raw JSON" in printed
    assert reason in printed
    assert Job.objects.get().spec.is_raw
    assert not Datasource.objects.exists()


def test_a_job_whose_servers_are_away_comes_over_if_its_columns_are_certain(bring):
    with closed_port() as port:
        source, target = Database("mysql", port, "shop"), Database("postgresql", port, "dw")
        writing = writer(target, "t", column=["Id"])
        texts = {
            name: job_text(reader(source, "t", column=[column]), writing)
            for name, column in (("certain", "`Id`"), ("uncertain", "Id"), ("option", "id"))
        }
        texts["option"] = texts["option"].replace("useSSL=false", "noDatetimeStringSync=true")
        printed = bring(**texts)
    assert "no setting for the URL option noDatetimeStringSync" in printed
    [job] = Job.objects.exclude(source=None)
    assert (job.name, job.source.name, job.target.name, job.engine) == (
        "certain",
        "shop",
        "dw",
        "builtin",
    )
    assert [(each.source, each.target) for each in job.spec.tables[0].columns] == [("Id", "id")]


def test_replace_keeps_the_schedule_and_raw_keeps_the_json(bring, api, shop, copy):
    text = job_text(reader(shop, "orders"), writer(copy, "copy"))
    bring(x=text)
    api.patch(f"/api/jobs/{Job.objects.get().pk}/", {"schedule": "0 3 * * *"})
    with pytest.raises(CommandError, match="1 of 1"):
        bring(x=text)
    bring("--replace", "--raw", x=text)
    job = Job.objects.get()
    assert (job.spec.raw_json, job.schedule.cron) == (text, "0 3 * * *")
    answer = api.post("/api/jobs/import/", {"name": "x", "text": text, "replace": True}).json()
    assert (answer["job"]["kind"], answer["job"]["version"]) == ("form", 4)
    assert list(api.post("/api/jobs/import/", {"name": "y", "text": "{"}).json()) == ["text"]
