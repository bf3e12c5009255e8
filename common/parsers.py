"""Reading an API request's body."""

import json
from collections.abc import Mapping
from typing import IO, Any

from django.utils.translation import gettext as _
from rest_framework import parsers
from rest_framework.exceptions import ParseError

_DEEPEST = 32


class JSONParser(parsers.JSONParser):
    """Refuses at the door what could be neither stored nor quoted in an answer."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            data = super().parse(stream, media_type, parser_context)
            _descend(data, _DEEPEST)
            json.dumps(data, ensure_ascii=False).encode()
        except RecursionError:
            raise ParseError(_("The JSON is nested too deeply.")) from None
        except UnicodeEncodeError:
            raise ParseError(_("The JSON holds half of a surrogate pair.")) from None
        return data


def _descend(node: object, room: int) -> None:
    if isinstance(node, dict | list):
        if not room:
            raise RecursionError
        for item in node.values() if isinstance(node, dict) else node:
            _descend(item, room - 1)
