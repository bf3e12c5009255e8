"""Takes rows and their values out of what servers and DataX say of them."""

import re
from collections.abc import Iterable
from functools import partial

from engine.messages import edited
from engine.messages import gettext as _
from engine.rejects import SHOWN_CHARACTERS, brief

_QUOTED_ROW = re.compile(r"(Failing row contains |Batch entry \d+ INSERT INTO .*? VALUES ?)\(.*")
_QUOTED_KEY = re.compile(r"\)=\(.*\)")
# DataX leaves a value that it cannot convert out of the row, and quotes it in the reason.
_QUOTED_BY_DATAX = re.compile(
    r"(?<=无法将)\[.*\](?= ?转换为)|(?<=String)\[.*\](?=不能转为)", re.DOTALL
)


def without_rows(line: str) -> str:
    return edited(line, partial(_QUOTED_ROW.sub, r"\1(…)"))


def without_values(reason: str, values: Iterable[str | None]) -> str:
    texts = list(filter(None, values))
    spellings = [each for v in texts for each in (brief(v), f"'{v}'", f'"{v}"')]
    starts = [v[:SHOWN_CHARACTERS] for v in texts if len(v) > SHOWN_CHARACTERS]

    def redact(text: str) -> str:
        if text in spellings:
            return _("its value")
        for quoted in spellings:
            text = text.replace(quoted, _("its value"))
        text = _QUOTED_BY_DATAX.sub("[…]", _QUOTED_KEY.sub(")=(…)", text))
        # Where a long value ends cannot be told once it, or the reason, has been cut.
        for start in starts:
            before, found, _rest = text.partition(start)
            text = before.rstrip("'\"") + _("its value") if found else text
        return text

    return edited(reason, redact)
