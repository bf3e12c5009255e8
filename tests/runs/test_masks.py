"""What a run shows of values that are to be masked, and of passwords."""

import json

import pytest
from django.conf import settings

from jobs.plans.portable_json import table_json
from jobs.raw_json.masks import MASK, Scrubber
from runs.models import RejectedRow
from tests.support import jobs
from tests.support.dashboard import log_of
from tests.support.datax_jobs import job_text, reader, writer
from tests.support.files import plugin
from tests.support.servers import PASSWORD
from tests.support.systems import Folder, insert, rows_of

PHONE = "13812345678"


def masked(name, start):
    mask = {"name": "dx_replace", "arguments": [str(start), "4", "****"]}
    return {"source": name, "target": name, "transforms": [mask]}


def all_that_is_shown(client, run):
    table = run.tables.get()
    download = client.get(f"/runs/{run.pk}/tables/{table.pk}/rejects/")
    pages = client.get(run.get_absolute_url()).text + b"".join(download.streaming_content).decode()
    return pages + log_of(run) + run.cause


def test_a_row_that_one_mask_rejects_shows_no_value_of_another(
    postgresql, make_job, run_job, signed_in, engine
):
    postgresql.execute(
        "create table people (id int, card text, phone text)",
        f"insert into people values (1, '4711', '{PHONE}'), (2, '123456789012', '{PHONE}')",
    )
    columns = [{"source": "id", "target": "id"}, masked("card", 8), masked("phone", 3)]
    table = {"source_table": "people", "target_table": "copy", "columns": columns}
    run = run_job(make_job(postgresql, postgresql, [table], engine=engine, error_limit=1))
    assert (run.status, run.rows_written) == ("with_rejects", 1)
    assert RejectedRow.objects.get().values == ["1", MASK, MASK]
    shown = all_that_is_shown(signed_in, run)
    assert PHONE not in shown
    assert "'4711'" not in shown


def test_a_line_that_cannot_be_read_shows_no_field(file_root, make_job, run_job, signed_in):
    (file_root / "people.csv").write_text(f"id,phone\n1,Lee,{PHONE}\n2,{PHONE}\n")
    columns = [{"source": "id", "target": "id"}, masked("phone", 3)]
    table = {"source_table": "people.csv", "target_table": "people", "columns": columns}
    run = run_job(make_job(Folder(file_root), tables=[table], error_limit=1))
    assert (run.rows_written, RejectedRow.objects.get().number) == (1, 2)
    assert PHONE not in all_that_is_shown(signed_in, run)


@pytest.mark.parametrize("errors", [0, 1])
def test_a_value_that_cannot_be_converted_is_not_quoted(
    tmp_path, make_job, run_job, signed_in, engine, errors
):
    (tmp_path / "a.csv").write_text(f"1,+86 {PHONE}\n")
    columns = [{"index": index, "type": "long"} for index in (0, 1)]
    source = plugin("txtfilereader", path=[f"{tmp_path}/a.csv"], column=columns)
    mask = {"name": "dx_substr", "parameter": {"columnIndex": 1, "paras": ["0", "3"]}}
    document = jobs.job(source, plugin("streamwriter"), errors=errors, transformers=[mask])
    run = run_job(make_job(raw_json=json.dumps(document), engine=engine))
    assert RejectedRow.objects.count() == 1
    assert PHONE not in all_that_is_shown(signed_in, run)


def test_a_password_that_is_the_user_name_is_not_given_away(postgresql, make_job, run_job, engine):
    name = f"{postgresql.name}_user"
    postgresql.execute(
        f"create role {name} login superuser password '{name}'", "create table t (id int)"
    )
    ends = reader(postgresql, "t"), writer(postgresql, "t")
    for end in ends:
        end["parameter"] |= {"username": name, "password": name}
    run = run_job(make_job(raw_json=job_text(*ends), engine=engine))
    assert run.status == "succeeded"
    shown = json.loads(run.tables.get().job_json)["job"]["content"][0]["reader"]["parameter"]
    assert (shown["username"], shown["password"]) == (name, MASK)


@pytest.mark.parametrize(
    "text",
    [
        "u=etl&password=%s&x",
        '"pwd": "%s"',
        "PASSWORD '%s' for etl",
        "x://etl:%s@h",
        ":thin:etl/%s@h",
    ],
)
def test_such_a_password_is_still_masked_where_it_stands_as_one(text):
    scrub = Scrubber('{"username": "etl"}')
    scrub.learn(["etl"])
    assert scrub(text % "etl") == text % MASK


PHONES = {
    PHONE: "138****5678",
    f"+86 {PHONE}": "+86********5678",
    "1381234567": "13****4567",
    "62345678": "****5678",
    "😀2345😀": "****5😀",
    "12          ": "**",
    "": "",
    None: None,
}


def test_the_phone_mask_takes_any_value(postgresql, make_job, run_job, signed_in, engine):
    postgresql.execute("create table people (id int, phone text, fax text)")
    insert(postgresql, "people", [(n, phone, phone) for n, phone in enumerate(PHONES)])
    mask, start = {"name": "mask_phone"}, {"name": "dx_substr", "arguments": ["0", "5"]}
    columns = [
        {"source": "id", "target": "id"},
        {"source": "phone", "target": "phone", "transforms": [mask]},
        {"source": "fax", "target": "fax", "transforms": [mask, mask, start]},
    ]
    table = {"source_table": "people", "target_table": "copy", "columns": columns}
    job = make_job(postgresql, postgresql, [table], engine=engine)
    run = run_job(job)
    expected = [(n, shown, shown and shown[:5]) for n, shown in enumerate(PHONES.values())]
    assert rows_of(postgresql, "copy") == expected, log_of(run)
    assert PHONE not in all_that_is_shown(signed_in, run)

    postgresql.execute("delete from copy")
    download = json.loads(table_json(job.spec, job.spec.tables[0]))
    for end in ("reader", "writer"):
        download["job"]["content"][0][end]["parameter"]["password"] = PASSWORD
    jobs.run(download, datax_home=settings.DATAX_HOME or None).succeeded()
    assert rows_of(postgresql, "copy") == expected
