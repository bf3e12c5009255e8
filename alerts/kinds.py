"""The kinds of channel: what each asks for, and the Apprise service that it becomes.

Apprise takes long to import, so its imports are lazy.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.utils.translation import gettext, gettext_noop
lazy from apprise.exception import AppriseException
lazy from apprise.plugins.custom_json import NotifyJSON
lazy from apprise.plugins.dingtalk import NotifyDingTalk
lazy from apprise.plugins.email import NotifyEmail
lazy from apprise.plugins.feishu import NotifyFeishu
lazy from apprise.plugins.lark import NotifyLark
lazy from apprise.plugins.slack import NotifySlack
lazy from apprise.plugins.wecombot import NotifyWeComBot

from alerts.limits import REQUEST_OF_20_KB, SLACK_TEXT, WECOM_TEXT, SizeLimit
from engine.connectors.base import Setting
from engine.errors import SyncError
from jobs.serializers.addresses import addresses_in

EMAIL = "email"

Settings = Mapping[str, str]


@dataclass(frozen=True)
class ChannelKind:
    label: str
    fields: tuple[Setting, ...]
    # Raises `SyncError` for settings that cannot be right, and connects to nothing.
    service: Callable[[Settings], Any]
    limit: SizeLimit | None = None


def _email(settings: Settings) -> Any:
    if len(addresses_in(settings["sender"], "sender")) != 1:
        raise SyncError(gettext("Give one address."), setting="sender")
    port = settings["port"]
    if port and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise SyncError(gettext("A port is a number from 1 to 65535."), setting="port")
    return NotifyEmail(
        host=settings["host"],
        smtp_host=settings["host"],
        port=int(port) if port else None,
        secure=settings["security"] != "insecure",
        secure_mode=settings["security"],
        user=settings["username"] or None,
        password=settings.get("password"),
        from_addr=f"Syncdeck <{settings['sender']}>",
        targets=addresses_in(settings["to"], "to"),
        format="text",
    )


def _webhook(settings: Settings) -> Any:
    url = urlsplit(_found(r"(https?://[^/?#\s]+\S*)", settings, "https://example.com/hook"))
    return NotifyJSON(
        secure=url.scheme == "https",
        host=f"[{url.hostname}]" if ":" in (url.hostname or "") else url.hostname,
        port=url.port,
        user=url.username,
        password=url.password,
        fullpath=url.path,
        params=dict(parse_qsl(url.query, keep_blank_values=True)),
    )


def _dingtalk(settings: Settings) -> Any:
    start = "https://oapi.dingtalk.com/robot/send?access_token="
    return NotifyDingTalk(_token(start, settings), secret=settings.get("secret"))


def _wecom(settings: Settings) -> Any:
    start = "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key="
    return NotifyWeComBot(_token(start, settings))


def _feishu(settings: Settings) -> Any:
    # Feishu is called Lark outside China.
    lark = "https://open.larksuite.com/open-apis/bot/v2/hook/"
    if settings["url"].strip().startswith(lark):
        return NotifyLark(_token(lark, settings))
    return NotifyFeishu(_token("https://open.feishu.cn/open-apis/bot/v2/hook/", settings))


def _slack(settings: Settings) -> Any:
    start = "https://hooks.slack.com/services/"
    tokens = _found(rf"{re.escape(start)}(\w+/\w+/\w+)/?", settings, f"{start}…").split("/")
    names = ("token_a", "token_b", "token_c")
    return NotifySlack(**dict(zip(names, tokens, strict=True)), include_image=False)


def _token(start: str, settings: Settings) -> str:
    return _found(rf"{re.escape(start)}([\w-]+)/?", settings, f"{start}…")


def _found(pattern: str, settings: Settings, example: str) -> str:
    if found := re.fullmatch(pattern, settings["url"].strip()):
        return found[1]
    raise SyncError(gettext("Write it like %(example)s") % {"example": example}, setting="url")


# Whoever knows a webhook's address can post to it.
_URL = Setting("url", gettext_noop("Webhook URL"), required=True, secret=True)
_SECURITY = (
    ("starttls", "STARTTLS"),
    ("ssl", "TLS"),
    ("insecure", gettext_noop("None")),
)
_EMAIL_FIELDS = (
    Setting("host", gettext_noop("SMTP server"), required=True, guards_secrets=True),
    Setting(
        "port",
        gettext_noop("Port"),
        gettext_noop("If empty: 587 for STARTTLS, 465 for TLS, and 25 without."),
        guards_secrets=True,
    ),
    Setting(
        "security",
        gettext_noop("Encryption"),
        default="starttls",
        choices=_SECURITY,
        guards_secrets=True,
    ),
    Setting("username", gettext_noop("User")),
    Setting("password", gettext_noop("Password"), secret=True),
    Setting("sender", gettext_noop("Sender's address"), required=True),
    Setting("to", gettext_noop("Recipients"), gettext_noop("Separated by commas."), required=True),
)
_SIGNING_SECRET = Setting(
    "secret",
    gettext_noop("Signing secret"),
    gettext_noop("If the robot checks signatures."),
    secret=True,
)

KINDS = {
    EMAIL: ChannelKind(gettext_noop("E-mail"), _EMAIL_FIELDS, _email),
    "webhook": ChannelKind(gettext_noop("Webhook"), (_URL,), _webhook),
    "dingtalk": ChannelKind(
        gettext_noop("DingTalk"), (_URL, _SIGNING_SECRET), _dingtalk, REQUEST_OF_20_KB
    ),
    "wecom": ChannelKind(gettext_noop("WeCom"), (_URL,), _wecom, WECOM_TEXT),
    "feishu": ChannelKind(gettext_noop("Feishu"), (_URL,), _feishu, REQUEST_OF_20_KB),
    "slack": ChannelKind(gettext_noop("Slack"), (_URL,), _slack, SLACK_TEXT),
}


def service(kind: str, settings: Settings) -> Any:
    for field in KINDS[kind].fields:
        value = settings.get(field.name, "")
        if field.required and not value:
            raise SyncError(gettext("This is required."), setting=field.name)
        if field.choices and value not in dict(field.choices):
            choices = {"choices": ", ".join(dict(field.choices))}
            raise SyncError(gettext("Choose from %(choices)s.") % choices, setting=field.name)
    try:
        return KINDS[kind].service(settings)
    except AppriseException, TypeError, ValueError:
        # Apprise's own message quotes the secret.
        message = gettext("%(kind)s does not accept these settings.")
        raise SyncError(message % {"kind": gettext(KINDS[kind].label)}) from None
