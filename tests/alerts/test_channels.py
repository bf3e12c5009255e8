import json

import pytest
from apprise.plugins.dingtalk import NotifyDingTalk
from apprise.plugins.feishu import NotifyFeishu
from apprise.plugins.slack import NotifySlack
from apprise.plugins.wecombot import NotifyWeComBot

from alerts.delivery import send_due, send_test
from alerts.models import Channel, Delivery
from alerts.serializers import ChannelSerializer
from common.validation import sentences
from engine.errors import SyncError
from tests.support.dashboard import saved

TEXT = "订单 <b>x</b> <!channel> <at user_id=all>"


def test_an_email_is_sent_as_plain_text(make_channel, mail):
    Delivery.objects.create(channel=make_channel("email", mail.settings), title=TEXT, body=TEXT)
    send_due()
    ((recipients, message),) = mail.received
    assert (recipients, message.get_content_type()) == (["ops@example.com"], "text/plain")
    assert message["Subject"].startswith("订单 <b>x</b>")
    assert message.get_content().startswith("订单 <b>x</b>")


def test_the_test_button_says_why_a_message_was_not_taken(make_channel, mail, web):
    with pytest.raises(SyncError, match="not taken") as refusal:
        send_test(make_channel("email", mail.settings | {"password": "wr0ng-pw"}))
    assert "wr0ng-pw" not in str(refusal.value)
    web.status = 403
    with pytest.raises(SyncError, match="403"):
        send_test(make_channel("webhook", {"url": web.url}))


def test_a_webhook_is_posted_to_its_exact_address(db, web):
    data = {
        "name": "hook",
        "kind": "webhook",
        "settings": {"url": f"{web.url}/a%20b/?k=x%2By&to=1"},
    }
    serializer = ChannelSerializer(data=data)
    serializer.is_valid(raise_exception=True)
    serializer.test()
    (sent,) = web.received
    assert (sent["path"], sent["title"]) == ("/a%20b/?k=x%2By&to=1", "Syncdeck: a test")


@pytest.mark.parametrize(
    ("kind", "service", "attribute", "url"),
    [
        ("dingtalk", NotifyDingTalk, "notify_url", "oapi.dingtalk.com/robot/send?access_token=a1"),
        ("wecom", NotifyWeComBot, "notify_url", "qyapi.weixin.qq.com/cgi-bin/webhook/send?key=a-1"),
        ("feishu", NotifyFeishu, "notify_url", "open.feishu.cn/open-apis/bot/v2/hook/a-1"),
        ("slack", NotifySlack, "webhook_url", "hooks.slack.com/services/T1/B2/c3"),
    ],
)
def test_a_chat_service_gets_its_token_and_text_that_calls_nobody(
    make_channel, web, monkeypatch, kind, service, attribute, url
):
    host, path = url.split("/", 1)
    on_loopback = getattr(service, attribute).replace(f"https://{host}", web.url)
    assert on_loopback.startswith(web.url)
    monkeypatch.setattr(service, attribute, on_loopback)
    web.answer = b"ok" if kind == "slack" else b'{"errcode": 0, "code": 0}'
    channel = make_channel(kind, {"url": f"https://{url}"})
    Delivery.objects.create(channel=channel, title="title", body=TEXT)
    send_due()
    assert Delivery.objects.get().error == ""
    sent = json.dumps(web.received, ensure_ascii=False)
    assert web.received[0]["path"].rstrip("/") == f"/{path}"
    assert ("订单" in sent, "<!channel" in sent, "<at" in sent) == (True, False, False)


@pytest.mark.parametrize(
    ("kind", "settings", "setting", "words"),
    [
        ("webhook", {}, "url", "required"),
        ("webhook", {"url": "file:///etc/hosts"}, "url", "Write it like"),
        ("slack", {"url": "https://example.com/services/a/b/c"}, "url", "hooks.slack.com"),
        ("email", {"to": "ops"}, "to", "no e-mail address"),
        ("email", {"port": "70000"}, "port", "65535"),
        ("email", {"security": "maybe"}, "security", "starttls"),
    ],
)
def test_bad_settings_are_refused_by_name(db, kind, settings, setting, words):
    sound = {"host": "127.0.0.1", "sender": "a@example.com", "to": "b@example.com"}
    given = sound | settings if kind == "email" else settings
    serializer = ChannelSerializer(data={"name": "a", "kind": kind, "settings": given})
    assert not serializer.is_valid()
    assert words in sentences(serializer.errors["settings"][setting])[0]


def test_secrets_are_sealed_kept_and_not_sent_to_a_new_server(make_channel, mail):
    channel = make_channel("email", mail.settings)
    saved(ChannelSerializer(channel, data={"name": "renamed"}))
    assert "s3cr3t" not in str([*Channel.objects.values(), ChannelSerializer(channel).data])
    send_test(Channel.objects.get())
    moved = ChannelSerializer(channel, data={"name": "a", "settings": {"host": "localhost"}})
    assert not moved.is_valid()
    assert "password" in moved.errors["settings"]
