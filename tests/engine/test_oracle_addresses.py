"""Oracle's URLs and settings, as the driver's own parser reads them."""

import oracledb
import pytest

from engine.connectors import connect, parse_url
from engine.connectors.oracle import urls
from engine.errors import SyncError
from tests.support import servers

SETTINGS = {"host": "db", "database": "orcl", "username": "etl", "password": "pw"}


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("jdbc:oracle:thin:@db:1521:orcl", {"named_by": "sid"}),
        ("jdbc:oracle:thin:@//db:1522/orcl", {"port": "1522"}),
        ("jdbc:oracle:thin:@db/orcl:dedicated", {}),
        (
            'jdbc:oracle:thin:scott/"ti@ger"@db:1521/orcl',
            {"username": "scott", "password": "ti@ger"},
        ),
        (
            "jdbc:oracle:thin:@tcps://db/orcl?wallet_location=/w",
            {"tls": "verify-full", "wallet": "/w"},
        ),
        ("oracle+oracledb://u:p@db/?service_name=orcl", {"username": "u", "password": "p"}),
        (
            "jdbc:oracle:thin:@(DESCRIPTION = (LOAD_BALANCE=on)\n"
            " (ADDRESS = (PROTOCOL = TCP)(HOST = db)(PORT = 1521)) (ADDRESS=(PORT=1600)(HOST=b))\n"
            " (CONNECT_DATA = (SERVER = DEDICATED) (SERVICE_NAME = orcl)))",
            {"host": "db,b", "port": "1521,1600"},
        ),
    ],
)
def test_urls(url, settings):
    assert parse_url(url) == (
        "oracle",
        {"host": "db", "port": "1521", "database": "orcl"} | settings,
    )


def test_an_alias_is_refused_without_repeating_the_password():
    with pytest.raises(SyncError, match="DESCRIPTION") as caught:
        parse_url("jdbc:oracle:thin:scott/hunter2@prod")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"named_by": "sid", "port": "1600"},
        {"host": "a,b", "port": "1521,1600"},
        {"tls": "verify-ca"},
        {"tls": "verify-full", "wallet": "/a wallet", "named_by": "sid"},
    ],
)
def test_the_driver_and_a_job_read_the_address_as_it_was_meant(settings):
    system = connect("oracle", SETTINGS | settings)
    assert connect("oracle", SETTINGS | parse_url(system.jdbc_url)[1]).settings == system.settings
    read = oracledb.ConnectParams()
    read.parse_connect_string(urls.descriptor(system.settings, system.hosts))
    assert read.host in (settings.get("host", "db"), ["a", "b"])
    assert (read.sid if "named_by" in settings else read.service_name) == "orcl"
    assert read.wallet_location == settings.get("wallet")
    if "tls" in settings:
        assert (read.protocol, read.ssl_server_dn_match) == ("tcps", "full" in settings["tls"])


@pytest.mark.parametrize(
    "wrong", [{"database": "a)(HOST=b"}, {"wallet": '")(A=b'}, {"password": ""}]
)
def test_a_malformed_setting_is_named(wrong):
    with pytest.raises(SyncError) as caught:
        connect("oracle", SETTINGS | wrong).validate()
    assert [caught.value.setting] == list(wrong)


def test_a_closed_port_is_named():
    place = {"host": "127.0.0.1", "port": str(servers.free_port())}
    with pytest.raises(SyncError, match="Nothing listens") as caught:
        connect("oracle", SETTINGS | place).test()
    assert (caught.value.setting, caught.value.transient) == ("port", True)
