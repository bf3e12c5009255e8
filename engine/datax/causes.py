"""DataX's account of a failure, which is Chinese and Java, as one plain sentence."""

import re

from engine.messages import clause, compose, gettext_noop
from engine.messages import gettext as _

_LONGEST = 400
# The first that matches is used: a pattern, the sentence, and whether another try may pass.
_CAUSES = (
    (
        r"限制是\[(?P<limit>\d+)\]条，但实际上捕获了\[(?P<count>\d+)\]条",
        gettext_noop("%(count)s rows were rejected, which passes the error limit of %(limit)s"),
        False,
    ),
    (
        r"脏数据百分比检查不通过，限制是\[(?P<limit>[\d.]+)\]，但实际上捕获到\[(?P<share>[\d.]+)\]",
        gettext_noop("The share of rejected rows, %(share)s, passes the error limit of %(limit)s"),
        False,
    ),
    (
        r"源头读取字段数:(?P<read>\d+) 与 目的表要写入的字段数:(?P<written>\d+)",
        gettext_noop("The reader gives %(read)s columns, but the writer takes %(written)s"),
        False,
    ),
    (r"不是合法的JSON格式", gettext_noop("The job is not valid JSON"), False),
    (
        r"单个channel的[bt]ps值不能为空",
        gettext_noop(
            "A speed limit needs a limit for each channel in core.transport.channel.speed"
        ),
        False,
    ),
    (
        r"未完成指定插件加载:\[(?P<plugins>[^\]]*)\]",
        gettext_noop("DataX lacks one of these plugins: %(plugins)s"),
        False,
    ),
    (
        r"无法从:(?P<url>[^?\s]+)\S* 中找到可连接的jdbcUrl",
        gettext_noop("DataX could not connect to %(url)s: check the address, user and password"),
        True,
    ),
    (
        r"字段名:\[(?P<column>[^\]]*)\], 字段(?:名称|类型):\[[^\]]*\], 字段Java类型",
        gettext_noop("DataX cannot copy the type of column %(column)s: use the built-in engine"),
        False,
    ),
    (r"OutOfMemoryError", gettext_noop("DataX ran out of memory: raise its JVM memory"), False),
    (
        r"Communications link failure|Connection (?:reset|refused)|An I/O error occurred",
        gettext_noop("DataX lost its connection to a database"),
        True,
    ),
    (
        r".*(?:SQL|jdbc)[\w.]*Exception: (?:ERROR: )?(?P<reason>.+)",
        gettext_noop("The database answered: %(reason)s"),
        False,
    ),
    (r"(?:.*\]\.? +- +)?(?P<reason>.+)", gettext_noop("DataX reported: %(reason)s"), False),
)


def datax_cause(report: str, first_reject: str) -> tuple[str, bool]:
    # DataX runs Java in Chinese, and PostgreSQL's driver adds the place of a mistake in it.
    report = re.sub(r" 位置：\d+", "", " ".join(report.split())[:4000])
    for pattern, template, transient in _CAUSES:
        if found := re.search(pattern, report):
            sentence = _(template) % found.groupdict()
            if "limit" in found.groupdict() and first_reject:
                reason = first_reject.splitlines()[0].removeprefix("ERROR: ")
                sentence = _("%(cause)s; the first: %(why)s") % {"cause": sentence, "why": reason}
            short = sentence if len(sentence) <= _LONGEST else sentence[:_LONGEST]
            return compose(t"{clause(short)}."), transient
    return _("DataX failed without saying why."), False
