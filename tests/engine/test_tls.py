"""Each TLS mode checks what it promises, against servers with certificates made here."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from engine.errors import SyncError
from engine.jobjson import job_json
from tests.support import jobs, servers
from tests.support.systems import connector, plan_for, rows_of

pytestmark = pytest.mark.xdist_group("tls")

CIPHER = {
    "postgresql": "select cipher from pg_stat_ssl where pid = pg_backend_pid()",
    "mysql": "show status like 'Ssl_cipher'",
}


@contextmanager
def made_certificates():
    """Two authorities. `ours` has signed for a server at 127.0.0.1, and for a client."""
    openssl = servers.find_program("openssl")
    signed = "-CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE"
    options = {
        "ours": "",
        "stranger": "",
        "server": f"{signed} -addext subjectAltName=IP:127.0.0.1",
        "client": signed,
    }
    with servers.temporary_folder() as folder:
        for name, own in options.items():
            request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
            request += f" -subj /CN={name} -keyout {name}.key -out {name}.pem {own}"
            subprocess.run([openssl, *request.split()], cwd=folder, check=True, capture_output=True)
        shutil.chown(folder / "server.key", folder.stat().st_uid)
        yield folder


@pytest.fixture(scope="module")
def certificates():
    yield from servers.or_skip(made_certificates())


@pytest.fixture(scope="module", params=["postgresql", "mariadb"])
def tls_server(request, certificates):
    files = {"ca": "ours.pem", "cert": "server.pem", "key": "server.key"}
    form = {"postgresql": "--ssl_{}_file={}", "mariadb": "--ssl-{}={}"}[request.param]
    options = [form.format(role, certificates / name) for role, name in files.items()]
    yield from servers.or_skip(getattr(servers, request.param)(options=["--ssl=on", *options]))


def is_encrypted(server, **settings):
    with connector(server, **settings) as system:
        return bool(system.execute(CIPHER[server.kind])[0][-1])


def trusting(certificates, authority):
    return {"tls_ca": str(certificates / f"{authority}.pem")} if authority else {}


@pytest.mark.parametrize(
    ("mode", "authority", "host"),
    [
        ("disable", "", "127.0.0.1"),
        ("prefer", "", "127.0.0.1"),
        ("require", "", "localhost"),
        ("verify-ca", "ours", "localhost"),
        ("verify-full", "ours", "127.0.0.1"),
    ],
)
def test_a_mode_connects_if_its_checks_hold(tls_server, certificates, mode, authority, host):
    settings = {"tls": mode, "host": host, **trusting(certificates, authority)}
    assert is_encrypted(tls_server, **settings) == (mode != "disable")


@pytest.mark.parametrize(
    ("mode", "authority", "host"),
    [
        ("verify-ca", "stranger", "127.0.0.1"),
        ("verify-full", "stranger", "127.0.0.1"),
        ("verify-full", "ours", "localhost"),
        ("verify-ca", "", "127.0.0.1"),
        ("verify-full", "", "127.0.0.1"),
    ],
)
def test_a_wrong_authority_or_name_is_refused(tls_server, certificates, mode, authority, host):
    with pytest.raises(SyncError, match=r"TLS.*certificate") as caught:
        is_encrypted(tls_server, tls=mode, host=host, **trusting(certificates, authority))
    assert (caught.value.setting, caught.value.transient) == ("tls", False)


def test_without_an_authority_those_of_the_system_are_trusted(
    tls_server, certificates, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ours.pem"))
    assert is_encrypted(tls_server, tls="verify-full")


def test_a_client_certificate_is_presented(tls_server, certificates):
    files = {"tls_cert": certificates / "client.pem", "tls_key": certificates / "client.key"}
    settings = {"tls": "require", **{name: str(path) for name, path in files.items()}}
    if tls_server.kind == "postgresql":
        with connector(tls_server, **settings) as system:
            assert ("/CN=client",) in system.execute("select client_dn from pg_stat_ssl")
        return
    tls_server.execute(
        "create user certified@'127.0.0.1' require subject '/CN=client'",
        "grant select on *.* to certified@'127.0.0.1'",
    )
    account = {"username": "certified", "password": ""}
    assert is_encrypted(tls_server, **account, **settings)
    with pytest.raises(SyncError, match="refused"):
        is_encrypted(tls_server, **account, tls="require")


@pytest.mark.parametrize("authority", ["ours", "stranger"])
def test_a_job_checks_the_certificate_as_its_datasource_does(tls_server, certificates, authority):
    with tls_server.fresh() as database:
        database.execute("create table src as select 1 id", "create table dst (id int)")
        with connector(database, tls="verify-full", **trusting(certificates, "ours")) as system:
            document = jobs.dump_job(job_json(system, system, plan_for(database, "src", "dst")))
        outcome = jobs.run(document.replace("ours.pem", f"{authority}.pem"))
        assert rows_of(database, "dst") == [(1,)] * (authority == "ours")
        assert authority == "ours" or "certificate" in outcome.cause
