"""A pytest plugin: older and newer servers than the usual ones, set up as people run them.

MySQL has its binary log and GTIDs on, and Syncdeck's account there has no SUPER, as on a managed
server. SYNCDECK_TEST_RELEASES names the folder that holds each release in a folder of its name.

PYTEST_DONT_REWRITE, since other plugins import this one first.
"""

import os
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import live, servers

# The names of their fixtures, and the kind of each.
RELEASES = {
    **dict.fromkeys(("postgresql_10", "postgresql_18", "pgbouncer"), "postgresql"),
    **dict.fromkeys(("mysql_5_7", "mysql_8_4"), "mysql"),
}
_VARIABLE = "SYNCDECK_TEST_RELEASES"
_REPLICATION = ("--log-bin=log", "--server-id=1", "--gtid-mode=ON", "--enforce-gtid-consistency")


def pytest_addoption(parser):
    parser.addoption(
        "--release",
        action="append",
        default=[],
        choices=[name for name in RELEASES if name != "pgbouncer"],
        help="give the tests this release in place of the usual server of its kind",
    )


@pytest.fixture
def server_of(request):
    """Gives the usual server of a kind, or the one that --release names."""
    chosen = {RELEASES[name]: name for name in request.config.getoption("release")}
    return lambda kind: request.getfixturevalue(f"{chosen.get(kind, kind)}_server")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of one release go to one worker, so that it starts once."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        for name in RELEASES.keys() & {*item.fixturenames, *map(str, parameters)}:
            item.add_marker(pytest.mark.xdist_group(name))


def _home(name):
    home = Path(os.environ.get(_VARIABLE, ""), name)
    if not (home / "bin").is_dir():
        pytest.skip(f"{_VARIABLE} names no folder that holds {name}")
    return home


@contextmanager
def _managed_mysql(name):
    home = _home(name)
    # conda-forge's 5.7 does not find the texts of its errors by itself.
    options = [*_REPLICATION, f"--lc-messages-dir={home / 'share' / 'mysql'}"]
    with servers.mysql(home=home, options=options, zone="Europe/Berlin") as server:
        account = "tenant@'127.0.0.1'"
        server.execute(
            f"create user {account} identified by {servers.MYSQL_PASSWORD}",
            rf"grant all on `test\_%`.* to {account}",
            f"grant process on *.* to {account}",
        )
        yield replace(server, username="tenant")


@pytest.fixture(scope="session")
def postgresql_10_server():
    with servers.postgresql(home=_home("postgresql-10")) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql_18_server():
    with servers.postgresql(home=_home("postgresql-18")) as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer_server(postgresql_server):
    yield from servers.or_skip(live.pgbouncer(postgresql_server))


@pytest.fixture(scope="session")
def mysql_5_7_server():
    with _managed_mysql("mysql-5.7") as server:
        yield server


@pytest.fixture(scope="session")
def mysql_8_4_server():
    with _managed_mysql("mysql-8.4") as server:
        yield server


@pytest.fixture
def postgresql_10(postgresql_10_server):
    with postgresql_10_server.fresh() as database:
        yield database


@pytest.fixture
def postgresql_18(postgresql_18_server):
    with postgresql_18_server.fresh() as database:
        yield database


@pytest.fixture
def pgbouncer(postgresql_server, pgbouncer_server):
    with postgresql_server.fresh() as database:
        yield pgbouncer_server(database)


@pytest.fixture
def mysql_5_7(mysql_5_7_server):
    with mysql_5_7_server.fresh() as database:
        yield database


@pytest.fixture
def mysql_8_4(mysql_8_4_server):
    with mysql_8_4_server.fresh() as database:
        yield database
