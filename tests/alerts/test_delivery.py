"""Each message arrives once, fits its service, and holds no other back for long."""

import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
import requests
from django.utils import timezone

from alerts.delivery import send_due, send_test
from alerts.models import Delivery
from alerts.serializers import ChannelSerializer
from engine.errors import SyncError
from tests.alerts.conftest import mail_server
from tests.support.dashboard import saved
from tests.support.servers import find_program

LINK = "https://sync.example.com/runs/7/"
CHATS = {
    "dingtalk": "https://oapi.dingtalk.com/robot/send?access_token=a1",
    "wecom": "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=a-1",
    "feishu": "https://open.feishu.cn/open-apis/bot/v2/hook/a-1",
    "slack": "https://hooks.slack.com/services/T1/B2/c3",
}


def post(channel, *titles, body="text"):
    for title in titles:
        Delivery.objects.create(channel=channel, title=title, body=body)


def let_time_pass(rounds):
    for _ in range(rounds):
        Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
        send_due()


def heard(web):
    return [each["title"] for each in web.received]


@pytest.fixture
def chat(web, monkeypatch):
    """Whatever is sent to a chat service goes to `web`, which notes the host that was meant."""
    send, web.hosts = requests.Session.send, []

    def send_to_loopback(session, request, **options):
        web.hosts.append(urlsplit(request.url).hostname)
        web.answer = b"ok" if "slack" in request.url else b'{"errcode": 0, "code": 0}'
        request.url = web.url + request.path_url
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send_to_loopback)
    return web


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Its file, and a server's context. It is its own authority, and names 127.0.0.1."""
    folder = tmp_path_factory.mktemp("tls")
    key, file = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    command = [find_program("openssl"), *request.split(), "-keyout", key, "-out", file]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key)
    return file, context


def test_a_refused_address_neither_repeats_nor_holds_back_the_others_mail(make_channel, mail):
    mail.unknown.add("gone@example.com")
    settings = mail.settings | {"to": "gone@example.com, ops@example.com"}
    channel = make_channel("email", settings)
    post(channel, "first", "second")
    let_time_pass(4)
    got = [(to, message["Subject"]) for to, message in mail.received]
    assert got == [(["ops@example.com"], "first"), (["ops@example.com"], "second")]
    waiting = Delivery.objects.exclude(due_at=None)
    assert {each.recipient for each in waiting} == {"gone@example.com"}
    assert "No such mailbox" in waiting.earliest("pk").error
    saved(ChannelSerializer(channel, data={"name": "a", "settings": {"to": "ops@example.com"}}))
    assert not waiting.all().exists()


@pytest.mark.parametrize(
    ("security", "option"), [("starttls", "tls_context"), ("ssl", "ssl_context")]
)
def test_mail_is_sent_over_tls_with_a_login_to_a_trusted_server_only(
    make_channel, certificate, monkeypatch, security, option
):
    file, context = certificate
    with mail_server(security, **{option: context}) as mail:
        channel = make_channel("email", mail.settings)
        with pytest.raises(SyncError, match="self-signed certificate"):
            send_test(channel)
        assert mail.logins == []
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        send_test(channel)
    assert (mail.logins, len(mail.received)) == ([("etl", True)], 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"security": "starttls"}, "STARTTLS extension not supported"),
        ({"password": "wr0ng-pw"}, "credentials invalid"),
    ],
)
def test_a_mail_servers_refusal_names_its_cause(make_channel, mail, settings, cause):
    with pytest.raises(SyncError, match=cause):
        send_test(make_channel("email", mail.settings | settings))


def test_a_webhook_that_redirects_has_not_taken_the_message(make_channel, web):
    web.status = 302
    post(make_channel("webhook", {"url": web.url}), "first")
    send_due()
    delivery = Delivery.objects.get()
    assert (delivery.sent_at, "302" in delivery.error) == (None, True)


def test_messages_that_a_channel_refuses_make_way_for_the_next(make_channel, web, signed_in):
    channel = make_channel("webhook", {"url": web.url})
    web.refuses = lambda raw: b"odd" in raw
    post(channel, "odd", "odd too")
    let_time_pass(4)
    post(channel, "next", "last")
    send_due()
    assert heard(web) == ["next", "last"]
    assert not Delivery.objects.exclude(due_at=None).exists()
    assert signed_in.get("/alerts/").text.count("Given up") == 2


def test_a_long_outage_loses_nothing_and_keeps_the_order(make_channel, web):
    web.status = 503
    post(make_channel("webhook", {"url": web.url}), "a", "b", "c")
    let_time_pass(6)
    web.status = 200
    let_time_pass(1)
    assert heard(web) == ["a", "b", "c"]


@pytest.mark.parametrize("letter", ["😀", "&"])
@pytest.mark.parametrize("kind", CHATS)
def test_a_long_alert_is_one_message_within_its_services_limit(make_channel, chat, kind, letter):
    paragraphs = (f"job {number} has failed\n{letter * 500}\n{LINK}" for number in range(20))
    post(make_channel(kind, {"url": CHATS[kind]}), letter * 220, body="\n\n".join(paragraphs))
    send_due()
    ((message,), (size,)) = chat.received, chat.sizes
    if kind == "wecom":
        assert len(message["text"]["content"].encode()) <= 2048
    elif kind == "slack":
        assert len(message["attachments"][0]["text"]) <= 4000
    else:
        assert size <= 20_000
    assert "job 0 has failed" in str(message)
    assert LINK in str(message)


def test_larks_address_is_taken_and_used(make_channel, chat):
    send_test(
        make_channel("feishu", {"url": "https://open.larksuite.com/open-apis/bot/v2/hook/a-1"})
    )
    assert chat.hosts == ["open.larksuite.com"]
    assert chat.received[0]["path"].rstrip("/") == "/open-apis/bot/v2/hook/a-1"
