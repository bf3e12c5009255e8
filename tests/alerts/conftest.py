"""A web server and a mail server on loopback, which keep what they are sent."""

import json
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from alerts.serializers import ChannelSerializer
from tests.support.dashboard import saved
from tests.support.servers import PASSWORD, free_port


@contextmanager
def web_server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"]))
            status = 400 if server.refuses(raw) else server.status
            if status == 200:
                server.received.append({"path": self.path, **json.loads(raw)})
                server.sizes.append(len(raw))
            self.send_response(status)
            if status == 302:
                self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write(server.answer)

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.answer = [], 200, b"ok"
        server.sizes, server.refuses = [], lambda _raw: False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def web():
    with web_server() as server:
        yield server


@contextmanager
def mail_server(security="insecure", **tls):
    class Inbox:
        received, logins, unknown = [], [], set()

        async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
            if address in self.unknown:
                return "550 No such mailbox"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            message = message_from_bytes(envelope.content, policy=policy.default)
            self.received.append((envelope.rcpt_tos, message))
            return "250 OK"

    def check(server, _session, _envelope, _mechanism, account):
        is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        inbox.logins.append((account.login.decode(), is_encrypted))
        return AuthResult(success=account.password.decode() == PASSWORD, handled=False)

    inbox, port = Inbox(), free_port()
    inbox.settings = {"host": "127.0.0.1", "port": str(port), "security": security}
    inbox.settings |= {"username": "etl", "password": PASSWORD}
    inbox.settings |= {"sender": "syncdeck@example.com", "to": "ops@example.com"}
    options = {"ready_timeout": 60, "authenticator": check, "auth_require_tls": False}
    server = Controller(inbox, "127.0.0.1", port, **options, **tls)
    server.start()
    try:
        yield inbox
    finally:
        server.stop()


@pytest.fixture
def mail():
    with mail_server() as inbox:
        yield inbox


@pytest.fixture
def make_channel(db):
    def make(kind, settings, **fields):
        return saved(
            ChannelSerializer(data={"name": kind, "kind": kind, "settings": settings} | fields)
        )

    return make
