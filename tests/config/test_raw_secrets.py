"""Secrets in raw job JSON: stored encrypted, shown masked, and back in place when the job runs."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import SyncError
from jobs.models import Job
from jobs.raw_json import raw

FRAME = """{"job": {"content": [{"writer": {"name": "streamwriter"},
  "reader": {"name": "anyreader", "parameter": {%s}}}]}}"""


def parameter_of(text, secrets):
    return raw.reveal(text, secrets, {})["job"]["content"][0]["reader"]["parameter"]


@pytest.mark.parametrize(
    "written",
    [
        '"password": "hunter2"',
        "password: 'hunter2'",
        '"userPassword" /* old */ :\n "hunter2"',
        '"PASSWD": "hunter2"',
        '"accessKey": "hunter2"',
        '"password": ["hunter2"]',
        '"password": ["first", "hunter2"]',
        '"pass\\u0077ord": "hunter2"',
        '"password": "$hunter2"',
        '"hadoopConfig": {"fs.s3a.secret.key": "hunter2"}',
        '"headers": {"Authorization": "Bearer hunter2"}',
        '"sasl.jaas.config": "Module required username=\\"u\\" password=\\"hunter2\\";"',
        '"jdbcUrl": "jdbc:mysql://h/db?user=u&password=hunter2&useSSL=false"',
        "jdbcUrl: 'jdbc:mysql://h/db?password=hunter2'",
        '"jdbcUrl": "jdbc:sqlserver://h;user=u;password=hunter2;DatabaseName=d"',
        '"jdbcUrl": "jdbc:oracle:thin:scott/hunter2@h:1521:x"',
        '"address": ["mongodb://u:hunter2@h/db"]',
        '"address": "mongodb://u:p@hunter2@h/db"',
        '"username": "u" // "password": "hunter2"\n',
        '"username": "u" // old password: hunter2\n',
        '"username": "u" // the old pwd = "hunter2" (until May)\n',
        '"username": "u" /* db_password=a hunter2 */, "port": 1',
        '"username": "u" /* 旧密码：hunter2\n */',
        '"url": "http://h/*", "a": "*/" // password: it\'s hunter2\n',
    ],
)
def test_a_secret_is_hidden_wherever_it_is_written(written):
    text, secrets = raw.hide_secrets(FRAME % written, "", {})
    assert "hunter2" not in text
    assert parameter_of(text, secrets) == parameter_of(FRAME % written, {})
    assert raw.hide_secrets(text, text, secrets) == (text, secrets)
    assert raw.hide_secrets(raw.unmask(text, secrets), text, secrets) == (text, secrets)


@pytest.mark.parametrize("written", ["918273645 // note\n", "918273645 /* a */,", "-918273645"])
def test_a_password_without_quotes_is_hidden(written):
    text, secrets = raw.hide_secrets(FRAME % f'"password": {written}', "", {})
    assert "918273645" not in text
    assert parameter_of(text, secrets) == {"password": written.split()[0]}


def test_a_password_that_a_comment_has_blanked_out_stays():
    text = FRAME % '"a": 1 // password: ******\n'
    assert raw.hide_secrets(text, "", {}) == (text, {})


def test_a_comment_that_only_speaks_of_a_password_stays():
    text = FRAME % '"a": 1 // ask for the password first; token: "${token}"\n /* password: */'
    assert raw.hide_secrets(text, "", {}) == (text, {})


@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: "$" not in text))
def test_any_password_comes_back_unchanged(password):
    text, secrets = raw.hide_secrets(FRAME % f'"password": {json.dumps(password)}', "", {})
    assert '"password": "******#1"' in text
    assert parameter_of(text, secrets) == {"password": password}
    assert raw.hide_secrets(raw.unmask(text, secrets), text, secrets) == (text, secrets)


def test_a_variable_is_no_secret_and_stays_in_sight():
    text = FRAME % '"password": "${pw}"'
    assert raw.hide_secrets(text, "", {}) == (text, {})


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        (("db.example", "other.example"), "address has changed"),
        (("******#1", "******#7"), "stands for no saved secret"),
        (("******#1", "******"), "only a mask"),
        (('"where": "1"', '"where": "******#1"'), "where no secret belongs"),
    ],
)
def test_a_mask_cannot_carry_its_secret_elsewhere(edit, refusal):
    written = '"password": "hunter2", "where": "1", "jdbcUrl": "jdbc:mysql://db.example/x"'
    text, secrets = raw.hide_secrets(FRAME % written, "", {})
    with pytest.raises(SyncError, match=refusal):
        raw.hide_secrets(text.replace(*edit), text, secrets)


def test_the_api_shows_masks_and_an_edit_keeps_the_secrets(api):
    text = FRAME % '"password": "hunter2", "where": "id > 1", "token": "${token}"'
    body = {"name": "x", "raw_json": text, "parameters": {"token": "hunter3"}}
    shown = api.post("/api/jobs/", body).json()
    assert "hunter" not in json.dumps(shown)
    shown["raw_json"] = shown["raw_json"].replace("id > 1", "id > 2")
    assert api.put(f"/api/jobs/{shown['id']}/", shown).status_code == 200
    job = Job.objects.get()
    assert (job.raw_secrets, job.parameters) == ({"1": "hunter2"}, {"token": "hunter3"})


def test_an_unsafe_url_option_is_refused_when_saved_and_when_a_parameter_brings_it(api):
    text = FRAME % '"connection": [{"jdbcUrl": ["jdbc:mysql://db.example/x?%s"]}]'
    answer = api.post("/api/jobs/", {"name": "x", "raw_json": text % "autoDeserialize=true"})
    assert "autoDeserialize" in answer.json()["raw_json"][0]
    with pytest.raises(SyncError, match="autoDeserialize"):
        raw.reveal(text % "${more}", {}, {"more": "autoDeserialize=true"})
