"""A column for a message that each reader gets in their own language."""

import json
from typing import Any

from django.db import models
from django.db.models import Value
from django.db.models.functions import Concat, Left, StrIndex

from engine.messages import Message, from_json, to_json

# Between a message's text, in the language of its writer, and its JSON.
SEPARATOR = "\x1e"


class MessageField(models.TextField[str, str]):
    def get_prep_value(self, value: Any) -> Any:
        if isinstance(value, Message):
            return f"{value}{SEPARATOR}{json.dumps(to_json(value))}"
        return super().get_prep_value(value)

    def from_db_value(self, value: str | None, _expression: object, _connection: object) -> Any:
        _text, separator, stored = (value or "").rpartition(SEPARATOR)
        try:
            return from_json(json.loads(stored)) if separator else value
        except ValueError, KeyError:
            # Plain text of an earlier release, which did not keep that character out.
            return value


def as_written(field: str) -> Left:
    """The SQL for such a column's text alone."""
    ended = Concat(field, Value(SEPARATOR), output_field=models.TextField())
    length = StrIndex(ended, Value(SEPARATOR)) - 1
    return Left(field, length)
