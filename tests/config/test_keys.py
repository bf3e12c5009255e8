import json
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.keys import private_key
from tests.support.site import ROOT

SHOW = """
import json, config.settings as s
names = "SECRET_KEY ENCRYPTION_KEY DEBUG FILE_ROOTS ALLOWED_HOSTS CELERY_BROKER_URL".split()
print(json.dumps({n: getattr(s, n) for n in names} | s.DATABASES["default"], default=str))
"""


def start(home, **environment):
    environment = os.environ | {"SYNCDECK_HOME": str(home)} | environment
    command = [sys.executable, "-c", SHOW]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_first_start_makes_private_keys_and_needs_no_server(tmp_path):
    home = tmp_path / "new" / "home"
    first = json.loads(start(home).stdout)
    assert first["DEBUG"] is False
    assert first["FILE_ROOTS"] == [str(home / "files")]
    assert "sqlite" in first["ENGINE"]
    assert first["CELERY_BROKER_URL"].startswith("sqlite")
    assert first["SECRET_KEY"] != first["ENCRYPTION_KEY"]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert [stat.S_IMODE(key.stat().st_mode) for key in home.glob("*.key")] == [0o600, 0o600]
    assert private_key(home / "encryption.key") == first["ENCRYPTION_KEY"]
    assert private_key(tmp_path / "other.key") != first["ENCRYPTION_KEY"]


def test_the_environment_takes_the_place_of_the_defaults(tmp_path):
    (tmp_path / "secret").write_text("from a file\n")
    environment = {
        "SYNCDECK_ENCRYPTION_KEY_FILE": str(tmp_path / "secret"),
        "SYNCDECK_FILE_ROOTS": f"{tmp_path}/a:{tmp_path}/b",
        "SYNCDECK_URL": "https://sync.example/",
        "SYNCDECK_WORKER_SLOTS": "",
        "DATABASE_URL": "postgres://etl:pw@db.example/syncdeck",
        "REDIS_URL": "redis://cache.example/2",
    }
    found = json.loads(start(tmp_path / "home", **environment).stdout)
    assert found["ENCRYPTION_KEY"] == "from a file"
    assert not (tmp_path / "home" / "encryption.key").exists()
    assert found["FILE_ROOTS"] == [f"{tmp_path}/a", f"{tmp_path}/b"]
    assert "sync.example" in found["ALLOWED_HOSTS"]
    assert (found["HOST"], found["CELERY_BROKER_URL"]) == ("db.example", "redis://cache.example/2")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SYNCDECK_RETENTION_DAYS", "a month"),
        ("SYNCDECK_WORKER_SLOTS", "0"),
        ("SYNCDECK_LANGUAGE", "fr"),
        ("SYNCDECK_TIME_ZONE", "Mars/Olympus"),
        ("SYNCDECK_SECRET_KEY_FILE", "/no/such/file"),
        ("DATABASE_URL", "mysql://etl:pw@db.example/syncdeck"),
        ("SYNCDECK_HOME", "/dev/null/home"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line_that_names_it(tmp_path, name, value):
    result = start(tmp_path, **{name: value})
    assert result.returncode == 1
    assert name in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_manual_lists_every_setting():
    names = re.findall(r'env\.\w+\(\s*"(\w+)"', (ROOT / "config/settings.py").read_text())
    # The engine runs without Django's settings, and reads this one itself.
    driver = (ROOT / "engine/connectors/oracle/driver.py").read_text()
    names += re.findall(r'environ\.get\("(SYNCDECK_\w+)"', driver)
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/configuration.md").read_text(), re.M)
    assert sorted(listed) == sorted(names)


def test_processes_that_start_together_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(private_key, [tmp_path / "key"] * 8))
    assert len(keys) == 1
    assert os.listdir(tmp_path) == ["key"]


def test_an_empty_key_file_is_refused(tmp_path):
    (tmp_path / "key").touch()
    with pytest.raises(SystemExit, match="is empty"):
        private_key(tmp_path / "key")
