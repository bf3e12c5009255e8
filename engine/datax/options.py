"""Typed access to one block of job JSON, as lenient as DataX and louder."""

from collections.abc import Collection, Mapping
from typing import Any
lazy from difflib import get_close_matches

from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.report import log

DATAX_HINT = gettext_noop(
    "To run this job on DataX, set DATAX_HOME and choose DataX as its engine."
)


class Options:
    """Numbers and booleans may be strings, and one item may stand for a list of one."""

    def __init__(self, values: object, path: str) -> None:
        if values is not None and not isinstance(values, Mapping):
            raise SyncError(
                _("{path} must be a JSON object, in braces.", path=path)
                if path
                else _("The job must be a JSON object, in braces.")
            )
        self.values: Mapping[str, Any] = values or {}
        self.path = path

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def error(self, key: str, problem: str) -> SyncError:
        return SyncError(_("{option} {problem}.", option=self.name(key), problem=problem))

    def require(self, *keys: str) -> None:
        for key in keys:
            if self.values.get(key) in (None, "", []):
                raise self.error(key, _("is required"))

    def text(self, key: str, default: str = "") -> str:
        return self._as_text(key, self.values[key]) if key in self else default

    def texts(self, key: str) -> list[str]:
        return [self._as_text(key, item) for item in self.items(key)]

    def items(self, key: str) -> list[Any]:
        if key not in self:
            return []
        value = self.values[key]
        return value if isinstance(value, list) else [value]

    def block(self, key: str) -> Options:
        return Options(self.values.get(key), self.name(key))

    def blocks(self, key: str) -> list[Options]:
        items = enumerate(self.items(key))
        return [Options(item, f"{self.name(key)}[{index}]") for index, item in items]

    def number(self, key: str) -> float | None:
        text = self.text(key).strip()
        try:
            return float(text) if text else None
        except ValueError:
            raise self.error(key, _("must be a number, not {value}", value=repr(text))) from None

    def integer(self, key: str, default: int, minimum: int | None = None) -> int:
        number = self.number(key)
        if number is None:
            return default
        if not number.is_integer():
            raise self.error(key, _("must be a whole number, not {value}", value=self.text(key)))
        if minimum is not None and number < minimum:
            raise self.error(
                key,
                _("must be {minimum} or more, not {value}", minimum=minimum, value=self.text(key)),
            )
        return int(number)

    def flag(self, key: str, default: bool = False) -> bool:
        return self.choice(key, ("true", "false"), str(default).lower()) == "true"

    def choice(self, key: str, allowed: Collection[str], default: str) -> str:
        """One of `allowed`, written in any letter case."""
        text = self.text(key).strip()
        if not text:
            return default
        for candidate in allowed:
            if candidate.lower() == text.lower():
                return candidate
        raise self.error(
            key,
            _(
                "must be one of {choices}, not {value}",
                choices=", ".join(allowed),
                value=repr(text),
            ),
        )

    def expect(
        self,
        known: Collection[str],
        *,
        datax_only: Collection[str] = (),
        elsewhere: Mapping[str, str] | None = None,
    ) -> None:
        """Refuse keys that were meant to change the result and would not.

        Those are misspellings of `known` keys, keys that only DataX honours, and keys that belong
        `elsewhere`. People also keep notes in jobs, so any other key is only reported.
        """
        for key in self.values.keys() - set(known):
            if self.values[key] in (None, "", [], {}):
                continue
            if key in datax_only:
                raise SyncError(
                    _("Only DataX has {option}. {hint}", option=self.name(key), hint=_(DATAX_HINT))
                )
            if elsewhere and (meant := _closest(key, elsewhere)):
                raise self.error(
                    key,
                    _(
                        "has no effect here: put {meant} in {place}",
                        meant=meant,
                        place=_(elsewhere[meant]),
                    ),
                )
            if meant := _closest(key, known):
                raise self.error(
                    key, _("is not an option: did you mean {meant}? Mend or remove it", meant=meant)
                )
            log("WARN", _("{option} is not an option, and is ignored.", option=self.name(key)))

    def _as_text(self, key: str, value: object) -> str:
        if isinstance(value, list) and len(value) == 1:
            return self._as_text(key, value[0])
        if isinstance(value, list | Mapping):
            raise self.error(key, _("must be a single value, not a list or an object"))
        if value is None or isinstance(value, bool):
            return {None: "null", True: "true", False: "false"}[value]
        return str(value)


def _closest(key: str, candidates: Collection[str]) -> str | None:
    by_spelling = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(key.lower().replace("_", ""), by_spelling, n=1, cutoff=0.8)
    return by_spelling[matches[0]] if matches else None
