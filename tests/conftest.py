"""Fixtures for real servers. Each server starts once; each test gets an empty database."""

import gc
import os
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import servers
from tests.support.named_servers import VARIABLES

pytest_plugins = ["tests.support.releases"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

NO_DATAX = "DATAX_HOME is not set"
# No registry has these, so CI cannot install them.
_MAY_SKIP = (NO_DATAX, *(f"{variable} is not set" for variable in VARIABLES.values()))
# Renamed, so that only the tests that ask for DataX get it, and xdist's workers still know it.
_DATAX_HOME = os.environ.setdefault("SYNCDECK_TESTS_DATAX_HOME", os.environ.pop("DATAX_HOME", ""))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    strict = os.environ.get("SYNCDECK_TESTS_NEED_SERVERS")
    if strict and report.skipped and not any(why in str(report.longrepr) for why in _MAY_SKIP):
        report.outcome = "failed"
        report.longrepr = (
            f"Only the tests of DataX, SQL Server and Oracle may skip here: {report.longrepr}"
        )
    return report


@pytest.fixture(scope="session")
def postgresql_server():
    # The three servers are in three zones, so that no test passes by their agreeing.
    yield from servers.or_skip(servers.postgresql(options=["-c", "timezone=America/New_York"]))


@pytest.fixture(scope="session")
def mariadb_server():
    yield from servers.or_skip(servers.mariadb(options=["--default-time-zone=+08:00"]))


@pytest.fixture(scope="session")
def mysql_server():
    yield from servers.or_skip(
        servers.mysql(options=["--default-time-zone=SYSTEM"], zone="Europe/Berlin")
    )


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """Each worker has a SQLite file or a server of its own, so no name needs a suffix."""
    from django.db import connection

    if connection.vendor == "postgresql":
        port = request.getfixturevalue("postgresql_server").port
        connection.settings_dict.update(PORT=port, USER=servers.USER, PASSWORD=servers.PASSWORD)


@pytest.fixture(scope="session")
def redis_url():
    yield from servers.or_skip(servers.redis())


@pytest.fixture
def postgresql(server_of):
    with server_of("postgresql").fresh() as database:
        yield database


@pytest.fixture
def mariadb(mariadb_server):
    with mariadb_server.fresh() as database:
        yield database


@pytest.fixture
def mysql(server_of):
    """Oracle's MySQL as it ships, with `local_infile` off."""
    with server_of("mysql").fresh() as database:
        yield database


@pytest.fixture(scope="session")
def datax_home():
    if not _DATAX_HOME:
        pytest.skip(NO_DATAX)
    return Path(_DATAX_HOME)


@pytest.fixture
def wait_for():
    """Poll a condition until it gives something true, and return that."""

    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"{condition} did not come true in {seconds} s"
            time.sleep(0.03)
        return result

    return wait


def pytest_collection_finish():
    # Or each full collection would walk every module and every test, for a fifth of the time.
    gc.freeze()
    gc.set_threshold(20_000)
