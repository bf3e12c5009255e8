"""A share, as people write one."""

import math
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

_EXPECTED = _("Give a share from 0 to 1, such as 0.5 or 50%.")


class ShareField(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        # Its limits are its own, so that each mistake is told the same remedy.
        options.update(min_value=None, max_value=None)
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> float:
        text = str(data).strip()
        try:
            share = float(text[:-1]) / 100 if text.endswith(("%", "％")) else float(text)
        except ValueError:
            share = math.nan
        if not 0 <= share <= 1:
            raise serializers.ValidationError(_EXPECTED)
        return round(share, 12)
