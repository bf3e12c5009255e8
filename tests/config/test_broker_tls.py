"""A `rediss://` broker is who it says it is."""

import socket
import subprocess
import sys

import pytest

from tests.support import servers
from tests.support.site import ROOT, Site

CONNECT = (
    "from config.celery import app; app.connection_for_write().ensure_connection(max_retries=0)"
)


@pytest.fixture(scope="module")
def tls_redis_server():
    """Its port, and its certificate, which is its own authority and names 127.0.0.1 alone."""
    try:
        redis, openssl = map(servers.find_program, ("redis-server", "openssl"))
    except servers.NotInstalledError as error:
        pytest.skip(str(error))
    with servers.temporary_folder() as folder:
        key, certificate, port = folder / "key.pem", folder / "ca.pem", servers.free_port()
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([openssl, *request.split(), *files], check=True, capture_output=True)
        command = [redis, "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--save", ""]
        command += ["--tls-key-file", key, "--tls-cert-file", certificate]
        command += ["--tls-auth-clients", "no"]

        def probe():
            socket.create_connection(("127.0.0.1", port)).close()

        with servers.serving(command, folder, probe, as_nobody=False):
            yield port, certificate


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("rediss://127.0.0.1:{port}/0", "self-signed"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={authority}", "mismatch"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}", ""),
    ],
)
def test_the_certificate_is_checked(tls_redis_server, tmp_path, url, refusal):
    port, authority = tls_redis_server
    site = Site(tmp_path, redis_url=url.format(port=port, authority=authority))
    command = [sys.executable, "-c", CONNECT]
    done = subprocess.run(
        command, cwd=ROOT, env=site.environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == bool(refusal), done.stderr
    assert refusal in done.stderr
