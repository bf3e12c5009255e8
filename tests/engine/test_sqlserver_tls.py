"""SQL Server's TLS, against an endpoint that speaks TDS only as far as the handshake."""

import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from engine.connectors import connect
from engine.errors import SyncError
from tests.engine.test_tls import made_certificates
from tests.support import servers

_PRELOGIN, _REPLY = 0x12, 0x04
# A version, and that encryption is required.
_OFFER = struct.pack(">BHHBHHB6sB", 0, 11, 6, 1, 17, 1, 0xFF, b"\x10", 3)


def _receive(link):
    header = link.recv(8, socket.MSG_WAITALL)
    return link.recv(struct.unpack(">2xH4x", header)[0] - 8, socket.MSG_WAITALL)


def _send(link, kind, data):
    link.sendall(struct.pack(">BBH4x", kind, 1, len(data) + 8) + data)


def _gets_sign_in(listener, context):
    """TDS wraps the handshake in its own packets. A client that trusts us then signs in."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = context.wrap_bio(incoming, outgoing, server_side=True)
    with listener, listener.accept()[0] as link, suppress(OSError, struct.error):
        _receive(link)
        _send(link, _REPLY, _OFFER)
        while not tls.version():
            incoming.write(_receive(link))
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            _send(link, _PRELOGIN, outgoing.read())
        incoming.write(link.recv(1 << 16))
        return bool(tls.read())
    return False


@pytest.fixture(scope="module")
def certificates():
    yield from servers.or_skip(made_certificates())


@pytest.fixture
def attempt(certificates):
    """Gives whether the sign-in was sent, and what the user is told."""

    def attempt(tls, version=ssl.TLSVersion.TLSv1_2):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
        listener = socket.create_server(("127.0.0.1", 0))
        listener.settimeout(10)
        place = {"host": "127.0.0.1", "port": str(listener.getsockname()[1]), "tls": tls}
        system = connect("sqlserver", place | {"database": "d", "username": "u", "password": "p"})
        with ThreadPoolExecutor(1) as server:
            signed_in = server.submit(_gets_sign_in, listener, context)
            with pytest.raises(SyncError) as caught:
                system.test()
            return signed_in.result(), str(caught.value)

    return attempt


@pytest.mark.parametrize("tls", ["verify-ca", "verify-full"])
def test_without_a_ca_the_machines_own_are_trusted_and_no_others(
    attempt, certificates, monkeypatch, tls
):
    assert not attempt(tls)[0]
    # As on Debian, where Python knows of a file that the driver's own OpenSSL does not.
    paths = ssl.get_default_verify_paths()._replace(cafile=str(certificates / "ours.pem"))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    assert attempt(tls)[0]


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1 is deprecated")
@pytest.mark.parametrize("tls", ["require", "verify-full"])
def test_a_server_with_only_tls_1_0_gets_a_hint(attempt, tls):
    signed_in, message = attempt(tls, ssl.TLSVersion.TLSv1)
    assert not signed_in
    assert "TLS 1.2" in message
